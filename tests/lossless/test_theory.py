"""Published and hand-derived figures for headroom, pause time, ECN, the RDMA path MTU and deadlock."""

from itertools import pairwise

import pytest

from lossless import headroom
from lossless.checks import buffers, evaluate
from lossless.deadlock import find_ring
from lossless.findings import Outcome
from lossless.presets import PRESETS
from tests.lossless.fabrics import SIDES, Fabric, findings, leaf_spine, mlag_pair, routed, two_sided


@pytest.mark.parametrize(
    ("gigabits", "metres", "expected"),
    [
        (10, 100, 20_678),
        (25, 5, 20_353),
        (25, 300, 29_571),
        (100, 5, 70_101),
        (100, 40, 74_476),
        (100, 300, 106_976),
        (25, 10_000, 332_696),
        (100, 10_000, 1_319_476),
        (800, 5, None),
    ],
)
def test_worst_case_headroom(gigabits, metres, expected):
    assert headroom.worst_case_headroom(gigabits * 1000, metres) == expected


@pytest.mark.parametrize(
    ("gigabits", "metres", "size", "expected"),
    [
        (25, 300, 48_128, []),
        (100, 5, 30_720, []),
        (100, 300, 104_448, []),
        (400, 5, 38_912, []),
        (100, 300, 30_720, ["warning headroom sw-a e1"]),
        (100, 10_000, 272_640, ["warning headroom sw-a e1"]),
    ],
)
def test_factory_headroom_passes_until_the_cable_outgrows_it(gigabits, metres, size, expected):
    fabric = two_sided().set("sw-a e1", headroom_bytes=size)
    assert findings(fabric.port("sw-a e1", speed_mbps=gigabits * 1000, cable_metres=metres)) == expected


@pytest.mark.parametrize(("priorities", "expected"), [(8, 21_755.6), (2, 146_755.6), (1, 313_422.2)])
def test_the_ecn_threshold_that_surely_precedes_a_pause(priorities, expected):
    assert round(headroom.highest_safe_ecn_threshold(12e6, 32, priorities, 22_400), 1) == expected


@pytest.mark.parametrize(
    ("size", "expected"), [(12_000_000, []), (4_000_000, ["warning ecn_threshold sw-a"])]
)
def test_a_small_buffer_pauses_before_it_marks(size, expected):
    fabric = two_sided(hosts=32)
    fabric.buffer_bytes = {"sw-a": size}
    assert findings(fabric) == expected


def test_pause_frames_bound_the_time_paused():
    assert round(headroom.most_paused_share(2000, 10, 100_000) * 100, 2) == 6.71
    assert round(headroom.most_paused_share(745, 1, 25_000), 2) == 1


def test_rdma_path_mtu():
    expected = {1119: 512, 1120: 1024, 1500: 1024, 2143: 1024, 2144: 2048, 4096: 2048, 4191: 2048, 4192: 4096}
    assert {mtu: headroom.rdma_path_mtu(mtu) for mtu in expected} == expected


@pytest.mark.parametrize(("mtu", "expected"), [(1500, []), (4096, ["info rdma_mtu h1"]), (4200, [])])
def test_an_mtu_that_just_misses_a_payload_size(mtu, expected):
    assert findings(two_sided(PRESETS["s2d"].replace(mtu=mtu))) == expected


def ring_of(*paths):
    flows = {}
    for bit, path in enumerate(paths):
        for hop in pairwise(path.split()):
            flows[hop] = flows.get(hop, 0) | 1 << bit
    return sorted(find_ring(flows))


def test_it_takes_two_bounced_paths_to_close_a_ring():
    straight = [f"L{a} S{s} L{b}" for a in "1234" for b in "1234" for s in "12" if a != b]
    assert ring_of(*straight, "L3 S1 L1 S2 L4") == []
    assert ring_of(*straight, "L3 S1 L1 S2 L4", "L4 S2 L2 S1 L3") == ["L1", "L2", "S1", "S2"]
    assert ring_of("A B C A B") == ["A", "B", "C"]


def mesh(cables, profile="nvme_rdma"):
    return routed([tuple(cable) for cable in cables.split()], sorted(set(cables) - {" "}), profile)


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda: leaf_spine(leaves=4), []),
        (mlag_pair, []),
        (lambda: mesh("ab bc ca"), []),
        (lambda: mesh("ab bc cd"), []),
        (lambda: mesh("ab bc cd da"), ["warning deadlock a"]),
        (lambda: mesh("ab bc cd de ea"), ["warning deadlock a"]),
        (lambda: mesh("ab bc cd da", "ecn_only"), []),
        (lambda: mesh("ab bc cd da").set("a to-b", pfc_priorities=()), ["critical pfc a to-b"]),
    ],
)
def test_deadlock_needs_a_ring_of_lossless_transit_hops(build, expected):
    assert findings(build()) == expected


def test_a_ring_that_appears_when_one_link_fails_is_shown():
    (finding,) = evaluate(mesh("ab bc cd da ac").snapshot()).findings
    assert finding.summary == (
        "If the link from a to c fails, pauses can wait on each other round a → b → c → d → a "
        "and stop A for good."
    )


def deadlock_outcomes(fabric):
    report = evaluate(fabric.snapshot())
    assert report.findings == ()
    return {each.outcome for each in report.results if each.code == "deadlock" and each.device in "abcd"}


def test_a_bridged_ring_cannot_be_judged():
    fabric = Fabric().network("A", SIDES["A"])
    for number, (a, b) in enumerate(pairwise("abcda"), 1):
        fabric.device(a, "switch").device(b, "switch").trunk(f"{a} east", f"{b} west", "A")
        fabric.attach(f"h{number} p1", f"{a} e1", "A", number)
    assert deadlock_outcomes(fabric) == {Outcome.NOT_CHECKED}


def test_failures_that_were_not_tried_are_not_a_pass(monkeypatch):
    monkeypatch.setattr(buffers, "MOST_LINK_VISITS", 1)
    assert deadlock_outcomes(mesh("ab bc cd da ac")) == {Outcome.NOT_CHECKED}


@pytest.mark.parametrize(
    ("gigabits", "metres", "cell", "small_percent", "expected"),
    [
        (25, 5, 96, 100, 31_744),
        (100, 5, 96, 100, 72_704),
        (100, 40, 96, 100, 81_920),
        (100, 300, 96, 100, 147_456),
        (100, 5, 144, 100, 108_544),
        (100, 300, 144, 100, 220_160),
        (100, 5, 96, 50, 41_984),
        (800, 5, 144, 50, None),
    ],
)
def test_headroom_of_a_buffer_made_of_cells(gigabits, metres, cell, small_percent, expected):
    assert headroom.cell_headroom(gigabits * 1000, metres, cell, small_percent=small_percent) == expected
