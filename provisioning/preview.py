"""What an approver is shown beside the steps themselves."""

from lossless.findings import Finding
from lossless.values import Value
from lossless.waves import WaveKind


class WavePreview(Value):
    title: str
    kind: WaveKind
    sides: tuple[str, ...] = ()
    canaries: tuple[str, ...] = ()
    unsettled_sides: tuple[str, ...] = ()
    # What the operator accepts by acknowledging this change, and so all that a run may cause.
    outages: tuple[str, ...] = ()
    blind_ports: tuple[str, ...] = ()

    @property
    def takes_every_path(self) -> bool:
        """Whether it is on both sides of a node, or on all of its cables within one."""
        return self.kind != "save" and len(self.sides) > (0 if self.kind == "node" else 1)


class Acknowledgement(Value):
    code: str
    text: str
    # In a page the code has to be typed out, not ticked.
    typed: bool = False


class UnmetSetting(Value):
    """Part of the profile that the plan leaves undone."""

    device: str
    ports: tuple[str, ...]
    setting: str
    reason: str


class Preview(Value):
    waves: tuple[WavePreview, ...] = ()
    refusals: tuple[str, ...] = ()
    acknowledgements: tuple[Acknowledgement, ...] = ()
    limits: tuple[UnmetSetting, ...] = ()
    notes: tuple[str, ...] = ()
    clears: tuple[Finding, ...] = ()
    causes: tuple[Finding, ...] = ()
    # Findings about whatever is joining a network, which the plan cannot put right.
    leaves: tuple[Finding, ...] = ()
