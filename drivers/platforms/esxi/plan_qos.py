"""Global pause, which takes effect at once, and the module parameters, which need a reboot."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from shlex import quote

from drivers.drafting import Refusal, merged
from drivers.platforms.esxi import modules
from drivers.platforms.esxi.draft import Draft, esxcli
from drivers.platforms.esxi.modules import CORE, RDMA
from drivers.platforms.esxi.settings import AT_BOOT, PAUSE_MODES
from lossless.compare import differing
from lossless.steps import Evidence, Impact, Step, effects_between
from lossless.values import known
from lossless.wanted import Wanted

# A module, and the name of one of its parameters.
Parameter = tuple[str, str]

_REBOOT = (
    "Move its virtual machines off, enter maintenance mode and reboot it. Once it is back, start SSH, "
    "leave maintenance mode and continue. If PFC still differs then, the switch is overriding it by DCBX."
)


def check_vsan(draft: Draft, wanted: Mapping[str, Wanted]) -> None:
    cluster = draft.state.rdma_cluster
    for port, wish in wanted.items():
        if (
            cluster
            and not set(cluster.ports).isdisjoint(draft.host.wires_of(port))
            and wish.transport in ("roce_v1", "roce_v2")
            and wish.pfc_priorities not in (None, (cluster.priority,))
        ):
            raise Refusal(
                f"{port} carries vSAN, which uses RDMA only with PFC on priority {cluster.priority}. "
                "Choose a profile that has it."
            )


def plan_pause(draft: Draft, port: str, wanted: Wanted) -> None:
    """PFC switches global pause off by itself, so a port that is to have it is spared the flap."""
    if wanted.pause is None or wanted.pfc_priorities:
        return
    mode = next(flags for flags, name in PAUSE_MODES.items() if name == wanted.pause)
    with draft.step(
        f"Set global pause on {port}", [port, *draft.host.wires_of(port)], Evidence.DOCUMENTATION
    ):
        for name in draft.host.wires_of(port):
            if (nic := draft.host.nics[name]).pause and nic.pause != mode:
                do, undo = (
                    esxcli("network nic pauseParams set", n=name, r=str(rx).lower(), t=str(tx).lower())
                    for rx, tx in (mode, nic.pause)
                )
                draft.edit(do, undo, Impact.LINK_FLAP)
                nic.pause = mode


def plan_modules(draft: Draft, wanted: Mapping[str, Wanted]) -> None:
    host = draft.host
    paused = {each for wish in wanted.values() for each in wish.pfc_priorities or ()}
    needs = {port: dict(_parameters(draft, port, wish, paused)) for port, wish in wanted.items()}
    changes: dict[str, dict[str, str]] = defaultdict(dict)
    for (name, parameter), value in merged(needs, "their driver's module parameters").items():
        module = host.modules[name]
        held = modules.number(module.options, parameter)
        if parameter in module.parameters and (_default(parameter) if held is None else held) != value:
            changes[name][parameter] = f"{value:#04x}" if parameter.startswith("pfc") else str(value)
    with draft.step("Stage the driver's parameters for the next boot", wanted, Evidence.DOCUMENTATION):
        for name, values in sorted(changes.items()):
            old = host.modules[name].options
            new = host.modules[name].options = modules.with_values(old, values)
            draft.edit(_staging(name, old, new), _staging(name, new, old))
        for port, qos in draft.staged.items():
            driver = host.nics[host.wires_of(port)[0]].driver
            marking = modules.marking_in(driver, host.modules).replace(pfc_priorities=qos.pfc_priorities)
            if {"pfctx", "pfcrx"} & changes[driver].keys() and not _negotiation(draft, port):
                marking = marking.replace(pfc_priorities=modules.pfc_in(host.modules[driver].options))
            draft.staged[port] = marking


def _default(parameter: str) -> int | None:
    return {"pfctx": 0, "pfcrx": 0, "trust_state": modules.TRUST_STATES["pcp"]}.get(parameter)


def _parameters(draft: Draft, port: str, wanted: Wanted, paused: set[int]) -> Iterator[tuple[Parameter, int]]:
    """What a port needs of its driver. `paused` holds the priorities of all the ports being planned."""
    nic = draft.host.nics[draft.host.wires_of(port)[0]]
    if nic.driver not in modules.MODULES_OF:
        return
    # Written even if PFC is right already, since it may have come from the switch and can go with it.
    if wanted.pfc_priorities is not None and not nic.negotiates:
        staged = modules.pfc_in(draft.host.modules[nic.driver].options) or ()
        priorities = paused | set(staged) & set(wanted.pfc_tolerated) if wanted.pfc_priorities else ()
        for name in ("pfctx", "pfcrx"):
            yield (nic.driver, name), sum(1 << priority for priority in priorities)
    if nic.driver != CORE:
        return
    if wanted.trust in modules.TRUST_STATES:
        yield (CORE, "trust_state"), modules.TRUST_STATES[wanted.trust]
    if wanted.ecn:
        yield (CORE, "ecn"), 1
    if wanted.rdma_dscp is not None:
        yield (RDMA, "dscp_force"), wanted.rdma_dscp
    forced = modules.number(draft.host.modules[RDMA].options, "pcp_force") in range(8)
    follows_dscp = (
        not forced and wanted.rdma_dscp is not None and wanted.rdma_dscp >> 3 == wanted.rdma_priority
    )
    if wanted.rdma_priority is not None and not follows_dscp:
        yield (RDMA, "pcp_force"), wanted.rdma_priority


def _staging(module: str, old: str, new: str) -> str:
    note = modules.loaded_file(module)
    write = esxcli("system module parameters set", m=module, p=new)
    return f"[ -e {note} ] || echo {quote(old)} > {note} && {write}"


def _negotiation(draft: Draft, port: str) -> str:
    """Why the module's parameters do not decide a port's PFC, if they do not."""
    wire = draft.host.wires_of(port)[0]
    if draft.state.port_by_name[wire].dcbx_version == "cee":
        return "Its DCBX has settled on CEE. Have the switch port speak IEEE DCBX."
    if draft.host.nics[wire].negotiates:
        return "It takes PFC from the switch by DCBX, so have the switch port advertise it."
    return ""


def explain_rest(draft: Draft, wanted: Mapping[str, Wanted]) -> None:
    configured = draft.configured()
    for port, wish in wanted.items():
        driver = draft.host.nics[draft.host.wires_of(port)[0]].driver
        unknown = f"Dropless knows no parameter of this {driver} driver that sets it."
        reasons = dict.fromkeys((*AT_BOOT, "pause"), unknown) | {
            "pfc_priorities": _negotiation(draft, port) or unknown,
            "dscp_map": "The adapter files a DSCP under its top three bits, and ESXi cannot change that.",
            "transport": "ESXi uses the best RDMA transport that the adapter has.",
        }
        if known(configured[port].pfc_priorities):
            reasons["pause"] = "PFC, which is still on, switches global pause off."
        for setting in sorted(differing(wish, configured[port], "host") & reasons.keys()):
            draft.limit(port, setting, reasons[setting])


def plan_reboot(draft: Draft, wanted: Mapping[str, Wanted]) -> None:
    effects = effects_between(draft.in_force(), draft.configured())
    if any(
        getattr(wanted[effect.port], setting) is not None
        for effect in effects
        if effect.port in wanted
        for setting in effect.changed
    ):
        draft.steps.append(
            Step(
                title="Reboot to load the driver's parameters",
                kind="reboot",
                instructions=_REBOOT,
                impact=Impact.REBOOT,
                ports=tuple(draft.staged),
                effects=effects,
            )
        )
