"""Resolves the model into each port's vendor-neutral settings."""

import re
from typing import Any

from drivers.mellanox.model import ALL_VLANS, UNREADABLE, Config, Lines, allowed_vlans
from lossless.state import Ecn, Pause, Settings, Trust
from lossless.values import UNSUPPORTED

# Under "both", IP packets go by DSCP alone: 802.1p counts only for other frames.
TRUST: dict[str, Trust] = {"port": "none", "L2": "pcp", "both": "dscp", "L3": "dscp"}
_PAUSE: dict[tuple[str, str], Pause] = {
    ("off", "off"): "off",
    ("on", "off"): "receive",
    ("off", "on"): "send",
    ("on", "on"): "both",
}
_SIZE = r"([0-9]{1,9}(?:\.[0-9]{1,3})?)([KM]?)\b"
_LOSSLESS_BUFFER = re.compile(rf"type lossless reserved {_SIZE} xoff {_SIZE}")


def queue_map(lines: Lines) -> dict[int, int]:
    return {priority: int(lines[f"class {priority}"]) for priority in range(8)}


def weights(config: Config, lines: Lines) -> dict[int, int]:
    """Each class that is not strict, to its weight."""
    if config.chip == "switchx":
        return dict(enumerate(config.bandwidth)) if config.ets_enabled else {}
    modes = (lines[f"ets {queue}"] for queue in range(8))
    return {queue: int(mode.split()[1]) for queue, mode in enumerate(modes) if mode != "strict"}


def pfc_without_pause(config: Config, port: str, lines: Lines) -> tuple[int, ...] | None:
    """The priorities that a port pauses unless link-level pause is in the way."""
    paused = config.paused_priorities()
    if lines["pfc"] == "off" or paused == set():
        return ()
    if lines["pfc"] == "auto" and config.roce != "lossless":
        if config.negotiated is None:
            return () if config.lldp is False and not config.lossless_pools else None
        if port not in config.negotiated:
            return ()
    return None if paused is None else tuple(sorted(paused))


def lossless_buffer(lines: Lines, priority: int) -> int | None:
    """The headroom of a priority's hand-made buffer: what is reserved above its pause threshold."""
    found = _LOSSLESS_BUFFER.search(lines.get(f"buffer {lines.get(f'group {priority}')}", ""))
    return max(0, _bytes(found[1], found[2]) - _bytes(found[3], found[4])) if found else None


def with_headroom(buffer: str, headroom: int) -> str:
    """A lossless buffer's line, reserving this much above its pause threshold."""
    return _LOSSLESS_BUFFER.sub(
        lambda found: (
            f"type lossless reserved {_bytes(found[3], found[4]) + headroom} xoff {found[3]}{found[4]}"
        ),
        buffer,
    )


class Resolver:
    """Valid until the model changes. Ports with the same lines share the work and the result."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._vlans = config.vlans
        self.members = config.members()
        self._resolved: dict[object, Settings] = {}

    def lines(self, port: str) -> Lines:
        """With every default filled in."""
        return self._config.defaults | self._config.lines_of(port, self.members)

    def settings(self, port: str) -> Settings:
        listed = self._config.lines_of(port, self.members)
        if UNREADABLE in listed:
            return Settings()
        lines = self._config.defaults | listed
        mtu = int(lines["mtu"]) if "mtu" in lines else self._unlisted_mtu(port)
        paused = pfc_without_pause(self._config, port, lines)
        key = (mtu, paused, *listed.items())
        if key not in self._resolved:
            self._resolved[key] = self._resolve(lines, mtu, paused)
        return self._resolved[key]

    def _unlisted_mtu(self, port: str) -> int | None:
        """1500 is known to be the default only up to release 3.8."""
        config = self._config
        later = config.chip == "spectrum" and re.match(r"3\.(?:9|1[0-9])\.", config.release or "")
        return config.unlisted_mtu.get(self.members.get(port, [port])[0], None if later else 1500)

    def _resolve(self, lines: Lines, mtu: int | None, paused: tuple[int, ...] | None) -> Settings:
        queues, shares = queue_map(lines), weights(self._config, lines)
        total = sum(shares.values()) or 1
        pause = _PAUSE[lines["receive"], lines["send"]]
        paused = paused if pause == "off" else ()
        untagged, tagged = self._carried(lines)
        return Settings(
            mtu=mtu,
            lossless_mtu=UNSUPPORTED,
            tagged_vlans=tagged,
            untagged_vlan=untagged,
            pfc_priorities=paused,
            pause=pause,
            trust=TRUST[lines["trust"]],
            pcp_map=_marking(lines, "pcp", 8),
            queue_map=queues,
            ets_percent={
                each: round(100 * shares[queue] / total) for each, queue in queues.items() if queue in shares
            },
            strict_priorities=tuple(each for each, queue in queues.items() if queue not in shares),
            willing=False,
            sends_dcbx=self._sends_dcbx(lines),
            **(_SWITCHX_LACKS if self._config.chip == "switchx" else _spectrum_only(lines, queues, paused)),
        )

    def _carried(self, lines: Lines) -> tuple[int, tuple[int, ...]]:
        if "routed" in lines:
            return 0, ()
        # An MLAG pair's link carries every VLAN, whatever its own lines say.
        untagged = 0 if "ipl" in lines or lines["mode"] == "trunk" else int(lines["access"])
        allowed = ALL_VLANS if "ipl" in lines else allowed_vlans(lines)
        tagged = (vlan for vlan in self._vlans if allowed >> vlan & 1 and vlan != untagged)
        return untagged, tuple(tagged) if allowed else ()

    def _sends_dcbx(self, lines: Lines) -> bool | None:
        if lines.get("lldp") == "no lldp transmit" or not re.search("dcbx|all", lines.get("tlvs", "all")):
            return False
        return self._config.lldp


_SWITCHX_LACKS: dict[str, Any] = dict.fromkeys(("dscp_map", "ecn", "watchdog", "headroom_bytes"), UNSUPPORTED)


def _spectrum_only(lines: Lines, queues: dict[int, int], paused: tuple[int, ...] | None) -> dict[str, Any]:
    marking = {priority: _ecn(lines.get(f"ecn {queue}", "none")) for priority, queue in queues.items()}
    buffers = (lossless_buffer(lines, priority) for priority in paused or ())
    return {
        "dscp_map": _marking(lines, "dscp", 64),
        "ecn": {priority: ecn for priority, ecn in marking.items() if ecn},
        "watchdog": "watchdog" in lines,
        "headroom_bytes": min((size for size in buffers if size is not None), default=None),
    }


def _marking(lines: Lines, kind: str, count: int) -> dict[int, int]:
    return {number: int(value) for number in range(count) if (value := lines[f"{kind} {number}"]) != "0"}


def _ecn(line: str) -> Ecn | None:
    """A relative threshold is a share of a buffer whose size varies, so it has no figure in bytes."""
    if not line.startswith(("ecn", "both")):
        return None
    sizes = [_bytes(number, unit or "K") for number, unit in re.findall(rf"absolute {_SIZE}", line)]
    return Ecn(min_bytes=sizes[0], max_bytes=sizes[1]) if sizes[1:] else Ecn()


def _bytes(number: str, unit: str) -> int:
    return int(float(number) * {"": 1, "K": 1024, "M": 1024 * 1024}[unit])
