"""Reads a host with one script."""

import re
from collections.abc import Mapping

from drivers.access import Channel
from drivers.errors import UnreadableOutput
from drivers.lldpd import parse_neighbours
from drivers.platforms.linux import boot, cards, health, initiator, login_boot
from drivers.platforms.linux.interfaces import (
    Interface,
    addresses_of,
    and_beneath,
    holding,
    parse_interfaces,
)
from drivers.platforms.linux.model import PLATFORM, RDMA_CM, BootFiles, Host, Saved
from drivers.platforms.linux.settings import port_settings
from drivers.replies import whole_number
from drivers.sections import NOT_INSTALLED, Sections
from lossless.state import Adapter, Port, State
from lossless.values import UNSUPPORTED

ADDRESSES = "ip -j -d address show"
DEFAULT_ROUTE = "ip -j route show default"
NEIGHBOURS = "lldpcli -f json0 show neighbors"

# The cma_roce_* tools are not used: even to read, they mount configfs and make a directory in it.
SCRIPT = f"""\
run uname -n
run uname -r
run cat /etc/os-release
run {ADDRESSES}
run {DEFAULT_ROUTE}
section connection echo "SSH_CONNECTION=$SSH_CONNECTION"
section connection-before-sudo grep -asz ^SSH_CONNECTION= "/proc/$PPID/environ"
run {cards.RDMA_LINKS}
run {NEIGHBOURS}
run pidof lldpad
for path in /sys/class/net/*/device; do
  [ -e "$path" ] || continue
  [ -e "$path/physfn" ] && continue
  path=${{path%/device}}
  port=${{path##*/}}
  run ethtool -i "$port"
  run ethtool -a "$port"
  run mlnx_qos -i "$port" -a && continue
  run dcb -j pfc show dev "$port" || continue
  for subject in ets app dcbx; do run dcb -j "$subject" show dev "$port"; done
done
section sysfs grep -Hs . /sys/class/dmi/id/product_name /sys/class/dmi/id/product_serial \\
  /sys/class/net/*/speed /sys/class/net/*/device/vendor /sys/class/net/*/device/device \\
  /sys/class/net/*/ecn/roce_[nr]p/enable/* /sys/class/net/*/ecn/roce_np/cnp_dscp \\
  /sys/class/infiniband/*/node_type /sys/class/infiniband/*/tc/*/traffic_class \\
  /sys/class/infiniband/*/ports/*/link_layer /sys/class/infiniband/*/ports/*/gid_attrs/types/[0-3] \\
  {RDMA_CM}/*/ports/*/default_roce_* /sys/class/iscsi_session/*/state \\
  /sys/class/nvme/*/transport /sys/class/nvme/*/subsysnqn /sys/class/nvme/*/state /sys/class/nvme/*/cntrltype
{initiator.SCRIPT}
[ -d /sys/class/iscsi_session ] && run {health.MULTIPATH}
for path in {boot.script_path("*")}; do [ -e "$path" ] && run cat "$path"; done
for path in {boot.unit_path("*")}; do
  [ -e "$path" ] && run cat "$path" && run systemctl is-enabled "${{path##*/}}"
done
section systemd [ -d /run/systemd/system ]
section hooks grep -rlsE '^[^#]*(mlnx_qos|dcb (pfc|ets|app|dcbx) |roce_(tos|mode)|/traffic_class|pfctx)' \\
  /etc/rc.local /etc/rc.d /etc/network /etc/networkd-dispatcher /etc/NetworkManager/dispatcher.d \\
  /etc/systemd/system /etc/udev/rules.d /etc/modprobe.d /etc/cron.d /etc/infiniband /usr/local/sbin"""

_LOCAL_ADDRESS = re.compile(r"SSH_CONNECTION=\S+ \S+ ([0-9a-f.:]+)")
_OS_NAME = re.compile(r"""^PRETTY_NAME=["']?([^"'\n]+)""", re.MULTILINE)


def read(channel: Channel) -> State:
    return state_in(Sections(channel, SCRIPT, title="Read the host", patience=2))


def state_in(sections: Sections) -> State:
    sysfs = sections.files("sysfs")
    interfaces = sections.parse_json(ADDRESSES, parse_interfaces)
    if interfaces is None:
        # A state without ports would read as a host whose cards were taken out.
        raise UnreadableOutput(sections.problems[0])
    physical = [name for name in interfaces if f"ethtool -i {name}" in sections.found]
    adapters = {name: cards.read_adapter(sections, sysfs, name) for name in physical}
    host = _host(sections, sysfs, interfaces, adapters)
    saved = _saved(sections, host)
    storage, own = initiator.read(sections, sysfs, host, saved)
    ports = _ports(sections, sysfs, interfaces, adapters, host, saved)
    system = _OS_NAME.search(sections["cat /etc/os-release"].text)
    release = sections.parse("uname -r", str.strip)
    restored = any(files.enabled for files in saved.files.values())
    foreign = any(files.foreign for files in saved.files.values())
    return State(
        platform=PLATFORM,
        role="host",
        hostname=sections.parse("uname -n", str.strip),
        model=sysfs.get("/sys/class/dmi/id/product_name") or None,
        version=f"{system[1]}, kernel {release}" if system and release else release,
        serial=sysfs.get("/sys/class/dmi/id/product_serial") or None,
        adapters=_distinct(adapters, host),
        ports=tuple(ports),
        saved_known=not foreign and (restored or not saved.site_hooks),
        storage_health=health.storage_health(sections, sysfs),
        storage=storage,
        problems=tuple(sections.problems),
        native={
            "host": host.model_dump(mode="json"),
            "initiator": own.model_dump(mode="json"),
            "saved": saved.model_dump(mode="json"),
        },
    )


def _host(
    sections: Sections,
    sysfs: Mapping[str, str],
    interfaces: Mapping[str, Interface],
    adapters: Mapping[str, Adapter | None],
) -> Host:
    nics = {
        name: cards.read_nic(sections, sysfs, name, adapter.driver if adapter else None)
        for name, adapter in adapters.items()
        if interfaces[name].link_type == "ether"
    }
    bonds = (name for name, each in interfaces.items() if each.kind == "bond" and each.link_type == "ether")
    ports = {*nics, *bonds}
    management = and_beneath(interfaces, _managed_through(sections, interfaces))
    # Nothing else is kept, so that containers coming and going do not count as changes.
    links = {
        name: each.link.model_copy(update={"management": name in management})
        for name, each in sorted(interfaces.items())
        if name in ports or each.link.parent in ports
    }
    lldpad = sections["pidof lldpad"].status == 0 or any(
        "lldpad service is running" in sections[f"mlnx_qos -i {name} -a"].text for name in nics
    )
    return Host(nics=nics, links=links, rdma=cards.read_rdma(sections, sysfs), lldpad=lldpad)


def _managed_through(sections: Sections, interfaces: Mapping[str, Interface]) -> list[str]:
    """The interface with this connection's address or, failing that, those with a default route."""
    local = _LOCAL_ADDRESS.search(sections["connection"].text + sections["connection-before-sudo"].text)
    if local and (names := holding(interfaces, local[1])):
        return names
    devices = sections.parse_json(
        DEFAULT_ROUTE,
        lambda routes: [str(hop.get("dev")) for route in routes for hop in route.get("nexthops", [route])],
    )
    return devices or []


def _tops(host: Host) -> list[str]:
    return [name for name, link in host.links.items() if not link.parent and not link.bond]


def _boot_files(sections: Sections, name: str) -> BootFiles | None:
    script, unit = (sections.found.get(f"cat {path(name)}") for path in (boot.script_path, boot.unit_path))
    if not script and not unit:
        return None
    return BootFiles(
        script=script.text if script else None,
        unit=unit.text if unit else None,
        enabled=sections[f"systemctl is-enabled {boot.unit_name(name)}"].text.strip() == "enabled",
    )


def _saved(sections: Sections, host: Host) -> Saved:
    found, logins = {}, {}
    for top in _tops(host):
        if files := _boot_files(sections, top):
            found[top] = files if boot.is_ours(host, top, files) else BootFiles(foreign=True)
    for name in sorted(set(login_boot.NAME.findall("\n".join(sections.found)))):
        if files := _boot_files(sections, name):
            logins[name] = files if login_boot.is_ours(files) else BootFiles(foreign=True)
    hooks = sorted(line for line in sections["hooks"].text.splitlines() if line.startswith("/"))
    return Saved(files=found, logins=logins, site_hooks=hooks, systemd=sections["systemd"].status == 0)


def _ports(
    sections: Sections,
    sysfs: Mapping[str, str],
    interfaces: Mapping[str, Interface],
    adapters: Mapping[str, Adapter | None],
    host: Host,
    saved: Saved,
) -> list[Port]:
    # A host without lldpd is common, and its cables can be seen from the switch.
    has_lldpd = sections[NEIGHBOURS].status != NOT_INSTALLED
    neighbours = (sections.parse_json(NEIGHBOURS, parse_neighbours) if has_lldpd else None) or {}
    booted = {name: each for top in _tops(host) for name, each in boot.after_reboot(host, saved, top).items()}
    ports = []
    for name, interface in interfaces.items():
        if name not in booted and not (name in adapters and interface.link_type == "infiniband"):
            continue
        adapter = adapters.get(name)
        port = Port(
            name=name,
            kind="infiniband",
            aliases=interface.aliases,
            description=interface.description,
            mac=interface.mac,
            enabled=interface.link.up,
            link_up=interface.carrier,
            speed_mbps=whole_number(sysfs.get(f"/sys/class/net/{name}/speed")),
            adapter=adapter.name if adapter else None,
            addresses=addresses_of(interfaces, name),
            neighbours=tuple(neighbours.get(name, ())),
        )
        if name in booted:
            in_force = port_settings(host, name)
            port = _as_ethernet(port, host).replace(
                in_force=in_force, saved=None if booted[name] == in_force else booted[name]
            )
        ports.append(port)
    return ports


def _as_ethernet(port: Port, host: Host) -> Port:
    link, top = host.links[port.name], host.top(port.name)
    # A port with VLANs or RDMA may carry storage as well.
    only_management = link.management and not (link.bond or host.vlans(top) or host.rdma_of(top))
    has_dcb = any(host.nics[each].pfc != UNSUPPORTED for each in host.physical(port.name))
    return port.replace(
        kind="lag" if port.name not in host.nics else "management" if only_management else "physical",
        members=tuple(host.members(port.name)),
        carries_management=link.management,
        owner="lldpad" if host.lldpad and has_dcb else None,
    )


def _distinct(adapters: Mapping[str, Adapter | None], host: Host) -> tuple[Adapter, ...]:
    """Each card once, with the transports of its Ethernet ports."""
    found: dict[str, Adapter] = {}
    for port, adapter in adapters.items():
        if adapter:
            card = found.setdefault(adapter.name, adapter)
            if port in host.nics and host.rdma is not None and card.transports in (None, ("none",)):
                devices = host.rdma_of(port)
                found[card.name] = card.replace(
                    transports=devices[0].transports or None if devices else ("none",)
                )
    return tuple(found.values())
