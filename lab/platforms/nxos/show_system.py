"""Show commands for identity, configuration, VLANs, port-channels and neighbours."""

from datetime import UTC, datetime, timedelta
from typing import Any

from lab import ranges
from lab.configtree import Node
from lab.platforms.nxos import names
from lab.platforms.nxos.config import ALLOWED, NEXUS_3100, PORT_ORDER, WATCHDOG, Config, last_word
from lab.platforms.nxos.session import NexusSession, commands, table
from lab.platforms.nxos.switch import Switch

_QOS_BLOCKS = [
    f"{what}-map type {kind}" for what in ("class", "policy") for kind in ("qos", "queuing", "network-qos")
]
_QOS_PORT_LINES = ("service-policy", "priority-flow-control")
_LLDP_HEADING = """Capability codes:
  (R) Router, (B) Bridge, (T) Telephone, (C) DOCSIS Cable Device
  (W) WLAN Access Point, (P) Repeater, (S) Station, (O) Other
Device ID            Local Intf      Hold-time  Capability  Port ID  """


def _model(switch: Switch) -> tuple[str, str]:
    """The chassis and its product number."""
    if switch.config.chip is NEXUS_3100:
        return "Nexus 3132 Chassis", "N3K-C3132Q-40GE"
    model = "C93180YC-FX3" if switch.config.chip.queues == 8 else "C9396PX"
    return f"Nexus9000 {model} Chassis", f"N9K-{model}"


def _serial(switch: Switch) -> str:
    return "LAB" + switch.mac().replace(":", "")[4:].upper()


def _uptime(switch: Switch) -> tuple[int, int, int, int]:
    minutes, seconds = divmod(int(switch.uptime_seconds()), 60)
    return minutes // 1440, minutes // 60 % 24, minutes % 60, seconds


@commands.read("exec", "show version")
def show_version(session: NexusSession) -> str:
    switch, version = session.device, session.device.config.version
    older = switch.config.chip is NEXUS_3100
    days, hours, minutes, seconds = _uptime(switch)
    data = {
        "header_str": session.greeting.lstrip(),
        "kickstart_ver_str": version,
        "sys_ver_str" if older else "nxos_ver_str": version,
        "chassis_id": _model(switch)[0],
        "proc_board_id": _serial(switch),
        "host_name": switch.hostname,
        "kern_uptm_days": days,
        "kern_uptm_hrs": hours,
        "kern_uptm_mins": minutes,
        "kern_uptm_secs": seconds,
        "manufacturer": "Cisco Systems, Inc.",
    }
    software = f"kickstart: version {version}\n  system:    version" if older else "NXOS: version"
    return session.either(
        data,
        lambda: (
            f"{data['header_str']}\nSoftware\n  {software} {version}\n\n"
            f"Hardware\n  cisco {data['chassis_id']}\n"
            f"  Processor Board ID {data['proc_board_id']}\n  Device name: {switch.hostname}\n\n"
            f"Kernel uptime is {days} day(s), {hours} hour(s), {minutes} minute(s), {seconds} second(s)"
        ),
    )


@commands.read("exec", "show inventory")
def show_inventory(session: NexusSession) -> str:
    (chassis, product), serial = _model(session.device), _serial(session.device)
    row = {"name": '"Chassis"', "desc": chassis, "productid": product, "vendorid": "V01", "serialnum": serial}
    rows = [row, row | {"name": "Module 1"}]
    return session.either(
        table("inv", rows),
        lambda: f'NAME: "Chassis",  DESCR: "{chassis}"\nPID: {product:<20},  VID: V01 ,  SN: {serial}',
    )


@commands.read("exec", "show system uptime")
def show_uptime(session: NexusSession) -> str:
    uptime = _uptime(session.device)
    start = (datetime.now(UTC) - timedelta(seconds=session.device.uptime_seconds())).ctime()
    data: dict[str, Any] = {"sys_st_time": start}
    for stem in ("sys_up", "kn_up"):
        data |= {f"{stem}_{unit}": n for unit, n in zip(("days", "hrs", "mins", "secs"), uptime, strict=True)}
    spelt = "{} days, {} hours, {} minutes, {} seconds".format(*uptime)
    return session.either(
        data,
        lambda: (
            f"System start time:{' ' * 10}{start}\n"
            f"System uptime:{' ' * 14}{spelt}\nKernel uptime:{' ' * 14}{spelt}"
        ),
    )


@commands.read("exec", "show {hostname|switchname}")
def show_hostname(session: NexusSession, _: str) -> str:
    return session.either({"hostname": session.device.hostname}, lambda: session.device.hostname)


def _default_policies(config: Config) -> list[Node]:
    chip = config.chip
    network = [Node(f"class type network-qos {name}", [Node("mtu 1500")]) for name in chip.network_classes]
    queuing = []
    for name, group in chip.egress_classes.items():
        share = f"bandwidth{'' if chip is NEXUS_3100 else ' remaining'} percent {0 if group else 100}"
        queuing.append(
            Node(
                f"class type queuing {name}",
                [Node("priority level 1" if group == chip.queues - 1 else share)],
            )
        )
    return [
        Node(f"policy-map type network-qos {chip.default_network_policy}", network),
        Node(f"policy-map type queuing {chip.default_queuing_policy}", queuing),
    ]


def _with_defaults(config: Config) -> Node:
    tree = config.tree.copy()
    for policy in tree.find("policy-map type network-qos"):
        for entry in policy.find("class"):
            entry.put("mtu", entry.value("mtu") or 1500, ("mtu", "pause"))
    tree.children[2:2] = [policy for policy in _default_policies(config) if not tree.child(policy.line)]
    for port in tree.find("interface"):
        name = last_word(port)
        if not name.startswith(("Ethernet", "port-channel")):
            continue
        defaults = {
            "priority-flow-control mode": "auto",
            "flowcontrol receive": "off",
            "flowcontrol send": "off",
        }
        if not config.is_routed(name):
            port.ensure("switchport", PORT_ORDER)
            defaults |= {"switchport mode": "access", "switchport access vlan": "1", ALLOWED: "1-4094"}
            defaults["switchport trunk native vlan"] = "1"
        for prefix, value in (defaults | {"mtu": "1500"}).items():
            if not port.find(prefix):
                port.put(prefix, value, PORT_ORDER)
        port.ensure("no shutdown" if config.is_enabled(name) else "shutdown", PORT_ORDER)
    return tree


def _only_qos(tree: Node) -> list[Node]:
    kept = []
    for node in tree.children:
        if any(map(node.starts, (*_QOS_BLOCKS, "system qos", WATCHDOG))):
            kept.append(node)
        elif node.starts("interface"):
            lines = [line for line in node.children if any(map(line.starts, _QOS_PORT_LINES))]
            kept += [Node(node.line, lines, above=[""])] if lines else []
    return kept


@commands.read("exec", "show {running-config|startup-config} [ipqos] [interface <ports>] [all]")
def show_config(session: NexusSession, which: str, qos: bool, ports: list[str] | None, every: bool) -> str:
    config = session.device.config if which == "running-config" else session.device.startup
    tree = _with_defaults(config) if every else config.tree
    if qos or ports:
        wanted = {f"interface {name}" for name in session.existing(ports or [])}
        blocks = _only_qos(tree) if qos else [node for node in tree.children if node.line in wanted]
        tree = Node(children=[*tree.find("version"), *blocks])
    command = (
        f"show {which}{' ipqos' * qos}{' interface ' + ', '.join(ports) if ports else ''}{' all' * every}"
    )
    return f"\n!Command: {command}\n!Time: {session.device.stamp().ctime()}\n{tree.render()}\n"


@commands.read("exec", "show policy-map system type network-qos")
def show_network_policy(session: NexusSession) -> str:
    config = session.device.config
    policy = config.attached("network-qos") or _default_policies(config)[0]
    lines = ["", "  Type network-qos policy-maps", f"  {'=' * 28}", f"  {policy.line}"]
    for entry in policy.find("class"):
        lines += [
            f"    {entry.line}",
            f"      match qos-group {config.group_of('network-qos', last_word(entry))}",
        ]
        lines += [f"      {line.line}" for line in entry.find("pause")]
        lines.append(f"      mtu {entry.value('mtu') or 1500}")
    return "\n".join(lines)


@commands.read("exec", "show vlan brief")
def show_vlans(session: NexusSession) -> str:
    config = session.device.config
    carried = {name: config.carried_vlans(name) for name in config.interfaces()}
    named = {
        number: node.value("name") for node, ids in config.vlan_blocks() for number in ids if node.children
    }
    shut = config.shut_vlans()
    rows: list[dict[str, Any]] = []
    for number in sorted(config.vlans()):
        ports = ",".join(
            name for name, (native, tagged) in carried.items() if number == native or number in tagged
        )
        rows.append(
            {
                "vlanshowbr-vlanid": number,
                "vlanshowbr-vlanid-utf": number,
                "vlanshowbr-vlanname": named.get(number)
                or ("default" if number == 1 else f"VLAN{number:04}"),
                "vlanshowbr-vlanstate": "active",
                "vlanshowbr-shutstate": "shutdown" if number in shut else "noshutdown",
            }
            | ({"vlanshowplist-ifidx": ports} if ports else {})
        )
    heading = f"\nVLAN Name{' ' * 29}Status    Ports\n---- {'-' * 32} --------- {'-' * 31}\n"
    return session.either(
        table("vlanbriefxbrief", rows),
        lambda: (
            heading
            + "\n".join(
                f"{row['vlanshowbr-vlanid']:<4} {row['vlanshowbr-vlanname']:<32} active    "
                + names.short(row.get("vlanshowplist-ifidx", "")).replace(",", ", ")
                for row in rows
            )
        ),
    )


@commands.read("exec", "show port-channel summary")
def show_channels(session: NexusSession) -> str:
    switch, config = session.device, session.device.config
    rule = "-" * 80
    lines = ["Flags:  D - Down        P - Up in port-channel (members)", rule]
    lines += ["Group Port-       Type     Protocol  Member Ports", "      Channel", rule]
    for name in config.interfaces():
        if name.startswith("port-channel"):
            members = config.members(name)
            lacp = any(
                "mode" in (config.interface(member).value("channel-group") or "") for member in members
            )
            state = ("R" if config.is_routed(name) else "S") + ("U" if switch.is_up(name) else "D")
            flags = f"{names.short(name)}({state})"
            listed = "".join(
                f"{names.short(m)}({'P' if switch.is_up(m) else 'D'})".ljust(13) for m in members
            )
            group = name.removeprefix("port-channel")
            lines.append(
                f"{group:<6}{flags:<12}Eth      {'LACP' if lacp else 'NONE':<10}{listed.rstrip() or '--'}"
            )
    return "\n".join(lines)


@commands.read("exec", "show vpc [brief]")
def show_vpc(session: NexusSession, _: bool) -> str:
    session.need_feature("vpc")
    switch, config = session.device, session.device.config
    links: list[dict[str, Any]] = []
    vpcs: list[dict[str, Any]] = []
    role = "none-established"
    for name, port in config.interfaces().items():
        if (number := port.value("vpc")) is None:
            continue
        up, (native, tagged) = switch.is_up(name), config.carried_vlans(name)
        vlans = ranges.compress(tagged | ({native} if native else set())) if up else "-"
        if number != "peer-link":
            vpcs.append(
                {
                    "vpc-id": int(number),
                    "vpc-ifindex": names.short(name),
                    "vpc-port-state": int(up),
                    "up-vlan-bitset": vlans,
                }
            )
            continue
        links.append(
            {
                "peer-link-id": 1,
                "peerlink-ifindex": names.short(name),
                "peer-link-port-state": int(up),
                "peer-up-vlan-bitset": vlans,
            }
        )
        for peer in filter(None, map(switch.neighbour, config.members(name))):
            role = "primary" if switch.mac() < peer.chassis_mac else "secondary"
    formed = role != "none-established"
    data = {
        "vpc-domain-id": config.tree.value("vpc domain") or "Not configured",
        "vpc-peer-status": "peer-ok" if formed else "peer-link-down",
        "vpc-role": role,
        "num-of-vpcs": str(len(vpcs)),
    }
    fields = {
        "vPC domain id": data["vpc-domain-id"],
        "Peer status": "peer adjacency formed ok" if formed else "peer link is down",
        "vPC role": role.replace("-", " "),
        "Number of vPCs configured": len(vpcs),
    }
    lines = [f"{label:<34}: {value}" for label, value in fields.items()]
    for title, rows in (("vPC Peer-link status", links), ("vPC status", vpcs)):
        lines += ["", title, "-" * 69, "id   Port   Status Active vlans", f"--   ----   ------ {'-' * 50}"]
        lines += [
            f"{n:<5}{port:<7}{'up' if up else 'down':<7}{ids}" for n, port, up, ids in map(dict.values, rows)
        ]
    return session.either(data | table("peerlink", links) | table("vpc", vpcs), lambda: "\n".join(lines))


@commands.read("exec", "show lldp neighbors [interface <ports>] [detail]")
def show_neighbours(session: NexusSession, ports: list[str] | None, detail: bool) -> str:
    session.need_feature("lldp")
    switch = session.device
    rows: list[dict[str, Any]] = []
    lines = [_LLDP_HEADING]
    asked = session.existing(ports or list(switch.data_ports))
    for name, heard in ((port, each) for port in asked for each in switch.neighbours(port)):
        is_switch, local = heard.role == "switch", names.short(name)
        capability = "BR" if is_switch else "S"
        # Hosts give their port's address as its ID, and its name as the description.
        port_id = heard.port if is_switch else names.dotted(heard.port_mac)
        row = {
            "chassis_type": "Locally Assigned",
            "chassis_id": heard.system_name,
            "l_port_id": local,
            "system_capability": capability,
            "enabled_capability": capability,
            "port_type": "Interface Name" if is_switch else "Mac Address",
            "port_id": port_id,
            "mgmt_addr_type": "IPV4",
            "mgmt_addr": heard.management_address,
        }
        if not detail:
            rows.append(row | {"hold_time": 120})
            lines.append(f"{heard.system_name:<20} {local:<15} {120:<10} {capability:<11} {port_id}")
            continue
        chassis = names.dotted(heard.chassis_mac)
        rows.append(
            row
            | {"chassis_type": "Mac Address", "chassis_id": chassis, "port_desc": heard.port, "ttl": 120}
            | {"sys_name": heard.system_name, "sys_desc": heard.system_description}
        )
        lines.append(
            f"\nChassis id: {chassis}\nPort id: {port_id}\nLocal Port id: {local}\n"
            f"Port Description: {heard.port}\n"
            f"System Name: {heard.system_name}\nSystem Description: {heard.system_description}\n"
            f"Time remaining: 120 seconds\nSystem Capabilities: {', '.join(capability)}\n"
            f"Enabled Capabilities: {', '.join(capability)}\nManagement Address: {heard.management_address}\n"
            "Vlan ID: not advertised\n"
        )
    data = {
        "neigh_hdr": "neigh_hdr",
        **table("nbor_detail" if detail else "nbor", rows),
        "neigh_count": len(rows),
    }
    return session.either(data, lambda: "\n".join([*lines, f"Total entries displayed: {len(rows)}"]))
