"""What a platform's driver provides. Drivers keep no state: a channel is passed to each call."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Literal, NamedTuple

from drivers.access import Access, AccessProtocol, Channel
from drivers.diagnostics import Diagnostics
from drivers.errors import UnreadableOutput
from drivers.transports.ssh_cli import Dialect
from lossless.counters import Counters
from lossless.goals import Goal
from lossless.profile import FlowControl, Profile
from lossless.state import SENT, State
from lossless.steps import DevicePlan, Evidence, predict
from lossless.values import Role
from lossless.wanted import Wanted

Capability = Literal[
    "identity", "ports", "lldp", "read_qos", "counters",
    "mtu", "vlan", "pfc", "pause", "marking", "ets", "ecn", "watchdog", "dcbx", "headroom", "save",
    "address", "attach", "cluster",
]  # fmt: skip


class Prerequisite(NamedTuple):
    """What an attachment needs and the device cannot show, so that the operator has to vouch for it."""

    key: str
    label: str
    # The oldest release that will do. Without one, the answer is a yes.
    least: str = ""
    # When it applies. Empty is always.
    protocols: tuple[str, ...] = ()
    flow_control: FlowControl | None = None


class Driver(ABC):
    platform: ClassVar[str]
    label: ClassVar[str]
    role: ClassVar[Role]
    # The first is the default.
    protocols: ClassVar[tuple[AccessProtocol, ...]] = ("ssh",)
    # How many endpoints it can have. With more than one, `connect` returns `Controllers`.
    controllers: ClassVar[int] = 1
    prerequisites: ClassVar[tuple[Prerequisite, ...]] = ()
    # For detection: the terminal that `connect` opens. None over SSH means that it runs shell scripts.
    dialect: ClassVar[Dialect | None] = None
    # From "mtu" on, a capability means that the driver can write it. One not listed is unsupported.
    evidence: ClassVar[Mapping[Capability, Evidence]]
    # Whether its steps can have a `sent_effect`, which a change then looks up for `recall`.
    remembers_sent: ClassVar[bool] = False
    # None where the platform runs no tests on request.
    diagnostics: ClassVar[Diagnostics | None] = None

    @property
    def can_write(self) -> bool:
        return type(self).plan is not Driver.plan

    @abstractmethod
    def connect(self, access: Access) -> Channel:
        """Raises Unreachable, IdentityError, LoginRejected or PermissionDenied."""

    @abstractmethod
    def recognises(self, channel: Channel) -> bool:
        """Whether the device runs this platform, by one harmless read."""

    @abstractmethod
    def read(self, channel: Channel) -> State:
        """Never writes. A reply that it cannot parse leaves unknown values and a line in `problems`.

        Raises PermissionDenied if the account may not read the settings, and NoReply if cut off.
        """

    @abstractmethod
    def poll(self, channel: Channel, state: State) -> Counters:
        """Never writes or clears. `state` is the latest read, for the names of ports and queues."""

    def inspect(self, text: str) -> State:
        """The state in a saved configuration."""
        raise UnreadableOutput(f"{self.label} has no saved configuration that Dropless can read.")

    def declines(self, profile: Profile) -> str:
        """Why no port of this platform can follow a design, if so."""
        return ""

    def recall(self, state: State, sent: Mapping[str, str]) -> State:
        """A read, with the `sent_effect` of earlier steps added for the planner. No check sees those."""
        return state.replace(native=state.native | {SENT: dict(sent)}) if sent else state

    def plan(self, state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
        """The steps that give the named ports their wanted settings. Pure and repeatable.

        Planning from a state in which some of the edits were made leaves those out and gives the
        rest unchanged: that is how a run knows that its preview still holds, and where to resume.
        """
        return DevicePlan(refusals=(f"{self.label} is read-only in Dropless.",))

    def plan_storage(self, state: State, goal: Goal) -> DevicePlan:
        """The steps for a goal's attachments and cluster, from the state that `plan` would leave.

        They have `after_networks` set, unless they save, and follow the same rules as `plan`'s.
        """
        return DevicePlan()

    def plan_goal(self, state: State, goal: Goal) -> DevicePlan:
        ports = self.plan(state, goal.ports) if goal.ports and self.can_write else DevicePlan()
        if ports.refusals or not (goal.attachments or goal.cluster):
            return ports
        storage = self.plan_storage(predict(state, ports.steps), goal)
        # A save that both need is made once.
        steps = [
            *(step for step in ports.steps if step.kind != "save" or step not in storage.steps),
            *storage.steps,
        ]
        return DevicePlan(
            steps=tuple(sorted(steps, key=lambda step: step.kind == "save")),
            limits=ports.limits + storage.limits,
            refusals=storage.refusals,
        )

    def send(self, channel: Channel, line: str) -> str:
        """Send one line of a step and return the reply. Raises Rejected, PermissionDenied or NoReply."""
        raise NotImplementedError(f"{self.label} plans no steps.")
