"""The QoS profiles in force on a port: what was set, over NVIDIA's defaults and those of `qos roce`."""

from drivers.shell_switch.switch import Tree, at, number

GLOBAL = "default-global"
ECN_DEFAULTS = {"ecn": "enable", "min-threshold": "150000", "max-threshold": "1500000", "probability": "100"}
ON = ("on", "enable", "enabled", "true")
_ROCE_MODES = ("lossless", "lossless-single-ipool", "lossy")


def is_on(value: object) -> bool:
    """The spelling varies by setting and release, and a YAML tool rewrites `on` as `true`."""
    if value not in (*ON, "off", "disable", "disabled", "false"):
        raise ValueError(f"{str(value)[:20]!r} is neither on nor off")
    return value in ON


def roce_mode(tree: Tree) -> str | None:
    """Raises ValueError for a mode whose effect Dropless does not know."""
    roce = at(tree, "qos").get("roce")
    if roce is None or not is_on(roce.get("enable", roce.get("state", "on"))):
        return None
    mode: str = roce.get("mode", "lossless")
    if mode not in _ROCE_MODES:
        raise ValueError(f"the RoCE mode {mode[:30]!r} is unfamiliar")
    return mode


def queue_map(tree: Tree) -> dict[int, int]:
    chosen, roce = at(tree, "qos", "egress-queue-mapping", GLOBAL, "switch-priority"), roce_mode(tree)
    defaults = {each: 0 if roce and each not in (3, 6) else each for each in range(8)}
    return {
        each: number(at(chosen, each).get("traffic-class", queue), 0, 15) for each, queue in defaults.items()
    }


def shares(classes: Tree) -> dict[int, int]:
    """By traffic class, without the strict ones."""
    return {
        number(queue): number(entry.get("bw-percent", 0), 0, 100)
        for queue, entry in classes.items()
        if entry.get("mode") != "strict"
    }


def resolve(tree: Tree, kind: str, name: str) -> Tree:
    """A named profile takes nothing from the global one."""
    profile: Tree | None = at(tree, "qos", kind).get(name)
    if name != GLOBAL:
        if profile is None:
            raise ValueError(f"there is no {kind} profile {name[:40]!r}")
        return profile
    own, roce = profile or {}, roce_mode(tree)
    classes = at(own, "traffic-class")
    match kind:
        case "pfc" if roce and roce != "lossy":
            return {"switch-priority": {"3": {}}, "cable-length": "100"} | own
        case "mapping" if roce:
            return {"trust": "both"} | own
        case "congestion-control":
            return {
                "traffic-class": {queue: dict(ECN_DEFAULTS) for queue in ("03" if roce else "0")} | classes
            }
        case "egress-scheduler":
            percents = {0: 50, 3: 50} if roce else {queue: 12 + queue % 2 for queue in range(8)}
            merged = {
                str(queue): {"mode": "dwrr", "bw-percent": str(each)} for queue, each in percents.items()
            }
            merged |= {"6": {"mode": "strict"}} if roce else {}
            merged |= {queue: merged.get(queue, {}) | entry for queue, entry in classes.items()}
            # NVUE applies no table above 100%, so one that would be has replaced the defaults.
            return {"traffic-class": merged if sum(shares(merged).values()) <= 100 else classes}
    return own
