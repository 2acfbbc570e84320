"""A profile: one design for storage traffic, with the rules that make it possible."""

from typing import Annotated, Literal, NoReturn, Self

from pydantic import Field, StringConstraints, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from lossless.values import Dscp, Priority, Value

Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f]+$"),
]
Transport = Literal["roce_v2", "roce_v1", "iwarp", "tcp"]
FlowControl = Literal["pfc", "global_pause", "none"]
Marking = Literal["pcp", "dscp", "none"]


def refuse(location: tuple[str | int, ...], message: str) -> NoReturn:
    """Fail validation of a whole model while naming the field at fault."""
    error = PydanticCustomError("impossible", "{message}", {"message": message})
    raise ValidationError.from_exception_data("intent", [{"type": error, "loc": location, "input": None}])


class TrafficClass(Value):
    """Everything that no other class claims is `default`, on priority 0."""

    purpose: Literal["storage", "cluster", "default", "other"]
    priority: Priority
    percent: int = Field(ge=1, le=100)
    dscp: Dscp | None = None


class EcnDesign(Value):
    """A kilobyte is 1,024 bytes. Congestion notifications (CNP) get a strict class if `cnp_dscp` is set."""

    min_kilobytes: int = Field(ge=1, le=51_200)
    max_kilobytes: int = Field(ge=1, le=51_200)
    probability_percent: int = Field(default=100, ge=1, le=100)
    cnp_dscp: Dscp | None = None
    cnp_priority: Priority = 6


class Profile(Value):
    """No classes, `ecn`, `watchdog` or headroom leaves that part of each device as it is."""

    name: Name
    transport: Transport
    flow_control: FlowControl
    marking: Marking
    classes: tuple[TrafficClass, ...] = Field(default=(), max_length=8)
    ecn: EcnDesign | None = None
    watchdog: bool = False
    # The least buffer that a switch port keeps for frames still in flight after it sends a pause.
    headroom_kilobytes: int | None = Field(default=None, ge=10, le=4096)
    mtu: int = Field(default=9000, ge=1280, le=9198)

    def traffic_class(self, purpose: str) -> TrafficClass | None:
        return next((each for each in self.classes if each.purpose == purpose), None)

    @property
    def storage_priority(self) -> int:
        storage = self.traffic_class("storage")
        return storage.priority if storage else 0

    @property
    def storage_dscp(self) -> int | None:
        storage = self.traffic_class("storage")
        return storage.dscp if storage and self.marking == "dscp" else None

    @property
    def is_roce(self) -> bool:
        return self.transport in ("roce_v1", "roce_v2")

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        self._check_classes()
        self._check_flow_control()
        if self.ecn:
            self._check_ecn(self.ecn)
        return self

    def _check_classes(self) -> None:
        if self.marking == "none":
            if self.classes:
                refuse(("marking",), "Traffic classes need a marking, 802.1p or DSCP, to tell them apart.")
            return
        if self.marking == "dscp" and self.transport == "roce_v1":
            refuse(("marking",), "RoCE v1 has no IP header to carry a DSCP. Use 802.1p.")
        for purpose in ("storage", "default"):
            if not self.traffic_class(purpose):
                refuse(("classes",), f"A {purpose} class is required.")
        for index, each in enumerate(self.classes):
            earlier = self.classes[:index]
            if each.purpose != "other" and any(other.purpose == each.purpose for other in earlier):
                refuse(("classes", index, "purpose"), f"There can be only one {each.purpose} class.")
            if (each.purpose == "default") != (each.priority == 0):
                refuse(("classes", index, "priority"), "Priority 0 is the default class's, and only its.")
            if any(other.priority == each.priority for other in earlier):
                refuse(("classes", index, "priority"), f"Two classes use priority {each.priority}.")
            if each.dscp is None:
                if self.marking == "dscp" and each.purpose == "storage":
                    refuse(("classes", index, "dscp"), "DSCP marking needs a DSCP for storage.")
            elif self.marking != "dscp":
                refuse(("classes", index, "dscp"), "A DSCP has no effect under 802.1p marking.")
            elif (each.purpose == "default") != (each.dscp == 0):
                refuse(("classes", index, "dscp"), "DSCP 0 is the default class's, and only its.")
            elif any(other.dscp == each.dscp for other in earlier):
                refuse(("classes", index, "dscp"), f"Two classes use DSCP {each.dscp}.")
        total = sum(each.percent for each in self.classes)
        if total != 100:
            refuse(("classes",), f"Shares total {total}%. They must total 100%.")

    def _check_flow_control(self) -> None:
        if self.flow_control == "pfc" and self.marking == "none":
            refuse(("marking",), "PFC pauses one priority, so storage must be marked with 802.1p or DSCP.")
        if self.watchdog and self.flow_control != "pfc":
            refuse(("watchdog",), "The watchdog guards PFC, which this profile does not use.")
        if self.headroom_kilobytes and self.flow_control != "pfc":
            refuse(("headroom_kilobytes",), "Headroom belongs to PFC, which this profile does not use.")
        if self.flow_control == "none" and self.is_roce and not self.ecn:
            refuse(("flow_control",), "RoCE needs PFC, global pause or (v2 only) ECN.")

    def _check_ecn(self, ecn: EcnDesign) -> None:
        if self.transport == "roce_v1":
            refuse(("ecn",), "RoCE v1 has no IP header to carry an ECN mark.")
        if ecn.min_kilobytes > ecn.max_kilobytes:
            refuse(("ecn", "min_kilobytes"), "The minimum threshold is above the maximum.")
        if ecn.cnp_dscp is None:
            return
        if self.marking != "dscp" or self.transport != "roce_v2":
            refuse(
                ("ecn", "cnp_dscp"), "A class for congestion notifications needs RoCE v2 and DSCP marking."
            )
        if ecn.cnp_dscp == 0 or any(each.dscp == ecn.cnp_dscp for each in self.classes):
            refuse(("ecn", "cnp_dscp"), f"DSCP {ecn.cnp_dscp} already belongs to a traffic class.")
        if any(each.priority == ecn.cnp_priority for each in self.classes):
            refuse(
                ("ecn", "cnp_priority"), f"Priority {ecn.cnp_priority} already belongs to a traffic class."
            )
