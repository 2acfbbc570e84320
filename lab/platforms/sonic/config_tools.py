"""The programs that write CONFIG_DB: `config`, `pfcwd` and `sonic-db-cli`."""

from collections.abc import Callable

from lab.faults import Rejected
from lab.platforms.sonic import database
from lab.shell_switch import Tree


def usage(message: str) -> Rejected:
    return Rejected(f"Usage: config [OPTIONS] COMMAND [ARGS]...\n\nError: {message}\n", 2)


def _within(text: str, low: int, high: int) -> str:
    if not text.isdecimal() or not low <= int(text) <= high:
        raise usage(f"Invalid value: {text} is not in the valid range of {low} to {high}.")
    return text


def _interface(keys: Tree, name: str) -> dict[str, str]:
    row = database.interface_row(keys, name)
    if row is None:
        raise usage(f"{name} does not exist")
    if database.channel_of(keys, name):
        raise usage(f"{name} is part of portchannel!")
    return row


def config(keys: Tree, args: list[str], save: Callable[[], None]) -> str:
    match args:
        case ["save", "-y"]:
            save()
            return (
                "Running command: /usr/local/bin/sonic-cfggen -d --print-data > /etc/sonic/config_db.json\n"
            )
        case ["interface", "mtu", port, size]:
            _interface(keys, port)["mtu"] = _within(size, 68, 9216)
        case ["switchport", "mode", "access" | "trunk" | "routed" as mode, port]:
            _interface(keys, port)["mode"] = mode
        case ["vlan", *rest]:
            _vlan(keys, rest)
        case ["interface", "buffer", "priority-group", "lossless", "add" | "remove" as verb, port, group]:
            if keys["DEVICE_METADATA|localhost"].get("buffer_model") != "dynamic":
                raise usage("This command can only be executed on a system with dynamic buffer enabled")
            key = f"BUFFER_PG|{port}|{group}"
            if (key in keys) == (verb == "add"):
                raise usage(f"Buffer PG {group} {'already exists' if key in keys else 'does not exist'}")
            if keys.pop(key, None) is None:
                keys[key] = {"profile": "NULL"}
        case ["interface", "pfc", "priority", port, priority, "on" | "off" as status]:
            if f"PORT_QOS_MAP|{port}" not in keys:
                return f"Cannot find interface {port}\n"
            now, named = database.priorities(keys, port), {int(_within(priority, 0, 7))}
            listed = ",".join(map(str, sorted(now | named if status == "on" else now - named)))
            redis(keys, ["HSET", f"PORT_QOS_MAP|{port}", "pfc_enable", listed])
        case ["pfcwd", "start", *_]:
            return pfcwd(keys, args[1:])
        case _:
            raise usage(f'No such command "{" ".join(args)}".')
    return ""


def _vlan(keys: Tree, args: list[str]) -> None:
    match [arg for arg in args if arg != "-u"]:
        case ["add", vlan]:
            if f"VLAN|Vlan{_within(vlan, 2, 4094)}" in keys:
                raise usage(f"Vlan{vlan} already exists")
            keys[f"VLAN|Vlan{vlan}"] = {"vlanid": vlan}
        case ["del", vlan] | ["member", _, vlan, _] if f"VLAN|Vlan{vlan}" not in keys:
            raise usage(f"Vlan{vlan} does not exist")
        case ["del", vlan]:
            if any(database.rows(keys, f"VLAN_MEMBER|Vlan{vlan}")):
                raise usage(
                    f"VLAN ID {vlan} can not be removed. First remove all members assigned to this VLAN."
                )
            del keys[f"VLAN|Vlan{vlan}"]
        case ["member", "add", vlan, port]:
            mode, joined = _interface(keys, port).get("mode"), database.memberships(keys, port)
            if int(vlan) in joined:
                raise usage(f"{port} is already a member of Vlan{vlan}")
            if f"INTERFACE|{port}" in keys or f"PORTCHANNEL_INTERFACE|{port}" in keys:
                raise usage(f"{port} is a router interface!")
            if mode == "routed" or (mode == "access" and "-u" not in args):
                raise usage(f"{port} is in {mode} mode!")
            if "-u" in args and "untagged" in joined.values():
                raise usage(f"{port} is already untagged member!")
            keys[f"VLAN_MEMBER|Vlan{vlan}|{port}"] = {
                "tagging_mode": "untagged" if "-u" in args else "tagged"
            }
        case ["member", "del", vlan, port]:
            if keys.pop(f"VLAN_MEMBER|Vlan{vlan}|{port}", None) is None:
                raise usage(f"{port} is not a member of Vlan{vlan}")
        case _:
            raise usage(f'No such command "{" ".join(args)}".')


def pfcwd(keys: Tree, args: list[str]) -> str:
    match args:
        case [
            "start",
            "--action",
            "drop" | "forward" | "alert" as action,
            "--restoration-time",
            rest,
            port,
            detect,
        ]:
            if "pfc_enable" not in keys.get(f"PORT_QOS_MAP|{port}", {}):
                return f"SKIPPED: PFC is not enabled on port: {port}\n"
            keys[f"PFC_WD|{port}"] = {
                "action": action,
                "detection_time": _within(detect, 100, 5000),
                "restoration_time": _within(rest, 100, 60_000),
            }
        case ["stop", port]:
            keys.pop(f"PFC_WD|{port}", None)
        case _:
            raise usage(f'No such command "{" ".join(args)}".')
    return ""


def redis(keys: Tree, args: list[str]) -> str:
    """Nothing is validated, as on the switch."""
    match args:
        case ["HSET", key, *pairs] if pairs and len(pairs) % 2 == 0:
            before = keys.get(key, {})
            keys[key] = before | dict(zip(pairs[::2], pairs[1::2], strict=True))
            table, _, port = key.partition("|")
            if table == "PORT_QOS_MAP" and keys[key].get("pfc_enable") != before.get("pfc_enable"):
                database.derive_headroom(keys, port)
            return f"{len(keys[key]) - len(before)}\n"
        case ["HDEL", key, *fields] if fields:
            before = keys.pop(key, {})
            if left := {field: value for field, value in before.items() if field not in fields}:
                keys[key] = left
            return f"{len(before) - len(left)}\n"
        case ["DEL", *names] if names:
            return f"{sum(keys.pop(name, None) is not None for name in names)}\n"
    raise Rejected("ERR unknown command or wrong number of arguments\n")
