"""Plans headroom: the part of a no-drop class's pause buffer above its pause threshold."""

from collections import defaultdict

from drivers.platforms.nxos import qos
from drivers.platforms.nxos.draft import NxosDraft
from drivers.platforms.nxos.placement import Placement
from lossless.steps import Impact


def plan_headroom(draft: NxosDraft, placement: Placement) -> None:
    """Grows only buffers that are already sized: the line needs thresholds, and those depend on the chip."""
    config = draft.config
    needs: dict[str, int] = defaultdict(int)
    for port, wanted in draft.wanted.items():
        name = config.attached("queuing input", config.lines_of(port))
        if name and wanted.headroom_bytes:
            needs[name] = max(needs[name], wanted.headroom_bytes)
    network = qos.network_qos(config, config.attached("network-qos"))
    if network is None or not placement.paused:
        return
    for name, least in needs.items():
        with draft.step(f"Raise the headroom in {name}", ()):
            # A port reports its smallest no-drop class, so all of them must have enough.
            for buffer in qos.pause_buffers(config, name, network):
                if buffer.headroom < least:
                    mode, lines = draft.entry("queuing", name, buffer.class_name, Impact.SWITCH_WIDE)
                    line = f"pause buffer-size {buffer.pause_at + least} {buffer.thresholds}"
                    draft.put(mode, lines, "headroom", line, Impact.SWITCH_WIDE)
