"""What a host and a target have in common: protocols, designs, and what the operator must vouch for."""

import re
from collections.abc import Iterator, Mapping

from django.core.exceptions import ValidationError

from drivers.base import Prerequisite
from drivers.registry import DRIVERS
from inventory import snapshots
from inventory.models import Fabric
from lossless.presets import PRESETS
from lossless.profile import Profile
from lossless.snapshot import Snapshot
from lossless.state import Port, State
from lossless.storage import PROTOCOL_LABELS, RDMA_PROTOCOLS, Storage
from lossless.wording import describe

_PFC_BY_TAG = PRESETS["nvme_rdma"].replace(
    marking="pcp",
    classes=tuple(each.replace(dscp=None) for each in PRESETS["nvme_rdma"].classes),
    ecn=None,
    watchdog=False,
)
DESIGNS = {
    "pfc_dscp": PRESETS["nvme_rdma"].replace(name="RoCE with PFC by DSCP"),
    "pfc_pcp": _PFC_BY_TAG.replace(name="RoCE with PFC by 802.1p"),
    **{key: PRESETS[key] for key in ("global_pause", "ecn_only", "iwarp", "tcp")},
}
_RELEASE = re.compile(r"[0-9]{1,6}(?:\.[0-9]{1,6}){1,5}")


class Ends:
    """A host and a target, as last read. Raises ValidationError, on `host` or `target`, if they cannot be."""

    def __init__(self, snapshot: Snapshot, host: str, target: str) -> None:
        self.snapshot, self.host, self.target = snapshot, host, target
        self.states = {role: self._state(role, name) for role, name in (("host", host), ("target", target))}
        self._names = {"host": host, "target": target}

    @classmethod
    def alone(cls, fabric: Fabric, host: str, target: str) -> "Ends":
        """Enough for what they have in common. A proposal has to be checked against the whole fabric."""
        return cls(snapshots.part_of(fabric, name__in=(host, target)), host, target)

    def _state(self, role: str, name: str) -> State:
        state = self.snapshot.states.get(name)
        if state is None or name in self.snapshot.unreadable:
            why = self.snapshot.unreadable.get(name, "The fabric has no such device.")
            raise ValidationError({role: f"{name} has to be read first. {why}"})
        if state.role != role:
            raise ValidationError({role: f"{name} is a {state.role}, not a {role}."})
        return state

    def storage(self, role: str) -> Storage:
        return self.states[role].storage or Storage()

    def ports(self, role: str) -> list[Port]:
        """Those that can hold a storage address."""
        ports = self.states[role].ports
        beneath = {member for port in ports for member in port.members}
        return [
            port
            for port in ports
            if port.kind not in ("management", "infiniband") and port.name not in beneath
        ]

    def protocols(self) -> dict[str, str]:
        """Each protocol, with why it cannot be used. Empty where it can."""
        return {protocol: next(self._against_protocol(protocol), "") for protocol in PROTOCOL_LABELS}

    def _against_protocol(self, protocol: str) -> Iterator[str]:
        for role, name in self._names.items():
            storage = self.storage(role)
            if storage.protocols is None:
                yield f"Which protocols {name} speaks is unknown."
            elif protocol not in storage.protocols:
                reasons = {str(each): why for each, why in storage.unavailable.items()}
                yield f"{name}: {reasons.get(protocol, 'It does not offer this.')}"
        if not self.designs(protocol):
            yield f"{self.host} and {self.target} have no RDMA transport in common."

    def designs(self, protocol: str) -> dict[str, Profile]:
        """The fabric's own profiles that would do, by name, then the ready-made ones, by key."""
        own = {profile.name: profile for profile in self.snapshot.intent.profiles}
        ready = {
            key: profile for key, profile in DESIGNS.items() if key not in own and profile.name not in own
        }
        return {key: each for key, each in (own | ready).items() if not self.against_design(protocol, each)}

    def against_design(self, protocol: str, profile: Profile) -> str:
        transport = describe("transport", profile.transport)
        if (protocol in RDMA_PROTOCOLS) == (profile.transport == "tcp"):
            return f"{PROTOCOL_LABELS[protocol]} does not run over {transport}."
        for role, name in self._names.items():
            state = self.states[role]
            cards = [adapter.transports for adapter in state.adapters]
            if profile.transport != "tcp" and cards and not any(_may_speak(each, profile) for each in cards):
                return f"No adapter in {name} speaks {transport}."
            if reason := DRIVERS[state.platform].declines(profile):
                return reason
        return ""

    def against_port(self, role: str, name: str, profile: Profile) -> str:
        port = next((port for port in self.ports(role) if port.name == name), None)
        if port is None:
            return f"{self._names[role]} has no port {name} that can carry storage."
        card = next((each for each in self.states[role].adapters if each.name == port.adapter), None)
        if profile.transport != "tcp" and card and not _may_speak(card.transports, profile):
            return f"{name} does not speak {describe('transport', profile.transport)}."
        return ""

    def prerequisites(self, protocol: str, profile: Profile) -> list[Prerequisite]:
        return [
            each
            for state in self.states.values()
            for each in DRIVERS[state.platform].prerequisites
            if protocol in (each.protocols or [protocol])
            and each.flow_control in (None, profile.flow_control)
        ]


def _may_speak(transports: tuple[str, ...] | None, profile: Profile) -> bool:
    return transports is None or profile.transport in transports


def unmet(prerequisites: list[Prerequisite], answers: Mapping[str, object]) -> dict[str, str]:
    """By key, what is wrong with the answer to each prerequisite that is not met."""
    found = {each.key: _against_answer(each, answers.get(each.key)) for each in prerequisites}
    return {key: why for key, why in found.items() if why}


def _against_answer(needed: Prerequisite, answer: object) -> str:
    if not needed.least:
        return "" if answer is True else f"This is required, and cannot be read: {needed.label}."
    if not (isinstance(answer, str) and _RELEASE.fullmatch(answer)):
        return f"Give the {needed.label}, such as {needed.least}."
    given, least = ([int(part) for part in text.split(".")] for text in (answer, needed.least))
    return "" if given >= least else f"Release {answer} is not supported. This needs {needed.least} or later."
