"""An indented configuration that can be edited, and prints what it does not understand untouched."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_BANNER = re.compile(r"banner \S+ (\^C|\S)(.*)")


@dataclass(eq=False)
class Node:
    """A line and the lines under it. The root has no line.

    A `prefix` is whole words: "mtu" finds "mtu 9216", and "vlan 1" does not find "vlan 10".
    """

    line: str = ""
    children: list["Node"] = field(default_factory=list)
    # The line as it was read, and the blank lines and comments above it.
    raw: str | None = None
    above: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str) -> "Node":
        root = Node()
        open_blocks = [(-1, root)]
        above: list[str] = []
        lines = iter(text.splitlines())
        for raw in lines:
            if not raw.strip() or raw.lstrip().startswith("!"):
                above.append(raw)
                continue
            depth = len(raw) - len(raw.lstrip())
            while open_blocks[-1][0] >= depth:
                open_blocks.pop()
            node = Node(" ".join(raw.split()), raw=raw, above=above)
            if banner := _BANNER.fullmatch(node.line):
                node.line = node.raw = "\n".join([raw, *_banner_body(banner, lines)])
            open_blocks[-1][1].children.append(node)
            open_blocks.append((depth, node))
            above = []
        root.above = above
        return root

    def render(self, indent: str = "  ") -> str:
        """Everything below the root. `indent` is for lines added since it was read."""
        return "\n".join([*(text for child in self.children for text in child.lines(indent)), *self.above])

    def lines(self, indent: str = "  ", margin: str = "") -> Iterator[str]:
        yield from self.above
        yield margin + self.line if self.raw is None else self.raw
        for child in self.children:
            yield from child.lines(indent, margin + indent)

    def paths(self) -> Iterator[str]:
        """Each line after its parents, as "interface Ethernet1/1 > mtu 9216". Sort them to compare trees."""
        for child in self.children:
            yield child.line
            yield from (f"{child.line} > {path}" for path in child.paths())

    def outline(self) -> tuple[object, ...]:
        """Equal for two blocks exactly when their lines and nesting are."""
        return self.line, *[child.outline() if child.children else child.line for child in self.children]

    def copy(self) -> "Node":
        return Node(self.line, [child.copy() for child in self.children], self.raw, list(self.above))

    def starts(self, prefix: str) -> bool:
        return self.line == prefix or self.line.startswith(f"{prefix} ")

    def child(self, line: str) -> "Node | None":
        for child in self.children:
            if child.line == line:
                return child
        return None

    def find(self, prefix: str) -> list["Node"]:
        longer = f"{prefix} "
        return [each for each in self.children if prefix in each.line and f"{each.line} ".startswith(longer)]

    def value(self, prefix: str) -> str | None:
        """What follows `prefix` on the last line that has it."""
        found = self.find(prefix)
        return found[-1].line[len(prefix) :].strip() if found else None

    def ensure(self, line: str, order: Sequence[str] = ()) -> "Node":
        """The child with this line, added if need be where `order`, a list of prefixes, puts it."""
        if existing := self.child(line):
            return existing
        node = Node(line)
        rank = _rank(node, order)
        ranks = [_rank(child, order) for child in self.children]
        place = len(ranks)
        if rank is not None:
            earlier = [at + 1 for at, other in enumerate(ranks) if other is not None and other <= rank]
            later = [at for at, other in enumerate(ranks) if other is not None and other > rank]
            place = earlier[-1] if earlier else later[0] if later else place
        self.children.insert(place, node)
        return node

    def put(self, prefix: str, value: object = "", order: Sequence[str] = ()) -> "Node":
        """Make "prefix value" the only line with that prefix, in the place of the first such."""
        line = f"{prefix} {value}".strip()
        first, *others = self.find(prefix) or [self.ensure(line, order)]
        self.discard(*others)
        if first.line != line:
            first.line, first.raw = line, None
        return first

    def remove(self, prefix: str) -> None:
        self.discard(*self.find(prefix))

    def discard(self, *nodes: "Node | None") -> None:
        self.children = [child for child in self.children if child not in nodes]


def _rank(node: Node, order: Sequence[str]) -> int | None:
    """The place in `order` of the longest prefix that fits."""
    fitting = [prefix for prefix in order if prefix in node.line and node.starts(prefix)]
    return order.index(max(fitting, key=len)) if fitting else None


def _banner_body(banner: re.Match[str], lines: Iterator[str]) -> Iterator[str]:
    delimiter, rest = banner.groups()
    if delimiter not in rest:
        for line in lines:
            yield line
            if delimiter in line:
                return
