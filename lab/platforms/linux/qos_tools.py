"""mlnx_qos and dcb: two front ends to the same kernel settings."""

import json
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from lab.faults import Rejected
from lab.platforms.linux.kernel import Nic

_BUFFER_BYTES = 262016
_MLNX_OPTIONS = ("-i", "--dcbx", "--pfc", "--dscp2prio", "--trust", "--tsa", "--tcbw", "--prio_tc")
_DCB_SETTINGS = {"pfc": ("prio-pfc",), "ets": ("willing", "prio-tc", "tc-tsa", "tc-bw")}


def mlnx_options(args: list[str]) -> dict[str, str]:
    words = [arg for arg in args if arg != "-a"]
    options = dict(zip(words[::2], words[1::2], strict=False))
    for option in words[::2]:
        if option not in _MLNX_OPTIONS or option not in options:
            raise Rejected(f"mlnx_qos: error: no such option: {option}\n", 2)
    if "-i" not in options:
        raise Rejected("Interface name is required\n")
    return options


def mlnx_qos_set(nic: Nic, options: dict[str, str]) -> None:
    """In the tool's own order. What came before a failure stays."""
    if mode := options.get("--dcbx"):
        if mode not in ("os", "fw"):
            raise Rejected("Invalid dcbx mode command. Refer to the help.\n")
        nic.host_dcbx = mode == "os"
    if "--pfc" in options:
        flags = _numbers(options["--pfc"], "pfc", "PFC", 1)
        nic.set_pfc(frozenset(priority for priority, flag in enumerate(flags) if flag))
    if "--dscp2prio" in options:
        if "--trust" in options:
            raise Rejected("trust and dscp2prio commands cannot be used at the same time.\n")
        _dscp2prio(nic, options["--dscp2prio"])
    if "--trust" in options:
        _trust(nic, options["--trust"])
    if options.keys() & {"--tsa", "--tcbw", "--prio_tc"}:
        _mlnx_ets(nic, options)


def _eight(text: str, name: str) -> list[str]:
    items = text.split(",")
    if len(items) != 8:
        raise Rejected(f"{name} list must have 8 items\n")
    return items


def _numbers(text: str, name: str, description: str, largest: int) -> list[int]:
    for item in _eight(text, name):
        if not item.isdecimal() or int(item) > largest:
            raise Rejected(f"Bad value for {description}: {item} is not in the range 0..{largest}\n")
    return [int(item) for item in text.split(",")]


def _dscp2prio(nic: Nic, text: str) -> None:
    match text.split(","):
        case ["set" | "del" as action, dscp, priority] if _within(dscp, 63) and _within(priority, 7):
            try:
                (nic.add_app if action == "set" else nic.delete_app)(int(dscp), int(priority))
            except OSError:
                raise Rejected("dscp2prio command failed\n") from None
        case _:
            raise Rejected("Invalid dscp2prio command. Refer to the help.\n")


def _within(text: str, largest: int) -> bool:
    return text.isdecimal() and int(text) <= largest


def _trust(nic: Nic, trust: str) -> None:
    if trust == "pcp":
        _flush(nic)
    elif trust != "dscp":
        raise Rejected("Invalid trust state command. Refer to the help.\n")
    elif nic.card.mlx4:
        raise Rejected("Priority trust state is not supported on your system\n")
    elif not nic.app:
        for dscp in range(64):
            nic.add_app(dscp, dscp >> 3)


def _flush(nic: Nic) -> None:
    for entry in list(nic.app.items()):
        nic.delete_app(*entry)


def _mlnx_ets(nic: Nic, options: dict[str, str]) -> None:
    tsa = _eight(options["--tsa"], "tsa") if "--tsa" in options else nic.tsa
    if bad := set(tsa) - {"strict", "ets", "vendor"}:
        raise Rejected(f"('Bad TSA value: ', '{min(bad)}')\n")
    bandwidth, prio_tc = nic.bandwidth, nic.prio_tc
    if "--tcbw" in options:
        bandwidth = _numbers(options["--tcbw"], "tcbw", "ETS BW", 100)
        if any(share and algorithm != "ets" for algorithm, share in zip(tsa, bandwidth, strict=True)):
            raise Rejected("ETS BW for a strict/vendor TC must be 0\n")
    if "--prio_tc" in options:
        prio_tc = _numbers(options["--prio_tc"], "prio_tc", "UP => TC mapping", 7)
    try:
        nic.set_ets(prio_tc, tsa, bandwidth)
    except OSError:
        raise Rejected("Netlink error: Bad value. see dmesg.\n") from None


def mlnx_qos_show(nic: Nic, *, every_class: bool) -> Iterator[str]:
    if nic.card.mlx4:
        yield "Buffers commands are not supported on your system"
    yield f"DCBX mode: {'OS' if nic.host_dcbx else 'Firmware'} controlled"
    yield f"Priority trust state: {'dscp' if nic.app else 'pcp'}"
    if nic.app:
        yield "dscp2prio mapping:"
    for priority in range(8):
        values = [f"{dscp:02}," for dscp in sorted(nic.app, reverse=True) if nic.app[dscp] == priority]
        for start in range(0, len(values), 8):
            yield f"\tprio:{priority} dscp:{''.join(values[start : start + 8])}"
    if not nic.card.mlx4:
        sizes = "130944,130944" if nic.pfc else f"{_BUFFER_BYTES},0"
        yield f"Receive buffer size (bytes): {sizes},0,0,0,0,0,0,max_buffer_size={_BUFFER_BYTES}"
    flags = "".join(f"{int(priority in nic.pfc)}   " for priority in range(8))
    yield f"Cable len: {0 if nic.card.mlx4 else 7}"
    yield "PFC configuration:"
    yield "\tpriority    0   1   2   3   4   5   6   7"
    yield f"\tenabled     {flags}"
    if not nic.card.mlx4:
        yield f"\tbuffer      {flags}"
    for tc in range(8):
        if every_class or tc in nic.prio_tc:
            share = f", bw: {nic.bandwidth[tc]}%" if nic.tsa[tc] == "ets" else ""
            yield f"tc: {tc} ratelimit: unlimited, tsa: {nic.tsa[tc]}{share}"
            yield from (f"\t priority:  {priority}" for priority in range(8) if nic.prio_tc[priority] == tc)


def dcb_show(nic: Nic, subject: str, *, ofed: bool) -> str:
    shown: dict[str, dict[str, Any]] = {
        "pfc": {
            "pfc_cap": 8,
            "macsec_bypass": False,
            "delay": 7,
            "prio_pfc": [priority in nic.pfc for priority in range(8)],
        },
        "ets": {
            "willing": False,
            "ets_cap": 8,
            "cbs": False,
            "tc_bw": _shown_bandwidth(nic, ofed=ofed),
            "pg_bw": [0] * 8,
            "tc_tsa": nic.tsa,
            "prio_tc": nic.prio_tc,
            "reco_tc_bw": [0] * 8,
            "reco_tc_tsa": ["strict"] * 8,
            "reco_prio_tc": [0] * 8,
        },
        "app": {"dscp_prio": [[*entry, " "] for entry in sorted(nic.app.items())]} if nic.app else {},
        "dcbx": dict.fromkeys(["host"] * nic.host_dcbx + ["cee", "ieee"], True),
    }
    return json.dumps(shown[subject], separators=(",", ":")) + "\n"


def _shown_bandwidth(nic: Nic, *, ofed: bool) -> list[int]:
    """NVIDIA's driver reports 100 for each class that has no share."""
    pairs = zip(nic.tsa, nic.bandwidth, strict=True)
    return [100 if ofed and algorithm != "ets" else share for algorithm, share in pairs]


def dcb_set(nic: Nic, subject: str, verb: str, args: list[str], *, ofed: bool) -> None:
    """Raises OSError where the kernel refuses."""
    match subject, verb, args:
        case "dcbx", "set", []:
            # The tool prints its usage and exits 0, so it cannot hand DCBX back to the firmware.
            pass
        case "dcbx", "set", flags:
            if "host" not in flags or set(flags) - {"host", "cee", "ieee", "static"}:
                raise Rejected("Attribute write: Invalid argument\n")
            nic.host_dcbx = True
        case "pfc", "set", _:
            current = ["on" if priority in nic.pfc else "off" for priority in range(8)]
            flags = _mapped(current, _groups(subject, args), "prio-pfc", lambda flag: flag in ("on", "off"))
            nic.set_pfc(frozenset(priority for priority, flag in enumerate(flags) if flag == "on"))
        case "ets", "set", _:
            _dcb_ets(nic, _groups(subject, args), ofed=ofed)
        case "app", "flush", [] | ["dscp-prio"]:
            _flush(nic)
        case "app", "add" | "del" | "replace", ["dscp-prio", *mappings]:
            _dcb_app(nic, verb, mappings)
        case _:
            raise Rejected(f'What is "{args[0] if args else verb}"?\n')


def _groups(subject: str, args: list[str]) -> dict[str, list[str]]:
    starts = [index for index, arg in enumerate(args) if ":" not in arg and arg not in ("on", "off")]
    groups = {args[start]: args[start + 1 : end] for start, end in pairwise([*starts, len(args)])}
    if unknown := groups.keys() - set(_DCB_SETTINGS[subject]):
        raise Rejected(f'What is "{min(unknown)}"?\n')
    return groups


def _mapped(
    current: list[Any], groups: dict[str, list[str]], name: str, valid: Callable[[str], bool]
) -> list[str]:
    values = [str(value) for value in current]
    for mapping in groups.get(name, ()):
        key, _, value = mapping.partition(":")
        if not (key == "all" or _within(key, 7)) or not valid(value):
            raise Rejected(f"Invalid {name} mapping {mapping}\n")
        values = [value if key in ("all", str(index)) else old for index, old in enumerate(values)]
    return values


def _dcb_ets(nic: Nic, groups: dict[str, list[str]], *, ofed: bool) -> None:
    prio_tc = _mapped(nic.prio_tc, groups, "prio-tc", lambda value: _within(value, 7))
    tsa = _mapped(nic.tsa, groups, "tc-tsa", lambda value: value in ("strict", "ets", "vendor"))
    shares = _mapped(_shown_bandwidth(nic, ofed=ofed), groups, "tc-bw", lambda value: _within(value, 100))
    total = sum(map(int, shares))
    if total != 100 and (total or "ets" in tsa):
        raise Rejected(f"Bandwidth percentages in tc-bw sum to {total}%, expected 100%\n")
    nic.set_ets([*map(int, prio_tc)], tsa, [*map(int, shares)])


def _dcb_app(nic: Nic, verb: str, mappings: list[str]) -> None:
    entries = []
    for mapping in mappings:
        dscp, _, priority = mapping.partition(":")
        if not (_within(dscp, 63) and _within(priority, 7)):
            raise Rejected(f"Invalid mapping {mapping}\n")
        entries.append((int(dscp), int(priority)))
    replaced = any(nic.app.get(dscp, priority) != priority for dscp, priority in entries)
    for entry in entries:
        (nic.delete_app if verb == "del" else nic.add_app)(*entry)
    if verb == "replace" and replaced:
        # The tool goes on to delete the old entry, which the driver has already dropped.
        raise Rejected("Attribute write: No such file or directory\nCould not remove replaced APP entries\n")
