"""The script and systemd unit that restore a port at boot, and what a reboot would leave."""

import re
import shlex
from collections.abc import Collection, Iterator

from drivers.platforms.linux import commands
from drivers.platforms.linux.model import FACTORY_ETS, MLX4, MLX5, PRIORITIES, BootFiles, Host, Nic, Saved
from drivers.platforms.linux.replay import replay
from drivers.platforms.linux.settings import port_settings
from lossless.state import Settings
from lossless.steps import Edit
from lossless.values import known

HEADER = "# Written by Dropless, which will not change this file once it has been edited by hand."
_FACTORY = {
    "pfc": (),
    "pause": "both",
    "ets": FACTORY_ETS,
    "dscp": {},
    "notifies": tuple(PRIORITIES),
    "reacts": tuple(PRIORITIES),
    "cnp_dscp": 48,
}
_NEGOTIATED = ("pfc", "pause", "ets")


def script_path(top: str) -> str:
    return f"/etc/dropless-{top}.sh"


def unit_name(top: str) -> str:
    return f"dropless-{top}.service"


def unit_path(top: str) -> str:
    return f"/etc/systemd/system/{unit_name(top)}"


def unit(top: str) -> str:
    """Runs after the network manager has made its interfaces, and again if the driver is reloaded."""
    device = "sys-subsystem-net-devices-{}.device".format(top.replace("-", r"\x2d"))
    return f"""{HEADER}
[Unit]
Description=Storage network settings for {top}
BindsTo={device}
Wants=network-online.target
After={device} network-online.target sys-kernel-config.mount openibd.service
Before=nvmf-autoconnect.service iscsid.service remote-fs-pre.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh {script_path(top)}

[Install]
WantedBy=multi-user.target {device}
"""


def script(host: Host, top: str, vlans: Collection[int], cidrs: Collection[str]) -> str:
    """Restores an interface as it is in `host`, with those of its VLANs and addresses that are named."""
    lines = [HEADER, "set -e", *_link_lines(host, top, vlans, cidrs)]
    for port in host.physical(top):
        lines += () if host.lldpad else _dcb_lines(port, host.nics[port])
        lines += _ecn_lines(port, host.nics[port])
    return "".join(f"{line}\n" for line in (*lines, *_rdma_lines(host, top)))


def restored_addresses(files: BootFiles) -> set[str]:
    return set(re.findall(r"^ip address replace (\S+) ", files.script or "", re.MULTILINE))


def save_edits(name: str, files: BootFiles, script: str, unit: str) -> list[Edit]:
    edits = []
    for path, old, new in ((script_path(name), files.script, script), (unit_path(name), files.unit, unit)):
        if old != new:
            edits.append(Edit(do=(write_file(path, new),), undo=(write_file(path, old),)))
    if not files.enabled:
        service = unit_name(name)
        edits.append(Edit(do=(f"systemctl enable {service}",), undo=(f"systemctl disable {service}",)))
    return edits


def edited_by_hand(name: str) -> str:
    return (
        f"{script_path(name)} or {unit_path(name)} was edited by hand or no longer fits this "
        "host. Move what you need to a file of your own, delete both, and plan again."
    )


def is_ours(host: Host, top: str, files: BootFiles) -> bool:
    """An empty file counts as ours, since a write that was cut short leaves one."""
    if files.unit not in (None, "", unit(top)):
        return False
    try:
        # Replaying checks the commands, and validating checks their values.
        Host.model_validate(_after_script(host.twin(), files.script or "").model_dump())
    except (ValueError, LookupError):
        return False
    return True


def after_reboot(host: Host, saved: Saved, top: str) -> dict[str, Settings]:
    """For an interface and its members. Whatever other software may restore is unknown."""
    files = saved.files.get(top, BootFiles())
    restored = files.script if files.enabled and files.unit else None
    booted = _powered_on(host, top, blind=restored is None and (files.foreign or bool(saved.site_hooks)))
    if restored:
        _after_script(booted, restored)
        return {name: port_settings(booted, name) for name in host.family(top)}
    # The network manager decides these, and its configuration is not read.
    unknown = ["mtu", *["tagged_vlans"] * bool(host.vlans(top))]
    if any(link.egress for link in host.vlans(top).values()):
        unknown.append("rdma_priority")
    return {name: port_settings(booted, name).replace(**dict.fromkeys(unknown)) for name in host.family(top)}


def write_file(path: str, text: str | None) -> str:
    return f"rm -f {path}" if text is None else f"printf %s {shlex.quote(text)} > {path}"


def _after_script(host: Host, text: str) -> Host:
    header, *lines = text.splitlines() or [HEADER]
    if header != HEADER:
        raise ValueError("Not a script of ours.")
    for line in lines:
        replay(host, line)
    return host


def _powered_on(host: Host, top: str, *, blind: bool) -> Host:
    """A copy in which an interface has its factory values, or unknown ones if `blind`."""
    booted = host.twin()
    for port in host.physical(top):
        nic = booted.nics[port]
        hidden = blind or host.lldpad or nic.driver not in (MLX4, MLX5)
        for field, value in _FACTORY.items():
            if known(getattr(nic, field)) is not None and not (nic.willing is True and field in _NEGOTIATED):
                setattr(nic, field, None if hidden else value)
        # The DCBX mode at power-on is in the card's flash. With dcb alone, nothing else makes it willing.
        if nic.willing is False or (nic.willing is True and nic.tool == "mlnx_qos"):
            nic.willing = None
    for rdma in booted.rdma_of(top):
        rdma.tos, rdma.forced_tos = None if blind or rdma.tos is None else 0, None
        if len(rdma.transports) != 1 and (blind or rdma.transport != "roce_v2"):
            rdma.transport = None
    return booted


def _link_lines(host: Host, top: str, vlans: Collection[int], cidrs: Collection[str]) -> Iterator[str]:
    yield commands.mtu(top, host.links[top].mtu)
    owned = {
        name: link for name, link in host.vlans(top).items() if link.vlan in vlans and not link.management
    }
    addresses = [
        commands.add_address(name, cidr)
        for name in (top, *sorted(owned))
        for cidr in host.links[name].cidrs
        if cidr in cidrs and not host.links[name].management
    ]
    if (owned or addresses) and host.links[top].up:
        yield f"ip link set dev {top} up"
    for name, link in sorted(owned.items()):
        yield f"[ -e /sys/class/net/{name} ] || {commands.add_vlan(top, name, link.vlan or 0)}"
        yield commands.mtu(name, link.mtu)
        if link.egress:
            yield commands.egress_map(name, link.egress)
    yield from addresses


def _dcb_lines(port: str, nic: Nic) -> Iterator[str]:
    willing, dscp, ets = known(nic.willing), known(nic.dscp), known(nic.ets)
    pfc, pause = known(nic.pfc), known(nic.pause)
    if willing is not None and (line := commands.dcbx(port, nic, willing=willing)):
        yield line
    if dscp is not None:
        # Starting from 802.1p clears any entries that something else made earlier in the boot.
        yield commands.trust_pcp(port, nic)
        yield from commands.whole_dscp_map(port, nic, dscp) if dscp else ()
    if willing:
        return
    if ets and ets.can_be_written:
        yield commands.ets(port, nic, ets)
    flow_control = [] if pfc is None else [commands.pfc(port, nic, pfc)]
    if pause:
        # Older ethtool fails when there is nothing to change. Pause, once on, clears PFC.
        flow_control.insert(0 if pfc else 1, f"{commands.pause(port, pause)} || true")
    yield from flow_control


def _ecn_lines(port: str, nic: Nic) -> Iterator[str]:
    notifies, reacts, cnp_dscp = known(nic.notifies), known(nic.reacts), known(nic.cnp_dscp)
    if notifies is not None and reacts is not None:
        yield commands.ecn(port, "np", 0, on=bool(notifies))
        yield from (commands.ecn(port, "rp", each, on=each in reacts) for each in PRIORITIES)
    if cnp_dscp is not None:
        yield commands.cnp_dscp(port, cnp_dscp)


def _rdma_lines(host: Host, top: str) -> Iterator[str]:
    for rdma in host.rdma_of(top):
        defaults = [commands.tos(rdma, rdma.tos)] if rdma.tos else []
        if rdma.transport and len(rdma.transports) != 1:
            defaults.insert(0, commands.roce_mode(rdma, rdma.transport))
        if defaults:
            yield from (commands.LOAD_RDMA_CM, f"mkdir -p {rdma.folder}", *defaults)
        if rdma.forced_tos is not None:
            yield commands.forced_tos(rdma, rdma.forced_tos)
