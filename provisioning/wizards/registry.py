"""Finds the wizards, and gathers their pages and API routes."""

from importlib import import_module
from pkgutil import iter_modules

from rest_framework.routers import SimpleRouter

from lossless.intent import Intent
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


def cluster_pages(intent: Intent) -> list[tuple[str, str]]:
    """The label and route of each page that shows one of the intent's clusters."""
    kinds = {cluster.kind for cluster in intent.clusters}
    return [page for each in WIZARDS for kind, page in each.cluster_pages.items() if kind in kinds]
