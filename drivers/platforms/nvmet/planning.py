"""Words what an attachment needs of the target as steps for the operator, with their exact commands."""

import itertools
import shlex
from collections.abc import Iterator, Sequence

from drivers.drafting import Refusal
from drivers.platforms.linux.model import NVMET
from drivers.platforms.nvmet.configfs import SERVICE, Config, Listener, storage_of
from lossless.goals import Goal, WantedAttachment, WantedLogin
from lossless.state import State
from lossless.steps import DevicePlan, Step, StorageEffect
from lossless.storage import PROTOCOL_LABELS


def plan(state: State, goal: Goal) -> DevicePlan:
    if not goal.attachments:
        return DevicePlan()
    if state.storage is None or not state.native.get("nvmet"):
        return DevicePlan(
            refusals=(f"{NVMET} could not be read. Load the nvmet module and read the target again.",)
        )
    config, steps = Config.model_validate(state.native["nvmet"]), []
    try:
        for wanted in goal.attachments:
            before = storage_of(config, state)
            if reason := before.unavailable.get(wanted.attachment.protocol):
                raise Refusal(f"{PROTOCOL_LABELS[wanted.attachment.protocol]} cannot be used. {reason}")
            names = _subsystems_for(config, wanted)
            lines = list(_admit(config, wanted.initiator or "", names))
            lines += (line for login in wanted.logins for line in _listen(config, login, names))
            if lines:
                commands = " && ".join((f"cd {NVMET}", *lines, "nvmetcli save"))
                steps.append(
                    Step(
                        title=f"Admit {wanted.attachment.host}",
                        kind="manual",
                        instructions=f"As root on the target, run: {commands}",
                        storage_effect=StorageEffect(before=before, after=storage_of(config, state)),
                        after_networks=True,
                    )
                )
    except Refusal as refusal:
        return DevicePlan(refusals=(str(refusal),))
    return DevicePlan(steps=tuple(steps))


def _subsystems_for(config: Config, wanted: WantedAttachment) -> list[str]:
    host, volumes = wanted.attachment.host, wanted.attachment.volumes
    if not wanted.initiator or "/" in wanted.initiator or not wanted.initiator.startswith("nqn."):
        raise Refusal(f"{host} has no valid NQN to admit.")
    for name in volumes:
        if name not in config.subsystems or not any(config.subsystems[name].namespaces.values()):
            raise Refusal(f"There is no subsystem {name} with an enabled namespace. Create it first.")
    names = list(volumes) or [
        name for name, each in config.subsystems.items() if each.open or wanted.initiator in each.hosts
    ]
    if not names:
        raise Refusal(f"No subsystem admits {host}. Choose one as the attachment's volume.")
    return names


def _admit(config: Config, nqn: str, names: Sequence[str]) -> Iterator[str]:
    host = shlex.quote(f"hosts/{nqn}")
    for name in names:
        subsystem = config.subsystems[name]
        if not subsystem.open and nqn not in subsystem.hosts:
            subsystem.hosts.append(nqn)
            yield f"mkdir -p {host}"
            yield f"ln -s {NVMET}/{host} {shlex.quote(f'subsystems/{name}/allowed_hosts/')}"


def _listen(config: Config, login: WantedLogin, names: Sequence[str]) -> Iterator[str]:
    there = (
        n
        for n, each in config.listeners.items()
        if each.protocol == login.protocol and each.serves(login.address)
    )
    number = next(there, None)
    if number is None:
        number = next(str(n) for n in itertools.count(1) if str(n) not in config.listeners)
        transport = login.protocol.removeprefix("nvme_")
        attributes = {
            "addr_trtype": transport,
            "addr_adrfam": "ipv6" if ":" in login.address else "ipv4",
            "addr_traddr": login.address,
            "addr_trsvcid": SERVICE,
        }
        config.listeners[number] = Listener(attributes=attributes)
        yield from (f"modprobe nvmet-{transport}", f"mkdir ports/{number}")
        yield from (f"echo {text} > ports/{number}/{file}" for file, text in attributes.items())
    for name in names:
        if name not in config.listeners[number].subsystems:
            config.listeners[number].subsystems.append(name)
            yield f"ln -s {shlex.quote(f'{NVMET}/subsystems/{name}')} {shlex.quote(f'ports/{number}/subsystems/')}"
