"""Leads from an empty portal to a fabric that is being checked."""

from dataclasses import dataclass

from django.urls import reverse

from inventory.models import Fabric

STEPS = ("Fabric", "Credential", "Devices", "Discovery", "Profile", "Networks")


@dataclass(frozen=True)
class NextStep:
    name: str
    text: str
    button: str
    url: str

    @property
    def adoptable(self) -> bool:
        """Whether adopting a running fabric would take this step and those after it."""
        return STEPS.index(self.name) >= STEPS.index("Devices")

    @property
    def trail(self) -> list[tuple[str, bool]]:
        """Each step, and whether it is done."""
        return [(name, index < STEPS.index(self.name)) for index, name in enumerate(STEPS)]


def next_step(fabric: Fabric | None) -> NextStep | None:
    if fabric is None:
        text = "Start with a fabric: the switches, hosts and targets that you manage together."
        return NextStep("Fabric", text, "Add a fabric", reverse("fabric_add"))
    if fabric.networks.exists():
        return None

    def adding(noun: str) -> tuple[str, str]:
        return f"Add a {noun}", reverse(f"{noun}_add", query={"fabric": fabric.pk})

    managed = fabric.devices.filter(managed=True)
    if not (device := managed.first()):
        if fabric.credentials.exists():
            return NextStep("Devices", "Add the switches, hosts and targets.", *adding("device"))
        text = "Store a login for the devices. Until you allow changes, it is used only to read."
        return NextStep("Credential", text, *adding("credential"))
    if not managed.exclude(read_at=None).exists():
        text = "No device has been read yet. Confirm each one's key, and the portal discovers the rest."
        return NextStep("Discovery", text, f"Open {device}", device.get_absolute_url())
    if not fabric.profiles.exists():
        return NextStep("Profile", "Choose the design that storage should follow.", *adding("profile"))
    text = "Put each side's storage ports into a network. Checks start as soon as you do."
    return NextStep("Networks", text, *adding("network"))
