from django.urls import path

from provisioning import changes as actions
from provisioning.views import changes, drift, wizard
from provisioning.wizards import menu, registry

_BUTTONS = (actions.cancel, actions.resume, actions.undo, actions.revert, actions.plan_again)

urlpatterns = [
    path("changes/", changes.ChangeList.as_view(), name="changes"),
    path("changes/wizards/<int:pk>/", menu.Menu.as_view(), name="wizards"),
    *wizard.Wizard.urls(),
    *registry.urlpatterns,
    path("changes/<int:pk>/", changes.ChangeDetail.as_view(), name="change"),
    path("changes/<int:pk>/approve/", changes.Approve.as_view(), name="change_approve"),
    path("changes/<int:pk>/apply/", changes.Apply.as_view(), name="change_apply"),
    path("changes/<int:pk>/script/<int:target>/", changes.Script.as_view(), name="change_script"),
    *(
        path(
            f"changes/<int:pk>/{act.__name__.replace('_', '-')}/",
            changes.Act.as_view(action=act),
            name=f"change_{act.__name__}",
        )
        for act in _BUTTONS
    ),
    path("devices/<int:pk>/drift/", drift.DeviceDrift.as_view(), name="drift"),
    path("devices/<int:pk>/drift/adopt/", drift.Adopt.as_view(), name="drift_adopt"),
]
