"""Designs that must raise no alarm, each with the fault that it must still show."""

import pytest

from lossless.checks import evaluate
from lossless.findings import Outcome
from lossless.presets import PRESETS
from lossless.profile import TrafficClass
from tests.lossless.fabrics import (
    findings,
    leaf_spine,
    mlag_pair,
    switchless,
    two_sided,
    with_peer_link,
    with_vnics,
)

ON_PRIORITY_4 = PRESETS["s2d"].replace(
    classes=(
        TrafficClass(purpose="storage", priority=4, percent=50),
        TrafficClass(purpose="default", priority=0, percent=50),
    )
)


@pytest.mark.parametrize("profile", PRESETS)
@pytest.mark.parametrize(
    "build", [two_sided, switchless, mlag_pair, lambda profile: with_vnics(two_sided(profile), "h1")]
)
def test_every_preset_is_clean_and_fully_checked_on_every_layout(build, profile):
    report = evaluate(build(profile).snapshot())
    assert report.findings == ()
    assert {each.outcome for each in report.results} == {Outcome.PASS, Outcome.NOT_APPLICABLE}


def busy():
    fabric = two_sided().device("sw-a", model="old").device("sw-b", model="new")
    return fabric.count("sw-a e1", {"rx_pause.3": 300, "tx_pause.3": 300, "tx_bytes": 180e9, "ecn_marks": 0})


def lossy_roce():
    return two_sided("ecn_only").count("sw-a e1", {"tx_drops.3": 20}).count("h1 p1", {"rdma_retransmits": 90})


def global_pause():
    return two_sided("global_pause", tagged=False)


@pytest.mark.parametrize(
    ("build", "damage", "expected"),
    [
        (
            lambda: two_sided("iwarp"),
            lambda f: f.set("h1 p1", transport="roce_v2"),
            "critical transport h1 p1",
        ),
        (switchless, lambda f: f.set("h2 p1", pfc_priorities=(4,)), "critical pfc h2 p1"),
        (global_pause, lambda f: f.set("sw-a e1", pause="off"), "critical global_pause sw-a e1"),
        (lossy_roce, lambda f: f.set("sw-a e1", ecn={}), "critical ecn sw-a e1"),
        (lossy_roce, lambda f: f.set("h1 p1", transport="roce_v1"), "critical transport h1 p1"),
        (lambda: two_sided("tcp"), lambda f: f.set("sw-a e1", mtu=1500), "critical mtu sw-a e1"),
        (lambda: two_sided("tcp"), lambda f: f.port("h1 p1", link_up=False), "critical link_down h1 p1"),
        (
            lambda: two_sided(ON_PRIORITY_4),
            lambda f: f.set("sw-a e1", pfc_priorities=(3,)),
            "critical pfc sw-a e1",
        ),
        (
            busy,
            lambda f: f.count("sw-a e1", {"rx_pause.3": 2e6, "tx_bytes": 1e6}),
            "critical pause_storm h1 p1",
        ),
        (two_sided, lambda f: f.set("sw-b e2", mtu=8000), "critical mtu sw-b e2"),
        (leaf_spine, lambda f: f.set("s1 to-l2", dscp_map={48: 6}), "critical priority_map s1 to-l2"),
    ],
)
def test_a_healthy_design_is_silent_until_it_is_broken(build, damage, expected):
    assert findings(build()) == []
    assert findings(damage(build())) == [expected]


@pytest.mark.parametrize("vlans", [(7,), (7, 101, 102)])
def test_a_peer_link_that_storage_does_not_cross_needs_no_pfc(vlans):
    assert findings(with_peer_link(two_sided(), vlans)) == []
