from importlib import import_module

from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class PortalConfig(AppConfig):
    name = "portal"

    def ready(self) -> None:
        import_module("portal.celery")
        # Each tasks module registers its own jobs and background work.
        for module in ("tasks", "sheets.tasks", "alerts.tasks"):
            autodiscover_modules(module)
