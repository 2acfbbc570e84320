"""Show commands for interfaces, PFC and queues."""

from collections.abc import Iterator
from typing import Any

from lab.platforms.nxos import names
from lab.platforms.nxos.behaviour import Behaviour
from lab.platforms.nxos.session import NexusSession, commands, table
from lab.platforms.nxos.switch import Switch
from lab.traffic import CounterName

# From a 93180YC-FX2's no-drop queue: size, pause threshold and resume threshold.
_NO_DROP_BUFFER = (348608, 77376, 75712)
_BOX_RULE = f"+{'-' * 61}+"
_INTERFACE_COUNTERS: dict[str, tuple[CounterName, ...]] = {
    "eth_inucast": ("rx_packets",),
    "eth_inpkts": ("rx_packets",),
    "eth_inbytes": ("rx_bytes",),
    "eth_giants": ("oversize",),
    "eth_crc": ("crc_errors",),
    "eth_inerr": ("crc_errors", "oversize"),
    "eth_indiscard": ("rx_drops",),
    "eth_inpause": ("rx_global_pause",),
    "eth_outucast": ("tx_packets",),
    "eth_outpkts": ("tx_packets",),
    "eth_outbytes": ("tx_bytes",),
    "eth_outerr": ("tx_errors",),
    "eth_outdiscard": ("tx_drops",),
    "eth_outpause": ("tx_global_pause",),
    "eth_reset_cntr": ("link_flaps",),
}
_INTERFACE_TEXT = """\
  Port mode is {eth_mode}
  full-duplex, {eth_speed}
  Input flow-control is {eth_in_flowctrl}, output flow-control is {eth_out_flowctrl}
  Last clearing of "show interface" counters never
  {eth_reset_cntr} interface resets
  RX
    {eth_inucast} unicast packets  0 multicast packets  0 broadcast packets
    {eth_inpkts} input packets  {eth_inbytes} bytes
    0 runts  {eth_giants} giants  {eth_crc} CRC  0 no buffer
    {eth_inerr} input error  0 short frame  0 overrun   0 underrun  0 ignored
    0 input with dribble  {eth_indiscard} input discard
    {eth_inpause} Rx pause
  TX
    {eth_outucast} unicast packets  0 multicast packets  0 broadcast packets
    {eth_outpkts} output packets  {eth_outbytes} bytes
    {eth_outerr} output error  0 collision  0 deferred  0 late collision
    0 lost carrier  0 no carrier  0 babble  {eth_outdiscard} output discard
    {eth_outpause} Tx pause
"""


def _physical(session: NexusSession, ports: list[str] | None) -> list[str]:
    config = session.device.config
    chosen = session.existing(ports) if ports else session.device.data_ports
    return [port for name in chosen for port in config.members(name) or [name] if port.startswith("Ethernet")]


def _in_module(rows: dict[str, Any]) -> dict[str, Any]:
    return table("module", [{"module_number": "1", **rows}])


def _interface_row(switch: Switch, name: str, own: Behaviour) -> dict[str, Any]:
    config, up, link = switch.config, switch.is_up(name), own.link
    enabled, mac = link.enabled, names.dotted(switch.mac(name))
    members = config.members(name)
    speed = (sum(map(config.speed_mbps, members)) or own.view.speed_mbps) if name != "mgmt0" else 1000
    row: dict[str, Any] = {"interface": name, "state": "up" if up else "down"}
    if not up:
        row["state_rsn_desc"] = "Link not connected" if enabled else "Administratively down"
    row |= {"admin_state": "up" if enabled else "down", "eth_hw_addr": mac, "eth_bia_addr": mac}
    optional = {
        "desc": config.interface(name).value("description"),
        "eth_bundle": names.short(link.channel or ""),
        "eth_members": ", ".join(map(names.short, members)),
    }
    row |= {key: value for key, value in optional.items() if value}
    row |= {"eth_mtu": str(link.mtu), "eth_bw": speed * 1000, "eth_mode": link.mode}
    if name == "mgmt0":
        return row
    row |= {
        "eth_duplex": "full",
        "eth_speed": f"{speed // 1000} Gb/s" if up else "auto-speed",
        "eth_in_flowctrl": link.pause_receive,
        "eth_out_flowctrl": link.pause_send,
        "eth_clear_counters": "never",
    }
    row |= dict.fromkeys(_INTERFACE_COUNTERS, 0)
    for counters in filter(None, map(switch.counters, members or [name])):
        for key, parts in _INTERFACE_COUNTERS.items():
            row[key] += sum(map(counters, parts))
    return row


def _interface_text(row: dict[str, Any]) -> str:
    reason = f" ({row['state_rsn_desc']})" if "state_rsn_desc" in row else ""
    return (
        f"{row['interface']} is {row['state']}{reason}\n"
        f"admin state is {row['admin_state']}, Dedicated Interface\n"
        f"  Hardware: Ethernet, address: {row['eth_hw_addr']} (bia {row['eth_bia_addr']})\n"
        + (f"  Description: {row['desc']}\n" if "desc" in row else "")
        + f"  MTU {row['eth_mtu']} bytes, BW {row['eth_bw']} Kbit, DLY 10 usec\n"
        + (_INTERFACE_TEXT.format_map(row) if "eth_crc" in row else "")
    )


@commands.read("exec", "show interface [<ports>]")
def show_interface(session: NexusSession, ports: list[str] | None) -> str:
    chosen = session.existing(ports) if ports else session.device.config.interfaces()
    listed = (name for name in chosen if name.startswith(("mgmt", "Ethernet", "port-channel")))
    rows = [_interface_row(session.device, *each) for each in session.device.behaviours(listed).items()]
    return session.either(table("interface", rows), lambda: "\n".join(map(_interface_text, rows)))


def _pfc_row(switch: Switch, port: str, own: Behaviour, detail: bool) -> dict[str, Any]:
    counters = switch.counters(port)
    bitmap = sum(1 << cos for cos in own.view.pfc) if switch.runs_pfc(port, own) else 0
    row: dict[str, Any] = {
        "if_name_str": port,
        "admin": own.pfc_mode.split()[0].title(),
        "oper": "On" if bitmap else "Off",
        **({"vl_bmap": f"({bitmap:x})"} if bitmap else {}),
        "rx-stats": counters("rx_pfc"),
        "tx-stats": counters("tx_pfc"),
    }
    for cos in range(8) if detail else ():
        row |= {f"rx_ppp_cos_{cos}": counters("rx_pfc", cos), f"tx_ppp_cos_{cos}": counters("tx_pfc", cos)}
    return row


def _pfc_summary(rows: list[dict[str, Any]]) -> Iterator[str]:
    yield from ("=" * 60, "Port               Mode Oper(VL bmap)  RxPPP      TxPPP", "=" * 60, "")
    for row in rows:
        state = f"{row['admin']:<4} {row['oper']:<4}{row.get('vl_bmap', ''):<10}"
        yield f"{row['if_name_str']:<18} {state} {row['rx-stats']:<10} {row['tx-stats']}"


def _pfc_detail(rows: list[dict[str, Any]]) -> Iterator[str]:
    rule = f"    {'-' * 117}"
    for row in rows:
        yield f"{row['if_name_str']}\n    Admin Mode: {row['admin']}\n    Oper Mode: {row['oper']}"
        yield f"    VL bitmap: {row.get('vl_bmap', '')}"
        yield f"    Total Rx PFC Frames: {row['rx-stats']}"
        yield f"    Total Tx PFC Frames: {row['tx-stats']}\n{rule}"
        yield "        |" + "".join(f"  Priority{cos}  |" for cos in range(8))
        for way in ("Rx", "Tx"):
            cells = "".join(f"|{row[f'{way.lower()}_ppp_cos_{cos}']:<13}" for cos in range(8))
            yield f"{rule}\n    {way}  {cells.rstrip()}"
        yield ""


@commands.read("exec", "show interface [<ports>] priority-flow-control [detail]")
def show_pfc(session: NexusSession, ports: list[str] | None, detail: bool) -> str:
    chosen = session.device.behaviours(_physical(session, ports))
    rows = [_pfc_row(session.device, port, own, detail) for port, own in chosen.items()]
    text = _pfc_detail if detail else _pfc_summary
    return session.either(_in_module(table("pfc_interface", rows)), lambda: "\n".join(text(rows)))


class _Queues:
    """One port's queues, in both of the forms that `show queuing` has."""

    def __init__(self, switch: Switch, port: str, own: Behaviour) -> None:
        self.port, self.counters, self.view = port, switch.counters(port), switch.view(port)
        self.behaviour, self.priorities = own, own.priorities
        self.groups = range(switch.config.chip.queues)
        self.no_drop = {group: cos for group, cos in own.no_drop.items() if cos in self.view.pfc}

    def count(self, name: CounterName, group: int) -> int:
        return self.counters(name, self.priorities[group]) if group in self.priorities else 0

    def egress(self, group: int) -> list[tuple[str, str, int]]:
        drops, marks = self.count("tx_drops", group), self.count("ecn_marks", group)
        marking = marks or self.priorities.get(group) in self.view.ecn
        return [
            ("Tx", "Pkts", self.count("tx_packets", group)),
            ("Tx", "Byts", self.count("tx_bytes", group)),
            ("WRED/AFD & Tail Drop", "Pkts", drops),
            ("WRED/AFD & Tail Drop", "Byts", drops * 1024),
            *([("ECN", "Pkts", marks), ("ECN", "Byts", marks * 1024)] if marking else []),
            ("Q Depth", "Byts", 0),
            ("WD & Tail Drop", "Pkts", drops),
        ]

    def pauses(self) -> list[dict[str, Any]]:
        groups = {cos: group for group, cos in self.no_drop.items()}
        return [
            {
                "cos": cos,
                "pfc-qosgrp": groups.get(cos, 0),
                "tx-pause-state": "Inactive",
                "tx-pause-count": self.counters("tx_pfc", cos),
                "rx-pause-state": "Inactive",
                "rx-pause-count": self.counters("rx_pfc", cos),
            }
            for cos in range(8)
        ]

    def rows(self) -> list[dict[str, Any]]:
        keys = ("eq-stat-type", "eq-stat-units", "eq-uc-stat-value", "eq-mc-stat-value")
        groups = [
            {"eq-qosgrp": str(group)}
            | table(
                "qosgrp_egress_stats_entry",
                [dict(zip(keys, (*e, 0), strict=True)) for e in self.egress(group)],
            )
            for group in self.groups
        ]
        dropped = {
            "ip-stat-type": "Ingress Overflow Drop",
            "ip-stat-units": "Pkts",
            "ip-stat-value": self.counters("rx_drops"),
        }
        ingress = {"tx-ppp": self.counters("tx_pfc"), "rx-ppp": self.counters("rx_pfc")}
        ingress |= table("ingress_stats_entry", [dropped]) | table("pfc_stats", self.pauses())
        return [
            {"dir": "Egress", "if_name_str": self.port, **table("qosgrp_egress_stats", groups)},
            {"dir": "Ingress", "if_name_str": self.port, **ingress},
        ]

    def lines(self, slice_drops: int) -> Iterator[str]:
        yield f"\nEgress Queuing for {self.port} [System]\n{'-' * 78}"
        for group in self.groups:
            yield f"{_BOX_RULE}\n|{' ' * 30}QOS GROUP {group}{' ' * 20}|\n{_BOX_RULE}"
            yield f"|{' ' * 27}|  Unicast       |Multicast       |\n{_BOX_RULE}"
            yield from (f"|{f'{kind} {unit}':>26} |{n:>16}|{0:>16}|" for kind, unit, n in self.egress(group))
        yield f"{_BOX_RULE}\n\nIngress Queuing for {self.port}\n{'-' * 53}\nQoS-Group#                 Pause"
        yield f"           Buff Size       Pause Th      Resume Th\n{'-' * 53}"
        for group in reversed(self.groups):
            yield "{:>7}{:>15}{:>13}{:>13}".format(
                group, *(_NO_DROP_BUFFER if group in self.no_drop else "---")
            )
        yield f"\nPer Port Ingress Statistics\n{'-' * 56}"
        yield f"     Hi Priority Drop Pkts{0:>28}\n    Low Priority Drop Pkts{0:>28}"
        yield f"Ingress Overflow Drop Pkts{self.counters('rx_drops'):>28}\n{'-' * 56}"
        yield f"Per Slice Ingress Statistics\n{'-' * 56}\nIngress Overflow Drop Pkts{slice_drops:>28}"
        yield f"\nPFC Statistics\n{'-' * 78}"
        yield f"TxPPP:{self.counters('tx_pfc'):>21},   RxPPP:{self.counters('rx_pfc'):>21}\n{'-' * 78}"
        yield "PFC_COS QOS_Group   TxPause             TxCount   RxPause             RxCount"
        yield from ("{:>7}{:>10}{:>10}{:>20}{:>10}{:>20}".format(*row.values()) for row in self.pauses())
        yield "-" * 78


def _queues_of(session: NexusSession, ports: list[str] | None) -> list[_Queues]:
    chosen = session.device.behaviours(_physical(session, ports))
    return [_Queues(session.device, port, own) for port, own in chosen.items()]


@commands.read("exec", "show queuing [interface] [<ports>]")
def show_queuing(session: NexusSession, _: bool, ports: list[str] | None) -> str:
    switch = session.device
    queues = _queues_of(session, ports)

    def text() -> str:
        slice_drops = sum(switch.counters(port)("rx_drops") for port in switch.data_ports)
        return "\n".join(
            ["\nslot  1\n=======", *(line for port in queues for line in port.lines(slice_drops))]
        )

    rows: list[dict[str, Any]] = []
    # Most ports have counted nothing, and differ only in name.
    idle: dict[object, list[dict[str, Any]]] = {}
    for each in queues:
        if each.counters:
            rows += each.rows()
            continue
        if (kind := (id(each.behaviour), each.view.pfc)) not in idle:
            idle[kind] = each.rows()
        rows += (row | {"if_name_str": each.port} for row in idle[kind])
    return session.either(_in_module(table("queuing_interface", rows)), text)


@commands.read("exec", "show queuing pfc-queue [interface <ports>] [detail]")
def show_watchdog(session: NexusSession, ports: list[str] | None, detail: bool) -> str:
    rows, lines = [], []
    for queues in _queues_of(session, ports):
        if not queues.no_drop:
            continue
        title = f"{queues.port} Interface PFC watchdog: [{'Enabled' if queues.view.watchdog else 'Disabled'}]"
        lines.append(title)
        groups = []
        for group, cos in queues.no_drop.items() if detail else ():
            heading = f"QOS GROUP {group} [Active] PFC [YES] PFC-COS [{cos}]"
            events = queues.count("watchdog_events", group)
            entries: list[dict[str, Any]] = [
                {"q-stat-type": "Shutdown", "q-shutdown": events},
                {"q-stat-type": "Restored", "q-restored": events},
            ]
            groups.append({"eq-qosgrp": heading} | table("qosgrp_stats_entry", entries))
            lines += [
                f"| {heading} |",
                f"|{'Shutdown':>33}|{events:>18}|",
                f"|{'Restored':>33}|{events:>18}|",
            ]
        rows.append({"if_name_str": title} | table("qosgrp_stats", groups))
    return session.either(_in_module(table("queuing_interface", rows)), lambda: "\n".join(lines))


@commands.read("exec", "show hardware internal buffer info pkt-stats")
def show_buffers(session: NexusSession) -> str:
    """The lab models no buffer occupancy, so it answers as a switch does that has no figure."""
    row = {"instance": 0, "max_cell_usage_drop_pg": "N/A", "max_cell_usage_no_drop_pg": "N/A"}
    return session.either(
        _in_module(table("instance", [row])), lambda: "INSTANCE: 0\nMax Cell usage    N/A    N/A"
    )
