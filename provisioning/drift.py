"""Where devices differ from the intent, and accepting such a value instead of restoring the intended one."""

from collections.abc import Collection
from dataclasses import dataclass

from django.core.exceptions import ValidationError

from core import audit
from core.access import Actor, Right
from inventory import fabrics, intent_parts, intents
from inventory.models import Device
from inventory.states import state_of
from lossless.compare import compare
from lossless.values import PortRef
from lossless.wanted import wanted_by_device
from lossless.wording import SETTING_LABELS, describe


@dataclass(frozen=True)
class Drift:
    port: str
    setting: str
    label: str
    intended: str
    actual: str
    adopted: bool


def of_device(device: Device) -> list[Drift]:
    """Every difference from the profiles as last read, adopted or not."""
    state = state_of(device)
    if state is None:
        return []
    intent = intent_parts.of_devices(device.fabric, [device])
    states, ports = {device.name: state}, state.port_by_name
    with_adoptions = wanted_by_device(intent, states).get(device.name, {})
    plain = wanted_by_device(intent.with_adopted({ref: {} for ref in intent.adopted()}), states)
    return [
        Drift(
            port=port,
            setting=each.setting,
            label=SETTING_LABELS[each.setting],
            intended=describe(each.setting, each.wanted),
            actual=describe(each.setting, each.actual),
            adopted=getattr(with_adoptions[port], each.setting) is None,
        )
        for port, wanted in plain.get(device.name, {}).items()
        for each in compare(wanted, ports[port].in_force, state.role)
        if each.kind == "differs"
    ]


def adopt(
    actor: Actor, device: Device, setting: str, ports: Collection[str] = (), *, adopted: bool = True
) -> None:
    """Accept a setting's present value on some ports, or on all where it differs. `adopted=False` takes that back."""
    actor.require(Right.OPERATE, device.fabric_id)
    with audit.action():
        fabrics.require_idle(device.fabric_id)
        differing = {each.port for each in of_device(device) if each.setting == setting}
        state = state_of(device)
        if state is None or not differing or not differing.issuperset(ports):
            raise ValidationError({"setting": "That setting does not differ from the profile there."})
        intent, by_name = intents.current(device.fabric), state.port_by_name
        already, changes = intent.adopted(), {}
        for port in ports or differing:
            ref = PortRef(device.name, port)
            changes[ref] = {name: value for name, value in already.get(ref, {}).items() if name != setting}
            if adopted:
                changes[ref][setting] = by_name[port].in_force.model_dump(mode="json")[setting]
        intents.revise(actor, device.fabric, intent.with_adopted(changes))
