"""A port's settings in words: what is in force, beside what is wanted, configured and saved."""

from dataclasses import dataclass

from inventory import intent_parts
from inventory.models import Device
from lossless.compare import COMPARED_SETTINGS, compare
from lossless.state import Port, Settings, State
from lossless.values import UNSUPPORTED
from lossless.wanted import Wanted, wanted_by_device
from lossless.wording import SETTING_LABELS, describe

# How hosts and targets mark what they send. A switch has none of these.
SENDER_SETTINGS = ("transport", "rdma_priority", "rdma_dscp", "cnp_dscp", "cluster_priority")
_VERDICTS = {"differs": "fail", "unknown": "not_checked", "unsupported": "not_applicable"}


@dataclass(frozen=True, slots=True)
class Setting:
    label: str
    in_force: str
    # Whether there is a value: not unread, and not something that the platform lacks.
    known: bool
    # Each is empty unless it differs from the one before it.
    configured: str
    saved: str
    # Both are empty where the intent has no opinion.
    wanted: str
    verdict: str


def wanted_on(device: Device, state: State) -> dict[str, Wanted]:
    own_part = intent_parts.of_devices(device.fabric, [device])
    return wanted_by_device(own_part, {device.name: state}).get(device.name, {})


def settings_of(
    port: Port, state: State, wanted: Wanted | None, names: tuple[str, ...] = tuple(Settings.model_fields)
) -> list[Setting]:
    differences = {each.setting: each.kind for each in compare(wanted or Wanted(), port.in_force, state.role)}
    rows = []
    for name in names:
        if state.role == "switch" and name in SENDER_SETTINGS:
            continue
        in_force, configured, saved = (
            getattr(view, name) for view in (port.in_force, port.as_configured, port.after_reboot)
        )
        target = getattr(wanted, name) if wanted and name in COMPARED_SETTINGS else None
        is_known = in_force not in (None, UNSUPPORTED)
        # The comparison is silent about a setting that it has no need of, which is not a pass.
        verdict = _VERDICTS.get(differences.get(name, ""), "pass" if is_known else "not_applicable")
        rows.append(
            Setting(
                label=SETTING_LABELS[name],
                in_force=describe(name, in_force),
                known=is_known,
                configured="" if configured == in_force else describe(name, configured),
                saved="" if saved == configured else describe(name, saved),
                wanted="" if target is None else describe(name, target),
                verdict="" if target is None else verdict,
            )
        )
    return rows
