from typing import Any

from core.access import Right
from core.views.base import Crumbs, DetailPage
from inventory.models import Fabric
from inventory.views.base import fabric_crumbs
from provisioning.wizards.registry import WIZARDS


class Menu(DetailPage):
    queryset = Fabric.objects.all()
    title = "Wizards"
    template_name = "provisioning/wizards.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        self.actor.require(Right.OPERATE, self.object.pk)
        wizards = [(each.page.route, each.page.title, each.icon, each.summary) for each in WIZARDS]
        return super().get_context_data(wizards=wizards, **context)

    def crumbs(self) -> Crumbs:
        return fabric_crumbs(self.object, "Changes", "changes")
