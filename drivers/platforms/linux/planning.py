"""Turns wanted settings into steps: one to configure each interface, and one to save it."""

from collections.abc import Mapping

from drivers.drafting import Refusal
from drivers.platforms.linux import boot, plan_addresses, plan_links
from drivers.platforms.linux.commands import PLAIN_NAME
from drivers.platforms.linux.draft import HostDraft
from drivers.platforms.linux.model import BootFiles, Host, Saved
from drivers.platforms.linux.plan_dcb import DCB_SETTINGS, NicPlanner
from drivers.platforms.linux.plan_rdma import RECONNECT, plan_hidden_devices, plan_rdma
from lossless.compare import Difference, compare
from lossless.state import State
from lossless.steps import DevicePlan, Evidence, Step
from lossless.wanted import Wanted

NO_SYSTEMD = "The host does not run systemd. Add the commands to its own boot scripts."
NOT_READ = "This state was not read from the host. Read the host, then plan."
_NO_ECN = (
    "This driver has no ECN settings. NVIDIA's mlx5 driver has; the in-box one runs the card's defaults."
)
_NO_DSCP = "The adapter cannot classify by DSCP. Use 802.1p marking on a tagged VLAN."
_ELSEWHERE = "The port's addresses are not on the network's VLAN, or are on VLANs that disagree."
_REASONS = {
    "ecn": _NO_ECN,
    "cnp_dscp": _NO_ECN,
    "trust": _NO_DSCP,
    "dscp_map": _NO_DSCP,
    "transport": "The adapter does not offer this RDMA transport.",
    "mtu": _ELSEWHERE,
    "rdma_priority": "Under 802.1p, RoCE takes its priority from the tagged VLAN that holds its address.",
}
_MARKING = {"transport", "rdma_priority", "rdma_dscp"}


def plan(state: State, wanted: Mapping[str, Wanted]) -> DevicePlan:
    if "host" not in state.native:
        return DevicePlan(refusals=(NOT_READ,))
    draft = HostDraft(Host.model_validate(state.native["host"]))
    saved = Saved.model_validate(state.native["saved"])
    try:
        by_interface = _by_interface(draft, state, wanted)
        for top, each in by_interface.items():
            _configure(draft, top, each, saved.files.get(top, BootFiles()))
        plan_hidden_devices(draft, by_interface)
        for top, each in by_interface.items():
            _save(draft, saved, top, each)
    except Refusal as refusal:
        return DevicePlan(refusals=(str(refusal),))
    for port, settings in draft.settings(name for name in wanted if name in draft.ports).items():
        for difference in compare(wanted[port], settings, "host"):
            draft.limit(port, difference.setting, _reason(difference))
    return DevicePlan(steps=tuple(draft.steps), limits=tuple(draft.limits))


def _by_interface(draft: HostDraft, state: State, wanted: Mapping[str, Wanted]) -> dict[str, Wanted]:
    """A bond and its members are set together, whichever of them is named."""
    host, ports = draft.host, state.port_by_name
    found: dict[str, Wanted] = {}
    for name, each in sorted(wanted.items()):
        if name not in draft.ports:
            what = "is an InfiniBand port" if name in ports else "is not a port of this host"
            raise Refusal(f"{name} {what}, so Dropless leaves it alone. Take it out of the network.")
        top = host.top(name)
        if found.setdefault(top, each) != each:
            raise Refusal(f"The members of {top} need different settings. Put them in the same networks.")
        for used in (*host.family(top), *host.vlans(top), *(rdma.device for rdma in host.rdma_of(top))):
            if not PLAIN_NAME.fullmatch(used):
                raise Refusal(f"Rename {used!r}, using only letters, digits, dots, dashes and underscores.")
    return found


def _configure(draft: HostDraft, top: str, wanted: Wanted, files: BootFiles) -> None:
    host = draft.host
    nics = [NicPlanner(draft, port, wanted) for port in host.physical(top)]
    if host.lldpad and any(nic.differing() & DCB_SETTINGS for nic in nics):
        raise Refusal(
            f"lldpad is running and would write its own DCB settings over those of {top}. Set them with "
            "lldptool, or stop and disable lldpad (lldpd speaks LLDP without touching DCB) and plan again."
        )
    plan_addresses.refuse_unsafe(host, top, wanted)
    plan_addresses.ask_to_remove(draft, top, wanted, boot.restored_addresses(files))
    plan_links.ask_for_vlans(draft, top, wanted)
    addresses = host.addresses(top)
    title = f"Configure {top}"
    with draft.step(title, host.family(top), local=True):
        plan_links.plan_mtu_and_vlans(draft, top, wanted)
        plan_addresses.plan_addresses(draft, top, wanted)
        for nic in nics:
            nic.plan_dcbx()
            nic.plan_classes()
            nic.plan_ecn()
        plan_links.plan_egress(draft, top, wanted)
        plan_rdma(draft, top, wanted)
    draft.amend(
        title, can_undo=all(nic.can_undo for nic in nics), address_effects=draft.moved(top, addresses)
    )
    if draft.steps and any(_MARKING & set(effect.changed) for effect in draft.steps[-1].effects):
        draft.amend(title, instructions=RECONNECT)


def _save(draft: HostDraft, saved: Saved, top: str, wanted: Wanted) -> None:
    files = saved.files.get(top, BootFiles())
    if files.foreign:
        raise Refusal(boot.edited_by_hand(top))
    cidrs = {each.cidr for each in wanted.addresses} | boot.restored_addresses(files)
    script = boot.script(draft.host, top, wanted.tagged_vlans or (), cidrs)
    if not saved.systemd:
        draft.limit(top, "save", NO_SYSTEMD)
    elif edits := boot.save_edits(top, files, script, boot.unit(top)):
        others = ", ".join(saved.site_hooks[:5])
        draft.steps.append(
            Step(
                title=f"Restore {top} at boot",
                kind="save",
                edits=tuple(edits),
                instructions=others and f"Check that these do not set other values on {top}: {others}.",
                ports=tuple(draft.host.family(top)),
                evidence=Evidence.DOCUMENTATION,
            )
        )


def _reason(difference: Difference) -> str:
    if difference.kind == "unknown":
        return "Its present value could not be read, so a change could not be undone or checked."
    return _REASONS.get(difference.setting, "The adapter or its driver has no such setting.")
