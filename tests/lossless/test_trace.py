import pytest

from lossless.paths import trace
from tests.lossless.fabrics import leaf_spine, mlag_pair, switchless, two_sided


def rows(fabric, source="h1", destination="h2"):
    hops = trace(fabric.snapshot(), "A", source, destination)
    return [(str(hop.ref), hop.priority, hop.lossless, hop.differences) for hop in hops]


def test_a_wrong_map_shows_from_that_hop_on_and_in_one_direction():
    fabric = two_sided().set("sw-a e1", dscp_map={26: 1, 48: 6})
    assert rows(fabric) == [
        ("h1 p1", 3, True, ()),
        ("sw-a e1", 1, False, ("dscp_map",)),
        ("sw-a e2", 1, False, ()),
        ("h2 p1", 3, True, ()),
    ]
    assert [row[1] for row in rows(fabric, "h2", "h1")] == [3, 3, 3, 3]


def test_a_routed_hop_loses_the_tag_for_good():
    hops = trace(leaf_spine("s2d", leaves=2, spines=1).snapshot(), "A", "l1-h1", "l2-h1")
    assert [(str(hop.ref), hop.marking.tagged, hop.priority) for hop in hops if hop.arriving] == [
        ("l1 e1", True, 3),
        ("s1 to-l1", False, 0),
        ("l2 to-s1", False, 0),
        ("l2-h1 p1", True, 0),
    ]


def test_lags_and_direct_cables_are_shown_as_they_are():
    assert [hop.through for hop in trace(mlag_pair().snapshot(), "A", "h1", "h2")] == [
        "bond0",
        "po11",
        "po12",
        "bond0",
    ]
    assert [row[0] for row in rows(switchless())] == ["h1 p1", "h2 p1"]


def test_a_cable_that_lacks_the_vlan_is_still_shown():
    hops = trace(two_sided().set("sw-a e2", tagged_vlans=()).snapshot(), "A", "h1", "h2")
    assert [(hop.carried, hop.differences) for hop in hops[1:3]] == [(True, ()), (False, ("tagged_vlans",))]
    assert rows(two_sided().uncable("h2 p1")) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("C", "h1", "h2"), "There is no network named C."),
        (("A", "h1", "sw-a"), "sw-a is not a host or target in the network A."),
        (("A", "h1", "h1"), "A path needs two different ends."),
    ],
)
def test_an_impossible_trace_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        trace(two_sided().snapshot(), *arguments)
