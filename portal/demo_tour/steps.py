"""The tour. How far a visitor has come is read from the records that each step leaves."""

from typing import NamedTuple

from django.urls import reverse
from django.utils import timezone

from core.models import AuditRecord
from inventory.models import Fabric
from portal.demo_tour.lab_link import INJECTED, MENDED, faults
from provisioning.models import HOLDING, NOT_STARTED, Status

# The lab starts afresh each time, so the tour does too.
_STARTED = timezone.now()
_APPLIED = (Status.APPLIED, Status.APPLIED_UNVERIFIED)


class Step(NamedTuple):
    title: str
    text: str
    url: str
    done: bool


def steps_of(fabric: Fabric) -> list[Step]:
    changes = fabric.changes.filter(created_at__gte=_STARTED).values_list("pk", "status")
    change, status = (
        changes.filter(status__in=_APPLIED).first()
        or changes.filter(status__in=(*NOT_STARTED, *HOLDING)).order_by("-pk").first()
        or (None, None)
    )
    change_page = reverse("change", args=[change]) if change else reverse("changes")
    records = AuditRecord.objects.filter(
        at__gte=_STARTED, action__in=("finding.acknowledged", INJECTED, MENDED)
    )
    recorded = set(records.order_by().values_list("action", flat=True).distinct())
    # Drift can be mended by a change instead.
    mended = MENDED in recorded or (
        INJECTED in recorded and not any(each["present"] for each in faults().values())
    )
    buttons = reverse("demo_tour", fragment="faults")
    return [
        Step(
            "Look into a finding",
            "The fabric starts with five faults. Open one, follow its path hop by hop, and acknowledge it "
            "as operator.",
            reverse("findings", query={"fabric": fabric.pk}),
            "finding.acknowledged" in recorded or change is not None,
        ),
        Step(
            "Plan the fix",
            "As operator, keep the wizard's defaults. The preview shows each command and its undo, and "
            "writes nothing.",
            reverse("wizard", args=[fabric.pk]),
            change is not None,
        ),
        Step(
            "Approve it",
            "Sign in as approver, in a private window to keep both users. The passwords are in the terminal.",
            change_page,
            status not in (None, Status.PLANNING, Status.PLANNED),
        ),
        Step(
            "Apply it",
            "As operator again. One side is changed and read back before the other, and the drops stop.",
            change_page,
            status in _APPLIED,
        ),
        Step(
            "Break the lab",
            "Inject a fault. Dropless is told nothing, and has to find it by reading the devices.",
            buttons,
            INJECTED in recorded,
        ),
        Step("Mend it", "Put the fault right, and watch its finding resolve.", buttons, mended),
    ]
