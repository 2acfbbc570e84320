"""Plans PFC, trust and queues, which an interface and a profile spell alike."""

from drivers.platforms.eos.draft import Block
from drivers.platforms.eos.model import CONTROL_QUEUE, PFC
from drivers.platforms.eos.settings import last_round_robin, no_drop, queue_ecn, queue_shares, set_shares
from drivers.platforms.eos.syntax import ECN_OPENING
from lossless.compare import same_value
from lossless.shares import target_shares
from lossless.state import Ecn, Settings
from lossless.steps import Impact
from lossless.wanted import Wanted


def plan_trust(block: Block, wanted: Wanted) -> None:
    if wanted.trust in ("pcp", "dscp"):
        block.put("trust", f"qos trust {'cos' if wanted.trust == 'pcp' else 'dscp'}", Impact.BRIEF_LOSS)


def plan_pfc(block: Block, wanted: Wanted) -> None:
    priorities = wanted.pfc_priorities
    if priorities is None:
        return
    pausing = wanted.pause not in (None, "off")
    if not priorities:
        if "pfc" not in block.inherited:
            if pausing or no_drop(block.lines):
                block.put("pfc", None, Impact.BRIEF_LOSS)
            return
        if pausing:
            # Link-level pause cannot run under the inherited PFC, which is better left working.
            return
    for priority in range(8):
        key, paused = f"pfc {priority}", priority in no_drop(block.lines)
        if priority in priorities:
            block.put(key, f"{PFC} priority {priority} no-drop", Impact.BRIEF_LOSS)
        elif paused:
            inherits = priority in no_drop(block.inherited)
            block.put(key, f"{PFC} priority {priority} drop" if inherits else None, Impact.BRIEF_LOSS)
    if "pfc" not in block.lines:
        block.put("pfc", f"{PFC} on", Impact.BRIEF_LOSS)


def plan_queues(block: Block, wanted: Wanted) -> None:
    config = block.draft.config
    if config.queue_keyword is None:
        return
    shares = {config.queue_of(priority): percent for priority, percent in (wanted.ets_percent or {}).items()}
    shares.pop(CONTROL_QUEUE, None)
    if not shares.items() <= queue_shares(block.lines).items():
        _plan_shares(block, shares, config.queue_of(0))
    for priority, ecn in (wanted.ecn or {}).items():
        _plan_ecn(block, config.queue_of(priority), ecn)


def _plan_shares(block: Block, wanted: dict[int, int], default_queue: int) -> None:
    def swapped(shares: dict[int, int]) -> dict[int, int]:
        """`target_shares` knows the default class as 0."""
        return {{0: default_queue, default_queue: 0}.get(queue, queue): n for queue, n in shares.items()}

    # First, since it wakes any shares of the queues below.
    for queue in sorted({default_queue, *wanted}):
        if queue > last_round_robin(block.lines):
            block.put("round robin", "no priority", Impact.BRIEF_LOSS, queue=queue)
    present = set_shares(block.lines)
    target = swapped(target_shares(swapped(wanted), Settings(ets_percent=swapped(present))))
    for queue in present.keys() - target.keys():
        # An inherited share can be made small, but not taken away.
        if f"{queue} share" in block.inherited and target[default_queue] > 1:
            target[queue] = 1
            target[default_queue] -= 1
    for queue in sorted(present.keys() | target.keys()):
        line = f"bandwidth percent {target[queue]}" if queue in target else None
        block.put("share", line, Impact.BRIEF_LOSS, queue=queue)


def _plan_ecn(block: Block, queue: int, wanted: Ecn) -> None:
    present = queue_ecn(block.lines, queue)
    if present and same_value("ecn", {queue: wanted}, {queue: present}):
        return
    if wanted.min_bytes and wanted.max_bytes and f"{queue} wred" not in block.lines:
        line = (
            f"{ECN_OPENING} {wanted.min_bytes // 1024} kbytes maximum-threshold {wanted.max_bytes // 1024} "
            f"kbytes max-mark-probability {wanted.probability_percent or 100} weight 0"
        )
        block.put("ecn", line, queue=queue)
