"""Finds the wizards, and gathers their pages and API routes."""

from importlib import import_module
from pkgutil import iter_modules

from rest_framework.routers import SimpleRouter

from provisioning import wizards
from provisioning.wizards.base import Entry

WIZARDS: list[Entry] = [
    import_module(f"{wizards.__name__}.{module.name}").WIZARD
    for module in iter_modules(wizards.__path__)
    if module.ispkg
]

urlpatterns = [pattern for entry in WIZARDS for pattern in (*entry.page.urls(), *entry.urls)]

router = SimpleRouter()
for entry in WIZARDS:
    for prefix, viewset in entry.api.items():
        router.register(prefix, viewset, basename=prefix.replace("/", "-"))
