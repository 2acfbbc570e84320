"""Break one setting at random in a random healthy fabric."""

from hypothesis import given, settings
from hypothesis import strategies as st

from lossless.checks import evaluate
from lossless.findings import Outcome
from lossless.paths import Reach
from lossless.presets import PRESETS
from lossless.state import Settings
from tests.lossless.fabrics import leaf_spine, mlag_pair, switchless, two_sided, with_vnics


@st.composite
def fabrics(draw):
    key, hosts = draw(st.sampled_from(sorted(PRESETS))), draw(st.integers(2, 4))
    layouts = [
        lambda: two_sided(key, hosts=hosts),
        lambda: with_vnics(two_sided(key, hosts=hosts), "h1"),
        lambda: switchless(key),
        lambda: mlag_pair(key, hosts=hosts),
    ]
    if PRESETS[key].marking != "pcp":
        layouts += [lambda: leaf_spine(key, leaves=hosts), lambda: two_sided(key, hosts=hosts, tagged=False)]
    return draw(st.sampled_from(layouts))()


def breakages(profile, *, switch, vlan):
    """(setting, wrong value, code) for all that the profile asks of a port."""
    yield "mtu", 1500, "mtu"
    if vlan:
        yield "tagged_vlans", (7,), "vlan"
    if profile.flow_control == "pfc":
        yield "pfc_priorities", (), "pfc"
        yield "pfc_priorities", (0, profile.storage_priority), "pfc"
    if profile.is_roce:
        yield "pause", "receive", "global_pause"
    if profile.classes:
        yield "ets_percent", {0: 100}, "ets"
        yield "queue_map", dict.fromkeys(range(8), 0), "ets"
        yield "trust", "none", "trust"
    if profile.ecn:
        yield "ecn", {}, "ecn"
    if profile.marking == "dscp":
        yield "dscp_map", {48: 6}, "priority_map"
        yield "strict_priorities", (), "cnp"
    if switch:
        if profile.marking == "pcp":
            yield "pcp_map", {7: 7}, "priority_map"
        if profile.watchdog:
            yield "watchdog", False, "watchdog"
        if profile.flow_control == "pfc":
            yield "lossless_mtu", 2240, "mtu"
        return
    if profile.transport != "tcp":
        yield "transport", "roce_v1", "transport"
    if profile.classes:
        yield "willing", True, "willing"
        yield "rdma_priority", 1, "marking"
    if profile.marking == "dscp":
        yield "rdma_dscp", 0, "marking"
        yield "cnp_dscp", 0, "cnp"


@st.composite
def cases(draw):
    fabric = draw(fabrics())
    member = draw(st.sampled_from([ref for members in fabric.members.values() for ref in members]))
    port, switch = fabric.ports[member.device][member.port], fabric.devices[member.device].role == "switch"
    options = list(breakages(fabric.profile, switch=switch, vlan=port.in_force.tagged_vlans))
    return fabric, member, port, draw(st.sampled_from(options))


def spoil(fabric, member, port, setting, value):
    """Set a value where a device keeps it, and return the port to blame."""
    beneath = [f"{member.device} {name}" for name in port.members]
    if port.kind == "vnic" and setting not in (
        "mtu",
        "tagged_vlans",
        "transport",
        "rdma_priority",
        "rdma_dscp",
    ):
        fabric.set(*beneath, **{setting: value})
        return port.members[0]
    fabric.set(str(member), *(beneath if port.kind == "lag" else ()), **{setting: value})
    return port.name


@settings(max_examples=400)
@given(cases())
def test_the_expected_code_appears_there_and_nothing_elsewhere(case):
    fabric, member, port, (setting, value, code) = case
    blamed = spoil(fabric, member, port, setting, value)
    for skip in ({"drift"}, ()):
        found = [
            (each.code, each.device, each.port) for each in evaluate(fabric.snapshot(), skip=skip).findings
        ]
        assert found == [("mlag" if port.mlag_id else code, member.device, blamed)]


@settings(max_examples=150)
@given(cases())
def test_an_unknown_value_is_neither_a_finding_nor_a_pass(case):
    fabric, member, port, (setting, _, code) = case
    if setting in ("queue_map", "strict_priorities"):
        setting, code = "mtu", "mtu"
    fabric.set(str(member), *(f"{member.device} {name}" for name in port.members), **{setting: None})
    report = evaluate(fabric.snapshot())
    assert report.findings == ()
    outcomes = {(each.code, each.device): each.outcome for each in report.results}
    assert outcomes[code, member.device] is Outcome.NOT_CHECKED


@settings(max_examples=150)
@given(fabrics(), st.data())
def test_findings_and_reach_hold_together_in_any_wreck(fabric, data):
    places = [f"{device} {port}" for device, ports in fabric.ports.items() for port in ports]
    damages = [
        lambda place: fabric.set(place, **dict.fromkeys(Settings.model_fields)),
        lambda place: fabric.set(place, **dict.fromkeys(Settings.model_fields, "unsupported")),
        lambda place: fabric.set(place, tagged_vlans=(), untagged_vlan=101, mtu=1500, pfc_priorities=()),
        lambda place: fabric.port(place, link_up=False),
        lambda place: fabric.port(place, name="renamed"),
        lambda place: fabric.uncable(place),
        lambda place: fabric.leave("A", place),
        lambda place: fabric.unreadable.update({place.split()[0]: "timed out"}),
        lambda place: fabric.devices.pop(place.split()[0], None),
        lambda place: fabric.count(place, {"rx_pause": 1e7, "tx_bytes": 0, "crc_errors": 900, "rx_drops": 5}),
    ]
    for damage, place in data.draw(
        st.lists(st.tuples(st.sampled_from(damages), st.sampled_from(places)), max_size=8)
    ):
        damage(place)
    snapshot = fabric.snapshot()
    report, peers = evaluate(snapshot), Reach(snapshot).peers()
    failed = {(each.code, each.device) for each in report.results if each.outcome is Outcome.FAIL}
    members = {ref for _, ref in snapshot.intent.memberships()}
    for finding in report.findings:
        assert (finding.code, finding.device) in failed
        assert set(finding.fix_ports) <= members
    assert bool(failed) == bool(report.findings)
    assert all(end in peers[peer] for end in peers for peer in peers[end])
