"""The part of NVUE's object model that the lab knows: `nv set`, `nv unset` and their output."""

import json
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import product

from lab import ranges
from lab.faults import Rejected
from lab.shell_switch import Tree

# A word in angle brackets is a name or a list of numbers. After "=" comes a value: its range or choices.
_PATHS = """
system hostname =
bridge domain <name> vlan <1-4094>
bridge domain <name> untagged =1-4094|none
interface <ports> type =swp|eth|bond|svi|loopback|peerlink
interface <ports> description =
interface <ports> vlan =1-4094
interface <ports> ip address <name>
interface <ports> ip vrf =
interface <ports> link mtu =552-9216
interface <ports> bond member <ports>
interface <ports> bond mlag id =1-65535
interface <ports> bridge domain <name> access =1-4094
interface <ports> bridge domain <name> untagged =1-4094|none
interface <ports> bridge domain <name> vlan <1-4094>
interface <ports> lldp dcbx-pfc-tlv =SWITCH
interface <ports> qos pfc-watchdog state =enable|disable
interface <ports> qos pfc|link-pause|mapping|egress-scheduler|congestion-control profile =
mlag mac-address =
qos roce mode =lossless|lossy|lossless-single-ipool
qos traffic-pool <name> memory-percent =1-100
qos pfc <name> switch-priority <0-7>
qos pfc|link-pause <name> rx|tx =enable|disable
qos pfc|link-pause <name> cable-length =1-100000
qos pfc <name> port-buffer|xoff-threshold|xon-threshold =0-100000000
qos mapping <name> trust =l2|l3|port|both
qos mapping <name> port-default-sp =0-7
qos mapping <name> pcp <0-7> switch-priority =0-7
qos mapping <name> dscp <0-63> switch-priority =0-7
qos egress-queue-mapping default-global switch-priority <0-7> traffic-class =0-7
qos egress-scheduler <name> traffic-class <0-7> mode =dwrr|strict
qos egress-scheduler <name> traffic-class <0-7> bw-percent =1-100
qos congestion-control <name> traffic-class <0-7> ecn|red =enable|disable
qos congestion-control <name> traffic-class <0-7> min-threshold|max-threshold =0-100000000
qos congestion-control <name> traffic-class <0-7> probability =0-100
"""
_RULES = [line.split() for line in _PATHS.strip().splitlines()]
_KEYWORDS = {word for rule in _RULES for part in rule for word in part.split("|")}


def interfaces_in(text: str) -> Iterator[str]:
    for part in text.split(","):
        span = re.fullmatch(r"(.*\D)(\d+-\d+)", part)
        yield from (f"{span[1]}{n}" for n in sorted(ranges.expand(span[2], 0, 4094))) if span else (part,)


def _keys(part: str, word: str, renamed: bool) -> Sequence[str | int]:
    """What a word stands for at one place in a rule. Empty if it does not belong there."""
    if part in ("<name>", "=", "<ports>"):
        return list(interfaces_in(word)) if part == "<ports>" else [word]
    for choice in part.replace("SWITCH", "enabled|disabled" if renamed else "on|off").strip("<=>").split("|"):
        if span := re.fullmatch(r"(\d+)-(\d+)", choice):
            try:
                numbers = sorted(ranges.expand(word, int(span[1]), int(span[2])))
            except ValueError:
                continue
            return [str(n) for n in numbers] if part[0] == "<" else numbers * (len(numbers) == 1)
        if choice == word:
            return [word]
    return []


def change(tree: Tree, verb: str, words: list[str], *, renamed: bool) -> None:
    """`renamed` is for 5.15 and later, where `enable on` became `state enabled`."""
    for rule in _RULES:
        choices = [_keys(part, word, renamed) for part, word in zip(rule, words, strict=False)]
        if not words or len(words) > len(rule) or not all(choices):
            continue
        valued = rule[len(words) - 1][0] == "="
        if verb == "set" and not valued and rule[len(words) - 1][0] != "<":
            continue
        for *parents, last in product(*choices[: len(words) - valued]):
            if verb == "unset":
                _remove(tree, [*map(str, parents), str(last)])
                continue
            node = tree
            for key in parents:
                node = node.setdefault(str(key), {})
            node[str(last)] = choices[-1][0] if valued else node.get(str(last), {})
        if verb == "set" and words[:2] == ["qos", "roce"]:
            tree["qos"]["roce"] |= {"state": "enabled"} if renamed else {"enable": "on"}
        return
    raise Rejected(f"Error: Invalid Command: {verb} {' '.join(words)}\n")


def _remove(node: Tree, path: list[str]) -> None:
    key, *rest = path
    if rest and key in node:
        _remove(node[key], rest)
    if not rest or (key in _KEYWORDS and node.get(key) == {}):
        node.pop(key, None)


def ungrouped(tree: Tree) -> Tree:
    """With one key for each interface."""

    def merge(into: Tree, other: Tree) -> None:
        for key, value in other.items():
            if isinstance(value, dict):
                merge(into.setdefault(key, {}), value)
            else:
                into[key] = value

    result: Tree = deepcopy(tree) | {"interface": {}}
    for names, content in tree.get("interface", {}).items():
        merge(result["interface"], dict.fromkeys(interfaces_in(names), content))
    return result


def grouped(tree: Tree) -> Tree:
    """As NVUE prints it: interfaces that agree on something share a key, so one can be under several."""
    users: dict[tuple[str, str], list[str]] = {}
    for name, content in tree["interface"].items():
        for key, value in content.items():
            users.setdefault((key, json.dumps(value, sort_keys=True)), []).append(name)
    interfaces: Tree = {}
    for (key, value), names in users.items():
        whole = [name for name in names if re.fullmatch(r"swp\d+", name)]
        spans = ranges.compress(int(name[3:]) for name in whole).split(",") if whole else []
        label = ",".join([*sorted(set(names) - set(whole)), *(f"swp{span}" for span in spans)])
        interfaces.setdefault(label, {})[key] = json.loads(value)
    return tree | {"interface": interfaces}


def difference(old: Tree, new: Tree, path: str = "") -> Iterator[str]:
    yield from (f"nv unset {path}{key}\n" for key in old if key not in new)
    for key, value in new.items():
        if value == old.get(key):
            continue
        if isinstance(value, dict) and (value or key in old):
            yield from difference(old.get(key, {}), value, f"{path}{key} ")
        else:
            yield f"nv set {path}{key} {'' if value == {} else value}".rstrip() + "\n"
