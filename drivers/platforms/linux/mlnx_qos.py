"""Reads the output of mlnx_qos, from a host or from a file."""

import re
from collections.abc import Sequence

from drivers.config_text import config_lines
from drivers.errors import UnreadableOutput
from drivers.platforms.linux.model import PLATFORM, PRIORITIES, Ets, Nic
from drivers.platforms.linux.settings import nic_settings
from drivers.redaction import redact
from lossless.state import Port, State
from lossless.values import UNSUPPORTED, Reading

UNNAMED = "unnamed"
MAX_PORTS = 1024
_LONGEST_LINE = 1000

# An output's lines come in this order, so an earlier one after a later one starts the next output.
_PARTS = ("DCBX mode:", "Priority trust state:", "PFC configuration:", "tc: ")
_COMMAND = re.compile(r"mlnx_qos\b.*? (?:-i ?|--interface[ =])['\"]?([\w.:@-]+)")
_DSCP_ROW = re.compile(r"prio:([0-7]) dscp:((?:[0-9]{1,2},)+)")
_CLASS = re.compile(r"tc: ([0-7]) ratelimit: [^,]+, tsa: (strict|vendor|unknown|ets)(?:, bw: ([0-9]+)%)?")
_MEMBER = re.compile(r"(?:priority|up): ([0-7])")


def parse(text: str) -> tuple[Nic, list[str]]:
    """One port's settings, and the parts that could not be read. Raises ValueError if none could."""
    return _port([line.text for line in config_lines(text)])


def inspect(text: str) -> State:
    ports: dict[str, Port] = {}
    problems = []
    unnamed = 0
    for name, lines in _outputs(text):
        try:
            nic, unread = _port(lines)
        except ValueError:
            said = f"it says {_excerpt(lines)}" if lines else "it is empty"
            problems.append(f"`mlnx_qos` gave no settings{f' for {name}' if name else ''}: {said}.")
            continue
        unnamed += not name
        name = name or UNNAMED + f"-{unnamed}" * (unnamed > 1)
        owner = "lldpad" if any("lldpad service is running" in line for line in lines) else None
        # A port shown twice, before and after a change, ends as it was last shown.
        ports[name] = Port(name=name, owner=owner, in_force=nic_settings(nic))
        problems += (f"`mlnx_qos` gave no readable {part} for {name}." for part in unread)
    if not ports:
        raise UnreadableOutput(problems[0] if problems else "The file holds no mlnx_qos output.")
    return State(
        platform=PLATFORM,
        role="host",
        ports=tuple(ports.values()),
        saved_known=False,
        problems=tuple(problems),
    )


def _outputs(text: str) -> list[tuple[str | None, list[str]]]:
    """Each output's lines, with the interface that the command above it names."""
    outputs: list[tuple[str | None, list[str]]] = [(None, [])]
    reached = -1
    # The reader drops lines that start with "#", and a root prompt can be just that.
    for _, whole in config_lines(re.sub(r"#(?=[ \t]*(?:sudo |[\w/]{0,40})mlnx_qos)", "$", text)):
        line = whole[:_LONGEST_LINE]
        part = next((index for index, start in enumerate(_PARTS) if line.startswith(start)), None)
        if command := _COMMAND.search(line):
            outputs.append((command[1], []))
            reached = -1
            continue
        if part is not None:
            if part <= reached and part != len(_PARTS) - 1:
                outputs.append((None, []))
            reached = part
        outputs[-1][1].append(line)
        if len(outputs) > MAX_PORTS:
            raise UnreadableOutput(f"The file holds more than {MAX_PORTS} outputs of mlnx_qos.")
    first_is_title = len(outputs) > 1 and not any(line.startswith(_PARTS) for line in outputs[0][1])
    return outputs[1:] if first_is_title or not outputs[0][1] else outputs


def _excerpt(lines: Sequence[str]) -> str:
    return f'"{redact(" ".join(lines[:3])[:160])}"'


def _port(lines: Sequence[str]) -> tuple[Nic, list[str]]:
    if not any(line.startswith(_PARTS) for line in lines):
        raise ValueError("Not the output of mlnx_qos.")
    modes = {"OS controlled": False, "Firmware controlled": True}
    nic = Nic(
        tool="mlnx_qos",
        willing=modes.get(_after(lines, "DCBX mode:") or ""),
        pfc=_pfc(lines),
        dscp=_dscp(lines),
        ets=_ets(lines),
    )
    parts = {"DCBX mode": nic.willing, "PFC": nic.pfc, "trust or DSCP map": nic.dscp, "ETS table": nic.ets}
    return nic, [part for part, value in parts.items() if value is None]


def _after(lines: Sequence[str], label: str) -> str | None:
    return next((line.removeprefix(label).strip() for line in lines if line.startswith(label)), None)


def _pfc(lines: Sequence[str]) -> tuple[int, ...] | None:
    flags = (_after(lines, "enabled ") or "").split()
    if len(flags) != 8 or not set(flags) <= {"0", "1"}:
        return None
    return tuple(priority for priority in PRIORITIES if flags[priority] == "1")


def _dscp(lines: Sequence[str]) -> Reading[dict[int, int]]:
    trust = _after(lines, "Priority trust state:")
    if trust != "dscp":
        return {} if trust == "pcp" else UNSUPPORTED if trust == "none" else None
    rows = [_DSCP_ROW.fullmatch(line) for line in lines if line.startswith("prio:")]
    found = {int(dscp): int(row[1]) for row in rows if row for dscp in row[2].split(",")[:-1]}
    # Without a later part, the map may have been cut short.
    whole = all(rows) and _after(lines, "PFC configuration:") is not None
    return found if whole and found and max(found) < 64 else None


def _ets(lines: Sequence[str]) -> Ets | None:
    # Without -a, a class that has no priority is not shown.
    algorithms, shares = ["strict"] * 8, [0] * 8
    classes: dict[int, int] = {}
    current = None
    for line in lines:
        if line.startswith("tc: "):
            row = _CLASS.fullmatch(line)
            if not row or (row[2] == "ets") != bool(row[3]) or int((row[3] or "0")[:4]) > 100:
                return None
            current = int(row[1])
            algorithms[current], shares[current] = row[2], int(row[3] or 0)
        elif (member := _MEMBER.fullmatch(line)) and current is not None:
            classes[int(member[1])] = current
    if len(classes) != 8:
        return None
    ordered = [classes[priority] for priority in PRIORITIES]
    return Ets.model_validate({"classes": ordered, "algorithms": algorithms, "shares": shares})
