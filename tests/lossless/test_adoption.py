"""Inferring the intent of a fabric from its states alone."""

import pytest
from hypothesis import given, settings

from lossless.adoption.neighbours import offers
from lossless.adoption.proposal import propose
from lossless.adoption.review import review
from lossless.compare import differing
from lossless.intent import Intent
from lossless.presets import PRESETS
from lossless.state import Address, Neighbour
from lossless.storage import Login, Portal, Storage
from lossless.wanted import wanted_by_device
from tests.lossless.fabrics import leaf_spine, mlag_pair, switchless, two_sided, with_peer_link, with_vnics
from tests.lossless.test_healthy_designs import ON_PRIORITY_4, busy, global_pause, lossy_roce
from tests.lossless.test_one_broken_setting import cases, fabrics, spoil


def bare(fabric):
    return fabric.snapshot().replace(intent=Intent())


def adopted(fabric):
    snapshot = bare(fabric)
    return snapshot.replace(intent=propose(snapshot).added_to(Intent()))


def odd_ones(fabric):
    return [f"{each.code} {each.device} {each.port}".strip() for each in review(adopted(fabric)).odd_ones]


def layout(intent):
    return sorted(
        (each.side, sorted(map(str, each.subnets)), sorted(member.ref for member in each.members))
        for each in intent.networks
    )


def drift(snapshot):
    return [
        (device, port, setting)
        for device, ports in wanted_by_device(snapshot.intent, snapshot.states).items()
        for state in [snapshot.states[device]]
        for port, wanted in ports.items()
        for setting in differing(wanted, state.port_by_name[port].in_force, state.role)
    ]


def guesses(fabric):
    proposal = propose(bare(fabric))
    found = (*proposal.profiles, *proposal.networks)
    return [(basis.what, basis.value) for each in found for basis in each.bases if basis.guess]


@settings(max_examples=60)
@given(fabrics())
def test_a_healthy_fabric_is_found_as_it_was_built_with_no_finding_or_drift(fabric):
    snapshot = adopted(fabric)
    [profile] = snapshot.intent.profiles
    # Only a switch has a watchdog to show.
    watchdog = fabric.profile.watchdog and any(each.role == "switch" for each in fabric.devices.values())
    assert profile == fabric.profile.replace(name=profile.name, watchdog=watchdog)
    assert layout(snapshot.intent) == layout(fabric.snapshot().intent)
    assert (review(snapshot).odd_ones, drift(snapshot)) == ((), [])


@settings(max_examples=150)
@given(cases())
def test_the_port_with_one_broken_setting_is_the_only_odd_one(case):
    fabric, member, port, (setting, value, code) = case
    blamed = spoil(fabric, member, port, setting, value)
    assert odd_ones(fabric) == [f"{'mlag' if port.mlag_id else code} {member.device} {blamed}"]


@pytest.mark.parametrize(
    ("build", "damage", "odd"),
    [
        (lambda: two_sided("iwarp"), lambda f: f.set("h1 p1", transport="roce_v2"), "transport h1 p1"),
        (switchless, lambda f: f.set("h2 p1", pfc_priorities=(4,)), "pfc h2 p1"),
        (global_pause, lambda f: f.set("sw-a e1", pause="off"), "global_pause sw-a e1"),
        (lossy_roce, lambda f: f.set("sw-a e1", ecn={}), "ecn sw-a e1"),
        (lambda: two_sided("tcp"), lambda f: f.set("sw-a e1", mtu=1500), "mtu sw-a e1"),
        (lambda: two_sided(ON_PRIORITY_4), lambda f: f.set("sw-a e1", pfc_priorities=(3,)), "pfc sw-a e1"),
        (busy, lambda f: f.count("sw-a e1", {"rx_pause.3": 2e6, "tx_bytes": 1e6}), "pause_storm h1 p1"),
        (
            lambda: with_peer_link(two_sided(), (7, 101, 102)),
            lambda f: f.set("sw-b e1", tagged_vlans=()),
            "vlan sw-b e1",
        ),
        (two_sided, lambda f: f.set("sw-b e2", mtu=8000), "mtu sw-b e2"),
    ],
    ids=[
        "iwarp",
        "switchless",
        "pause",
        "lossy",
        "tcp",
        "priority-4",
        "mixed-models",
        "idle-peer-link",
        "jumbo-sizes",
    ],
)
def test_an_unusual_but_sound_design_is_adopted_as_it_is(build, damage, odd):
    assert odd_ones(build()) == []
    assert odd_ones(damage(build())) == [odd]


def test_crossed_cables_are_not_adopted_as_the_design():
    fabric = two_sided(hosts=3).uncable("h2 p1", "h2 p2").cable("h2 p1", "sw-b e2").cable("h2 p2", "sw-a e2")
    assert layout(adopted(fabric).intent) == layout(fabric.snapshot().intent)
    assert odd_ones(fabric) == ["miscabled h2"]


def test_a_mistyped_address_does_not_hide_its_port():
    fabric = two_sided(hosts=3).port("h3 p1", addresses=(Address(cidr="192.0.20.3/24", vlan=101),))
    assert odd_ones(fabric) == ["address h3 p1"]


def test_two_routed_sides_over_the_same_spines_stay_apart():
    fabric = leaf_spine(leaves=2).network("B", (102, "10.9.0.0/24"), (102, "10.9.1.0/24"))
    for index, leaf in enumerate(("l1", "l2")):
        other = f"m{index}"
        fabric.device(other, "switch", gateways=(Address(cidr=f"10.9.{index}.254/24", vlan=102),))
        fabric.trunk(f"{other} to-s1", f"s1 to-{other}", "B", routed=True)
        fabric.attach(f"{leaf}-h1 p2", f"{other} e1", "B", 1, subnet=index)
    assert layout(adopted(fabric).intent) == layout(fabric.snapshot().intent)


@pytest.mark.parametrize(
    ("fabric", "expected"),
    [
        (mlag_pair(), []),
        (with_vnics(two_sided("s2d"), "h1"), []),
        (two_sided().uncable("h1 p2"), [("Side", "B")]),
        (two_sided().set("h1 p1", "h1 p2", mtu=4500), [("MTU", "9000")]),
        (leaf_spine(), [("One routed network", "3 subnets")]),
        (switchless("nvme_rdma"), [("ECN", "150 to 1500 KB")]),
        (two_sided("tcp"), [("Carries storage", "192.0.2.0/24"), ("Carries storage", "198.51.100.0/24")]),
    ],
)
def test_only_what_the_devices_do_not_settle_is_labelled_a_guess(fabric, expected):
    assert guesses(fabric) == expected


def test_roce_with_nothing_to_keep_it_from_loss_gets_a_usual_design_as_a_guess():
    fabric = two_sided("iwarp").set("h1 p1", "h1 p2", "h2 p1", "h2 p2", transport="roce_v2")
    assert adopted(fabric).intent.profiles == (PRESETS["s2d"],)
    assert ("The rest", "as in Storage Spaces Direct") in guesses(fabric)


def test_subnets_that_are_not_storage_are_left_out_with_the_reason():
    fabric = two_sided("tcp").set("h1 p2", "h2 p2", mtu=1500)
    proposal = propose(bare(fabric), ["192.0.2.1", "sw-a.example.com"])
    assert proposal.networks == ()
    assert [(each.what, each.why) for each in proposal.left_out] == [
        ("192.0.2.0/24 on h1 p1 and h2 p1", "It carries management traffic."),
        ("198.51.100.0/24 on h1 p2 and h2 p2", "It has no RDMA, jumbo frames, storage logins or portals."),
    ]


def test_logins_give_the_transport_and_an_attachment_on_both_sides():
    portals = [
        Portal(address=address, port=port, protocols=("nvme_tcp",))
        for port, address in (("p1", "192.0.2.2"), ("p2", "198.51.100.2"))
    ]
    login = Login(protocol="nvme_tcp", address="192.0.2.2", live=True)
    fabric = two_sided("iwarp").device("h1", storage=Storage(logins=(login,)))
    fabric.device("h2").devices["h2"] = fabric.devices["h2"].replace(
        role="target", storage=Storage(portals=portals)
    )
    [attachment] = adopted(fabric).intent.attachments
    assert (attachment.name, attachment.networks) == ("h1 to h2", ("Storage A", "Storage B"))
    assert [each.transport for each in adopted(fabric).intent.profiles] == ["tcp"]
    assert odd_ones(fabric) == ["paths h1"]


def test_an_existing_intent_only_gains_what_it_lacks():
    whole = two_sided(hosts=3).snapshot()
    assert propose(whole).added_to(whole.intent) == whole.intent
    partial = two_sided(hosts=3).leave("A", "h3 p1", "sw-a e3").snapshot()
    proposal = propose(partial)
    assert ([each.extended for each in proposal.networks], proposal.profiles) == ([True], ())
    assert layout(proposal.added_to(partial.intent)) == layout(whole.intent)


def heard(*neighbours, listed=()):
    states = two_sided().port("sw-a e1", neighbours=neighbours).snapshot().states
    return [(each.name, each.address) for each in offers(states, listed)]


@pytest.mark.parametrize(
    ("advertised", "offered"),
    [("192.0.2.9", "192.0.2.9"), ("2001:DB8::9", "2001:db8::9")]
    + [(each, "") for each in ("169.254.1.1", "::ffff:169.254.1.1", "0.0.0.0", "224.0.0.1", "a.example", "")],
)
def test_only_a_plain_unicast_address_is_offered(advertised, offered):
    assert heard(Neighbour(system_name=" new\x1b\n", management_address=advertised)) == [("new", offered)]


def test_known_devices_and_the_firmware_beside_a_host_are_not_offered():
    firmware = Neighbour(chassis_id="02:00:00:00:00:01")
    assert heard(Neighbour(system_name="new"), firmware) == [("new", "")]
    assert heard(Neighbour(system_name="h1"), firmware) == []
    assert heard(Neighbour(system_name="NEW.example.com"), listed=["new"]) == []
