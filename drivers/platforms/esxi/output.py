"""esxcli's layouts, and the two esxcfg listings. A parser raises ValueError on any other shape."""

import re
from ipaddress import IPv4Interface

from drivers.platforms.esxi.model import PortGroup, Switch, Vmk

Row = dict[str, str]

_RULE = re.compile(r"-+(?: +-+)*")
_NICS = r"(vm[a-z]+[0-9]+(?:,vm[a-z]+[0-9]+)*)"
# Names may hold spaces and overflow their column, so these are matched on words, from the right.
_SWITCH = re.compile(rf"(.+) [0-9]+ [0-9]+ [0-9]+ ([0-9]+)(?: {_NICS})?")
_GROUP = re.compile(rf"(.+) ([0-9]+) [0-9]+(?: {_NICS})?")
_VMK = re.compile(r"(vmk[0-9]+) (.+) IPv4 (\S+) (\S+) \S+ \S+ ([0-9]+) [0-9]+ (?:true|false) (\w+).*")
_LONGEST_LINE = 400


def table(text: str) -> list[Row]:
    """Cut by the rule's columns, since cells hold spaces or nothing. An empty table has no headings."""
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    if not lines:
        return []
    headings, rule, *rows = lines
    if not _RULE.fullmatch(rule):
        raise ValueError("not a table")
    starts = [dashes.start() for dashes in re.finditer("-+", rule)]
    columns = list(map(slice, starts, [*starts[1:], None]))
    return [{headings[column].strip(): row[column].strip() for column in columns} for row in rows]


def fields(text: str) -> Row:
    """The indented `Label: value` lines, however deep."""
    pairs = (line.partition(":") for line in text.splitlines() if line.startswith(" "))
    found = {label.strip(): value.strip() for label, colon, value in pairs if colon}
    if not found:
        raise ValueError("no fields")
    return found


def blocks(text: str) -> list[Row]:
    """Each block's fields, with its unindented title under the empty label."""
    pieces = (piece for piece in re.split(r"^(?=\S)", text, flags=re.MULTILINE) if piece.strip())
    return [fields(piece) | {"": piece.splitlines()[0].strip()} for piece in pieces]


def truth(word: str) -> bool:
    return {"true": True, "false": False}[word]


def _words(line: str) -> str:
    return " ".join(line[:_LONGEST_LINE].split())


def _match(pattern: re.Pattern[str], line: str) -> tuple[str, ...]:
    if found := pattern.fullmatch(_words(line)):
        return found.groups("")
    raise ValueError(line)


def _nics(listed: str) -> list[str]:
    return listed.split(",") if listed else []


def switches(text: str) -> dict[str, Switch]:
    """The output of `esxcfg-vswitch -l`."""
    found: list[tuple[str, Switch]] = []
    distributed = False
    for line in filter(str.strip, text.splitlines()):
        if line.startswith(("Switch Name", "DVS Name")):
            distributed = line.startswith("DVS")
        elif not line.startswith(" "):
            name, mtu, uplinks = _match(_SWITCH, line)
            found.append((name, Switch(mtu=int(mtu), uplinks=_nics(uplinks), distributed=distributed)))
        elif distributed:
            found[-1][1].clients += re.findall(r"\bvmk[0-9]+$", line.rstrip())
        elif not line.lstrip().startswith("PortGroup Name"):
            name, vlan, uplinks = _match(_GROUP, line)
            found[-1][1].groups[name] = PortGroup(vlan=int(vlan), uplinks=_nics(uplinks))
    if not found:
        raise ValueError("no switch")
    return dict(found)


def vmks(text: str) -> dict[str, Vmk]:
    """The IPv4 rows of `esxcfg-vmknic -l`."""
    found = {}
    for line in text.splitlines():
        if " IPv4 " in line:
            name, group, address, mask, mtu, kind = _match(_VMK, line)
            cidr = None if address in ("N/A", "0.0.0.0") else str(IPv4Interface(f"{address}/{mask}"))
            found[name] = Vmk(group=group, mtu=int(mtu), cidr=cidr, dhcp=kind == "DHCP")
    if not found:
        raise ValueError("no VMkernel adapter")
    return found


def module_options(text: str) -> str:
    """The output of `esxcfg-module -g`."""
    if found := re.fullmatch(r"\S+ enabled = [01] options = '(.*)'", text.strip()):
        return found[1]
    raise ValueError("no options")


def parameter_names(text: str) -> list[str]:
    """A description's later lines may start in any column, so a name is told by the type after it."""
    names = re.findall(
        r"^(\w+) {2,}(?:array of )?(?:u?int|u?long|u?short|bool|string|byte)\b", text, re.MULTILINE
    )
    if not names:
        raise ValueError("no parameters")
    return names


def paused_priorities(status: Row) -> tuple[int, ...]:
    if not truth(status["PFC Enabled"]):
        return ()
    flags = zip(range(8), status["PFC Configuration"].split(), strict=True)
    return tuple(priority for priority, flag in flags if {"0": False, "1": True}[flag])
