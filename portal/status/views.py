from typing import Any

from django.views.generic import TemplateView

from core.views.base import Page
from portal.status import condition


class PortalHealth(Page, TemplateView):
    title = "Portal health"
    template_name = "status/health.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(portal=condition.of_portal(self.actor), **context)
