"""Plans headroom, by enlarging the lossless buffers that someone has already made by hand."""

from collections.abc import Iterator

from drivers.mellanox.draft import MellanoxDraft
from drivers.mellanox.settings import lossless_buffer, with_headroom
from lossless.steps import Impact
from lossless.values import known
from lossless.wanted import Wanted

_SWITCHX = "Dropless knows no command that sets headroom on SwitchX."
_AUTOMATIC = (
    "The switch sizes this buffer. Setting it takes `advanced buffer management`, with pools and pause "
    "thresholds that Dropless cannot choose. Make a lossless buffer by hand, and Dropless will enlarge it."
)
_LAG = "Dropless knows the buffer command only for a port outside a LAG. Raise `reserved` on the switch."
_NOT_PAUSED = "Headroom counts only once the port pauses its lossless priority."


def plan_headroom(draft: MellanoxDraft, port: str) -> None:
    """A port's headroom is the least among the priorities that it pauses, so each short buffer grows."""
    least = draft.wanted[port].headroom_bytes
    if least is None or draft.config.chip == "switchx" or not port.startswith("Eth"):
        return
    for priority in known(draft.settings([port])[port].pfc_priorities) or ():
        lines = draft.lines(port)
        headroom = lossless_buffer(lines, priority)
        if headroom is not None and headroom < least:
            group = lines[f"group {priority}"]
            key, syntax = f"buffer {group}", f"ingress-buffer iPort.pg{group} map {{}}"
            draft.put(port, key, with_headroom(lines[key], least), syntax, Impact.BRIEF_LOSS)


def shortfalls(draft: MellanoxDraft, port: str, wanted: Wanted) -> Iterator[str]:
    """Why the drafted port still lacks a lossless buffer, or the headroom that is wanted."""
    config, lines = draft.config, draft.lines(port)
    unbound = [each for each in wanted.pfc_priorities or () if lossless_buffer(lines, each) is None]
    if unbound and config.advanced_buffers:
        yield from (
            f"Buffers are set by hand here. Bind priority {each} to a lossless one." for each in unbound
        )
        return
    if wanted.headroom_bytes is None:
        return
    settings = draft.settings([port])[port]
    headroom = known(settings.headroom_bytes)
    if config.chip == "switchx":
        yield _SWITCHX
    elif not unbound and not known(settings.pfc_priorities):
        yield _NOT_PAUSED
    elif unbound or headroom is None:
        yield _AUTOMATIC
    elif headroom < wanted.headroom_bytes:
        yield _LAG
