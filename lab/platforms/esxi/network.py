"""esxcli's network namespace, and the esxcfg listings of the same objects."""

from ipaddress import IPv4Interface

from lab.platforms.esxi.config import MANAGEMENT_NIC, PortGroup, Vmk, VSwitch
from lab.platforms.esxi.esxcli import Commands, Failure, block, found, number_in, table
from lab.platforms.esxi.system import System
from lab.traffic import CounterName

COMMANDS = Commands()
_STANDARD = "network vswitch standard"


def _index(system: System, nic: str) -> int:
    return found({name: index for index, name in enumerate(system.all_nics)}, nic, "NIC")


def _standard(system: System, name: str) -> VSwitch:
    switches = {name: each for name, each in system.config.switches.items() if not each.distributed}
    return found(switches, name, "virtual switch")


@COMMANDS.add("network nic list")
def _nics(system: System) -> str:
    def row(index: int, nic: str) -> tuple[object, ...]:
        onboard = nic == MANAGEMENT_NIC
        up = onboard or system.device.link_up(nic)
        return (
            nic,
            "0000:18:00.0" if onboard else f"0000:3b:00.{index - 1}",
            "igbn" if onboard else "nmlx5_core",
            "Up",
            "Up" if up else "Down",
            (1000 if onboard else 25_000) * up,
            "Full" if up else "Half",
            system.device.mac(nic),
            system.config.mtu_of(nic),
            "Intel(R) I350 Gigabit Network Connection"
            if onboard
            else "Mellanox Technologies MT27800 Family [ConnectX-5]",
        )

    headings = "Name|PCI Device|Driver|Admin Status|Link Status|Speed|Duplex|MAC Address|MTU|Description"
    return table(headings, (row(*each) for each in enumerate(system.all_nics)))


@COMMANDS.add("network nic get", "-n")
def _nic(system: System, nic: str) -> str:
    driver = ("nmlx5_core", "16.35.3006", "4.23.6.2") if _index(system, nic) else ("igbn", "1.63", "1.4.11.7")
    details = zip(("Driver", "Firmware Version", "Version"), driver, strict=True)
    receive, send = system.config.pause[nic]
    return block(
        {
            "Driver Info": "".join(f"\n         {label}: {value}" for label, value in details),
            "Name": nic,
            "Pause Autonegotiate": False,
            "Pause RX": receive,
            "Pause TX": send,
        }
    )


@COMMANDS.add("network nic stats get", "-n")
def _statistics(system: System, nic: str) -> str:
    counters = system.device.counters(nic) if _index(system, nic) else None
    names: dict[str, CounterName] = {
        "Packets received": "rx_packets",
        "Packets sent": "tx_packets",
        "Bytes received": "rx_bytes",
        "Bytes sent": "tx_bytes",
        "Receive packets dropped": "rx_drops",
        "Transmit packets dropped": "tx_drops",
        "Total receive errors": "crc_errors",
        "Receive CRC errors": "crc_errors",
    }
    fields = {label: counters(name) if counters else 0 for label, name in names.items()}
    return block(fields | {"Total transmit errors": 0}, f"NIC statistics for {nic}")


@COMMANDS.add("network nic dcb status get", "-n")
def _dcb(system: System, nic: str) -> str:
    if not _index(system, nic):
        raise Failure(f"DCB not supported for NIC {nic}")
    pfc = system.pfc(nic)
    return block(
        {
            "Nic Name": nic,
            "Mode": "CEE Mode" if nic in system.cee else "IEEE Mode",
            "PFC Enabled": bool(pfc),
            "PFC Configuration": " ".join(str(int(priority in pfc)) for priority in range(8)),
        }
    )


@COMMANDS.add("network nic pauseParams list")
def _pause(system: System) -> str:
    return table(
        "NIC|Pause Params Supported|Pause RX|Pause TX|Auto Negotiation|Auto Negotiation Resolution Avail"
        "|RX Auto Negotiation Resolution|TX Auto Negotiation Resolution",
        ((nic, True, *pause, False, False, False, False) for nic, pause in system.config.pause.items()),
    )


@COMMANDS.add("network nic pauseParams set", "-n -r -t")
def _set_pause(system: System, nic: str, receive: str, send: str) -> None:
    _index(system, nic)
    truth = {"true": True, "false": False}
    system.config.pause[nic] = (found(truth, receive, "boolean"), found(truth, send, "boolean"))
    system.device.disturb([nic], flap=True)


@COMMANDS.add(f"{_STANDARD} add", "-v")
def _add_switch(system: System, name: str) -> None:
    if name in system.config.switches:
        raise Failure(f"A portset with this name already exists: {name}")
    system.config.switches[name] = VSwitch()


@COMMANDS.add(f"{_STANDARD} remove", "-v")
def _remove_switch(system: System, name: str) -> None:
    _standard(system, name)
    if any(group.switch == name for group in system.config.groups.values()):
        raise Failure(f"Unable to remove {name}: it is in use")
    del system.config.switches[name]


@COMMANDS.add(f"{_STANDARD} set", "-v -m")
def _set_switch(system: System, name: str, mtu: str) -> None:
    switch = _standard(system, name)
    switch.mtu = number_in(mtu, 1280, 9000)
    system.device.disturb(switch.uplinks, flap=True)


@COMMANDS.add(f"{_STANDARD} uplink add", "-v -u")
def _add_uplink(system: System, name: str, nic: str) -> None:
    _index(system, nic)
    if system.config.switch_of(nic):
        raise Failure(f"Uplink already exists: {nic}")
    _standard(system, name).uplinks.append(nic)


@COMMANDS.add(f"{_STANDARD} uplink remove", "-v -u")
def _remove_uplink(system: System, name: str, nic: str) -> None:
    switch = _standard(system, name)
    switch.uplinks.remove(found({each: each for each in switch.uplinks}, nic, "uplink"))
    switch.active = [each for each in switch.active if each != nic]


def _among(switch: VSwitch, nics: str) -> list[str]:
    return [found({each: each for each in switch.uplinks}, nic, "uplink") for nic in nics.split(",")]


@COMMANDS.add(f"{_STANDARD} policy failover set", "-v -a")
def _set_active(system: System, name: str, nics: str) -> None:
    switch = _standard(system, name)
    switch.active = _among(switch, nics)


@COMMANDS.add(f"{_STANDARD} portgroup add", "-v -p")
def _add_group(system: System, switch: str, name: str) -> None:
    _standard(system, switch)
    if name in system.config.groups:
        raise Failure(f"A portgroup with the name {name} already exists")
    system.config.groups[name] = PortGroup(switch)


@COMMANDS.add(f"{_STANDARD} portgroup remove", "-v -p")
def _remove_group(system: System, switch: str, name: str) -> None:
    found(
        {key: each for key, each in system.config.groups.items() if each.switch == switch}, name, "portgroup"
    )
    if any(vmk.group == name for vmk in system.config.vmks.values()):
        raise Failure(f"Unable to delete portgroup {name}: 1 active ports")
    del system.config.groups[name]


@COMMANDS.add(f"{_STANDARD} portgroup set", "-p -v")
def _set_group(system: System, name: str, vlan: str) -> None:
    found(system.config.groups, name, "portgroup").vlan = number_in(vlan, 0, 4095)


@COMMANDS.add(f"{_STANDARD} portgroup policy failover set", "-p", "-a", "-u")
def _pin_group(system: System, name: str, nics: str | None, inherit: str | None) -> None:
    group = found(system.config.groups, name, "portgroup")
    group.active = None if inherit else _among(_standard(system, group.switch), nics or "")


def _fitting(system: System, group: str, mtu: str) -> int:
    config = system.config
    return number_in(mtu, 1280, config.switches[found(config.groups, group, "portgroup").switch].mtu)


@COMMANDS.add("network ip interface add", "-i -p", "-m")
def _add_vmk(system: System, name: str, group: str, mtu: str | None) -> None:
    if name in system.config.vmks or any(vmk.group == group for vmk in system.config.vmks.values()):
        raise Failure(f"A vmkernel nic for the connection point already exists: {group}")
    system.config.vmks[name] = Vmk(group, _fitting(system, group, mtu or "1500"))


@COMMANDS.add("network ip interface remove", "-i")
def _remove_vmk(system: System, name: str) -> None:
    found(system.config.vmks, name, "VMkernel NIC")
    if any(name in adapter.bound for adapter in system.config.iser.values()):
        raise Failure(f"{name} is in use by an iSCSI adapter")
    del system.config.vmks[name]


@COMMANDS.add("network ip interface set", "-i -m")
def _set_vmk(system: System, name: str, mtu: str) -> None:
    vmk = found(system.config.vmks, name, "VMkernel NIC")
    vmk.mtu = _fitting(system, vmk.group, mtu)
    system.device.disturb(system.config.uplinks_of(vmk.group))


@COMMANDS.add("network ip interface ipv4 set", "-i -t", "-I -N")
def _set_address(system: System, name: str, kind: str, address: str | None, mask: str | None) -> None:
    vmk = found(system.config.vmks, name, "VMkernel NIC")
    static = found({"static": True, "dhcp": False, "none": False}, kind, "address type")
    try:
        vmk.address = IPv4Interface(f"{address}/{mask}") if static else None
    except ValueError:
        raise Failure(f"Invalid address or netmask: {address} {mask}") from None
    vmk.dhcp = kind == "dhcp"


def list_switches(system: System) -> str:
    config, lines = system.config, []
    for name, switch in config.switches.items():
        title = "DVS Name" if switch.distributed else "Switch Name"
        groups = {label: group for label, group in config.groups.items() if group.switch == name}
        vmks = [vmk for vmk, each in config.vmks.items() if each.group in groups]
        lines += [
            f"{title:<17}Num Ports   Used Ports  Configured Ports  MTU     Uplinks",
            f"{name:<16} 6690        {len(vmks) + 3:<12}128               {switch.mtu:<8}{','.join(switch.uplinks)}",
            "",
        ]
        if switch.distributed:
            lines.append("  DVPort ID                               In Use      Client")
            lines += (f"  {port:<40}1           {each}" for port, each in enumerate([*switch.uplinks, *vmks]))
        else:
            lines.append("  PortGroup Name                            VLAN ID  Used Ports  Uplinks")
            for label, group in groups.items():
                used = sum(vmk.group == label for vmk in config.vmks.values())
                lines.append(f"  {label:<41} {group.vlan:<9}{used:<12}{','.join(config.uplinks_of(label))}")
        lines.append("")
    return "\n".join(lines) + "\n"


def list_vmks(system: System) -> str:
    widths = (10, 39, 9, 39, 15, 15, 17, 7, 9, 7, 19, 0)
    headings = (
        "Interface|Port Group/DVPort/Opaque Network|IP Family|IP Address|Netmask|Broadcast|MAC Address"
        "|MTU|TSO MSS|Enabled|Type|NetStack"
    )
    rows: list[list[object]] = [[*headings.split("|")]]
    for name, vmk in system.config.vmks.items():
        own = IPv4Interface(f"{system.device.host}/8") if name == "vmk0" else vmk.address
        address = (own.ip, own.netmask, own.network.broadcast_address) if own else ("N/A",) * 3
        kind = "DHCP" if vmk.dhcp else "STATIC" if own else "NONE"
        mac = system.device.mac(name)
        rows.append(
            [name, vmk.group, "IPv4", *address, mac, vmk.mtu, 65535, "true", kind, "defaultTcpipStack"]
        )
    return "".join(" ".join(map(str.ljust, map(str, row), widths)) + "\n" for row in rows)
