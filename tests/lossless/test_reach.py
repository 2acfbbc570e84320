import pytest

from lossless.paths import Reach
from tests.lossless.fabrics import leaf_spine, mlag_pair, ref, switchless, two_sided, with_vnics

TOGETHER = {"h1": {"h2"}, "h2": {"h1"}}
APART = {"h1": set(), "h2": set()}


def peers(fabric, *without):
    return Reach(fabric.snapshot()).peers({ref(place) for place in without})


@pytest.mark.parametrize(
    ("build", "without", "expected"),
    [
        (two_sided, [], TOGETHER),
        (two_sided, ["sw-a e1", "sw-a e2"], TOGETHER),
        (two_sided, ["sw-a e1", "h2 p2"], APART),
        (switchless, ["h1 p1"], TOGETHER),
        (switchless, ["h1 p1", "h2 p2"], APART),
        (mlag_pair, ["h1 p1", "sw-b po12", "sw-a e49"], TOGETHER),
        (mlag_pair, ["h1 p1", "sw-b po12", "sw-a po1"], APART),
        (mlag_pair, ["h1 bond0"], APART),
        (lambda: with_vnics(two_sided(), "h1"), ["h1 p1"], TOGETHER),
        (lambda: with_vnics(two_sided(), "h1"), ["h1 p1", "h1 smb2"], APART),
    ],
)
def test_ends_stay_peers_while_one_path_is_left(build, without, expected):
    assert peers(build(), *without) == expected
    assert Reach(build().snapshot()).unproven == {}


@pytest.mark.parametrize(
    ("place", "settings", "expected"),
    [
        ("sw-a e1", {"tagged_vlans": (7,)}, APART),
        ("sw-a e1", {"mtu": 1500}, APART),
        ("sw-a e1", {"lossless_mtu": 2240}, APART),
        ("sw-a e1", {"lossless_mtu": 4200}, TOGETHER),
        ("h1 p1", {"transport": "roce_v1"}, APART),
        ("h1 p1", {"mtu": 1500}, TOGETHER),
        ("sw-a e1", {"pfc_priorities": ()}, TOGETHER),
    ],
)
def test_a_path_needs_vlan_mtu_and_transport_but_not_pfc(place, settings, expected):
    fabric = two_sided().set(place, **settings)
    assert peers(fabric, "h1 p2") == expected
    assert Reach(fabric.snapshot()).unproven == {}


def test_a_small_hop_passes_only_pairs_with_a_small_end():
    fabric = two_sided(hosts=3).set("h1 p1", mtu=1500).set("sw-a e2", mtu=1500)
    assert peers(fabric, "h1 p2", "h2 p2") == {"h1": {"h2", "h3"}, "h2": {"h1"}, "h3": {"h1"}}


def test_routed_paths_survive_the_loss_of_one_spine():
    fabric = leaf_spine()
    assert peers(fabric, "l1 to-s1")["l1-h1"] == {"l2-h1", "l3-h1"}
    assert peers(fabric, "l1 to-s1", "s2 to-l1")["l2-h1"] == {"l3-h1"}


def test_roce_v1_does_not_cross_a_router():
    fabric = leaf_spine(leaves=2).set("l1-h1 p1", "l2-h1 p1", transport="roce_v1")
    assert peers(fabric) == {"l1-h1": set(), "l2-h1": set()}


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda f: f.set("sw-a e1", mtu=None), "The MTU of sw-a e1 is unknown."),
        (lambda f: f.set("sw-a e1", tagged_vlans=None), "The VLANs of sw-a e1 are unknown."),
        (lambda f: f.set("h1 p1", transport=None), "The RDMA transport of h1 p1 is unknown."),
        (
            lambda f: f.port("h1 p1", link_up=None).port("sw-a e1", link_up=None),
            "Whether h1 p1 has link is unknown.",
        ),
        (lambda f: f.uncable("h1 p1"), "No cable is known on h1 p1."),
        (lambda f: f.unreadable.update({"sw-a": "timed out"}), "sw-a could not be read."),
        (lambda f: f.devices.pop("sw-a"), "sw-a could not be read."),
    ],
)
def test_what_is_unknown_is_unproven_and_never_working(damage, reason):
    fabric = two_sided()
    damage(fabric)
    assert peers(fabric, "h1 p2") == APART
    assert Reach(fabric.snapshot()).unproven == {"h1": reason, "h2": reason}


def test_a_link_that_is_down_is_disproved():
    fabric = two_sided().port("h1 p1", link_up=False).port("sw-a e1", link_up=False).uncable("h1 p1")
    assert peers(fabric, "h1 p2") == APART
    assert Reach(fabric.snapshot()).unproven == {}


def test_peers_subtract_like_sets():
    reach = Reach(two_sided(hosts=3).snapshot())
    before, after = reach.peers(), reach.peers({ref("h3 p1"), ref("h3 p2")})
    assert {end: before[end] - after[end] for end in before} == {
        "h1": {"h3"},
        "h2": {"h3"},
        "h3": {"h1", "h2"},
    }
    assert before["h1"] - {"h2"} == {"h3"}
