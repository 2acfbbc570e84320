"""SNMP as text, so that it can be recorded and replayed like any other conversation.

A command is `get` or `walk` and the names of objects. Its reply has a line for each value, such as
`ifName.3 = "xg3"`, `ifType.3 = 6` or `ifPhysAddress.3 = 0x02005e100003`, and then `end`.
"""

import re
from collections import defaultdict

Oid = tuple[int, ...]
# By the object's name, then by the row's index.
Columns = defaultdict[str, dict[Oid, int | bytes]]

END = "end"
_LINE = re.compile(r'(\w+)\.([0-9.]+) = (?:(-?[0-9]+)|0x([0-9a-f]*)|"(.*)")')


def line(name: str, index: Oid, value: int | bytes) -> str:
    if isinstance(value, int):
        shown = str(value)
    else:
        shown = f'"{value.decode()}"' if re.fullmatch(rb"[ -~]*", value) else f"0x{value.hex()}"
    return f"{name}.{'.'.join(map(str, index))} = {shown}"


def parse(reply: str) -> Columns:
    """Raises ValueError unless the reply is whole."""
    *lines, last = reply.split("\n")
    if last != END:
        raise ValueError("cut short")
    columns: Columns = defaultdict(dict)
    for each in lines:
        if not (match := _LINE.fullmatch(each)):
            raise ValueError("not a value")
        name, index, number, octets, text = match.groups()
        value = int(number) if number else text.encode() if octets is None else bytes.fromhex(octets)
        columns[name][tuple(map(int, index.split(".")))] = value
    return columns
