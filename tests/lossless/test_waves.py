"""Which steps may go together, and who would lose storage if they did."""

import pytest

from lossless.exposure import DeviceStep, Prover
from lossless.state import Address, Settings
from lossless.steps import AddressEffect, Impact, Step, effects_between
from lossless.waves import arrange
from tests.lossless.fabrics import mlag_pair, ref, switchless, two_sided, with_vnics


def flap(*ports):
    return Step(title="Flap", impact=Impact.LINK_FLAP, ports=ports)


def setting(port, name, before, after):
    effects = effects_between({port: Settings(**{name: before})}, {port: Settings(**{name: after})})
    return Step(title="Set", ports=(port,), effects=effects)


def exposure(fabric, *steps):
    return Prover(fabric.snapshot()).exposure([[DeviceStep(*each) for each in steps]])


def waves(fabric, steps):
    now = fabric.snapshot()
    return arrange(now, now.intent, steps, set())


def one_sided(**options):
    fabric = two_sided(**options)
    del fabric.members["B"]
    return fabric


@pytest.mark.parametrize(
    ("build", "one", "other"),
    [
        pytest.param(two_sided, "sw-a e1", "sw-b e2", id="different-hosts-on-each-side"),
        pytest.param(switchless, "h1 p1", "h2 p2", id="direct-cables"),
        pytest.param(mlag_pair, "sw-a po11", "sw-b e1", id="mlag"),
        pytest.param(lambda: with_vnics(two_sided(), "h1"), "h1 p1", "h1 smb2", id="vnics"),
    ],
)
def test_either_path_may_go_but_not_both_and_not_while_the_other_is_down(build, one, other):
    first, second = ((ref(place).device, flap(ref(place).port)) for place in (one, other))
    assert exposure(build(), first).safe and exposure(build(), second).safe
    assert exposure(build(), first, second).outages == {"h1", "h2"}
    broken = exposure(build().port(other, link_up=False), first)
    assert (broken.outages, len(broken.refusals)) == (set(), 1)


def test_moving_the_only_path_to_another_vlan_is_an_outage_though_it_works_afterwards():
    moves = [("sw-a", setting(port, "untagged_vlan", 101, 201)) for port in ("e1", "e2")]
    assert exposure(one_sided(tagged=False), *moves).outages == {"h1", "h2"}
    assert exposure(two_sided(tagged=False), *moves).safe
    assert exposure(one_sided(), ("sw-a", setting("e1", "tagged_vlans", (101,), (101, 201)))).safe


def test_replacing_the_only_address_is_an_outage_and_adding_one_is_not():
    old, new = Address(cidr="192.0.2.1/24", vlan=101), Address(cidr="192.0.2.9/24", vlan=101)

    def leaving(*after):
        effect = AddressEffect(port="p1", before=(old,), after=after)
        return exposure(one_sided(), ("h1", Step(title="Address", ports=("p1",), address_effects=(effect,))))

    assert (leaving(new).outages, leaving(old, new).outages) == ({"h1", "h2"}, set())


def test_a_cabled_host_that_is_in_no_network_is_not_taken_to_be_safe():
    fabric = two_sided(hosts=3).leave("A", "h3 p1").leave("B", "h3 p2")
    assert exposure(fabric, ("sw-a", flap("e1", "e2", "e3"))).blind == {ref("sw-a e3")}


def test_a_reboot_takes_the_ports_that_its_step_does_not_name():
    reboot = Step(title="Reboot", kind="reboot", impact=Impact.REBOOT, ports=("p1",))
    [wave] = waves(two_sided(), {"h1": [reboot]})
    assert (wave.sides, wave.exposure.outages) == ({"A", "B"}, {"h1", "h2"})


@pytest.mark.parametrize("ports", [("bond0",), ("p1", "p2")])
def test_a_step_on_a_whole_bond_goes_one_node_at_a_time(ports):
    arranged = waves(mlag_pair(), {name: [flap(*ports)] for name in ("h1", "h2")})
    assert [(wave.kind, wave.title) for wave in arranged] == [("node", "h1"), ("node", "h2")]


def test_bonded_hosts_change_one_cable_each_at_a_time():
    steps = {f"h{number}": [flap("p1"), flap("p1"), flap("p2")] for number in range(1, 6)}
    arranged = waves(mlag_pair(hosts=5), steps)
    assert [sorted(each.step.ports for stage in wave.stages for each in stage) for wave in arranged] == [
        [("p1",)] * 10,
        [("p2",)] * 5,
    ]
    assert all(wave.exposure.safe for wave in arranged)


def test_a_side_is_unsettled_from_its_first_wave_until_its_last():
    now = two_sided().snapshot()
    proposed = now.intent.replace(profiles=(now.intent.profiles[0].replace(flow_control="none"),))
    steps = {name: [setting("e1", "pfc_priorities", (3,), ())] for name in ("sw-a", "sw-b")}
    steps["h1"] = [setting("p1", "pfc_priorities", (3,), ()).replace(ports=("p1", "p2"))]
    assert [(wave.title, wave.unsettled_sides) for wave in arrange(now, proposed, steps, set())] == [
        ("Side A", {"A"}),
        ("Side B", {"A", "B"}),
        ("h1", set()),
    ]


@pytest.mark.parametrize("readable", [True, False])
def test_steps_that_no_order_makes_safe_are_each_proved_only_a_few_times(monkeypatch, readable):
    fabric, proofs, prove = two_sided(hosts=20), [], Prover.exposure
    if not readable:
        fabric.unreadable["sw-b"] = "No reply."
    monkeypatch.setattr(Prover, "exposure", lambda *given: proofs.append(1) or prove(*given))
    assert len(waves(fabric, {f"h{number}": [flap("p1", "p2")] for number in range(1, 21)})) == 20
    assert len(proofs) <= 40
