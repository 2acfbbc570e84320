import cProfile
import gc
import pstats

import pytest

from lossless.checks import CHECKS, Judge, evaluate
from lossless.findings import Outcome
from lossless.paths import Reach
from lossless.presets import PRESETS
from lossless.state import Address, Ecn, Settings
from tests.lossless.fabrics import (
    SIDES,
    Fabric,
    findings,
    leaf_spine,
    mlag_pair,
    ref,
    two_sided,
    with_vnics,
)

NO_DSCP = {"trust": "pcp"} | dict.fromkeys(("dscp_map", "rdma_dscp", "cnp_dscp", "ecn"), "unsupported")
NO_QOS = dict.fromkeys(("pfc_priorities", "ets_percent", "ecn", "watchdog", "dscp_map"), "unsupported")


def outcome(fabric, code, device):
    results = evaluate(fabric.snapshot()).results
    return next((each.outcome, each.reason) for each in results if (each.code, each.device) == (code, device))


def chain(profile="nvme_rdma", member=True):
    """h1 - left - middle - right - h2, bridged."""
    fabric = Fabric(profile).network("A", SIDES["A"])
    for switch in ("left", "middle", "right"):
        fabric.device(switch, "switch")
    fabric.trunk("left up", "middle west", "A", member=member).trunk(
        "right up", "middle east", "A", member=member
    )
    return fabric.attach("h1 p1", "left e1", "A", 1).attach("h2 p1", "right e1", "A", 2)


def cut(fabric, *places):
    for place in places:
        fabric.port(place, link_up=False)
    return fabric


def addressed(cidr, vlan=101):
    return two_sided().port("h1 p1", addresses=(Address(cidr=cidr, vlan=vlan),))


CASES = {
    "cable out": (lambda: cut(two_sided(), "h1 p1", "sw-a e1"), ["critical link_down h1 p1"]),
    "cable out and forgotten": (
        lambda: cut(two_sided(), "h1 p1", "sw-a e1").uncable("h1 p1"),
        ["critical link_down h1 p1"],
    ),
    "switch port shut": (
        lambda: cut(two_sided(), "h1 p1", "sw-a e1").port("sw-a e1", enabled=False),
        ["critical link_down sw-a e1"],
    ),
    "one LAG member out": (lambda: cut(mlag_pair(), "sw-a e49", "sw-b e49"), ["warning link_down sw-a e49"]),
    "vNIC down with its port": (
        lambda: cut(with_vnics(two_sided(), "h1"), "h1 p1", "h1 smb1", "sw-a e1"),
        ["critical link_down h1 p1"],
    ),
    "vNIC down alone": (
        lambda: cut(with_vnics(two_sided(), "h1"), "h1 smb1"),
        ["critical link_down h1 smb1"],
    ),
    "no LLDP": (lambda: two_sided().uncable("h1 p1"), ["warning cable_unknown h1 p1"]),
    "no such port": (lambda: two_sided().join("A", "h1 p9"), ["critical port_missing h1 p9"]),
    "card gone": (
        lambda: cut(two_sided(), "sw-a e1").uncable("h1 p1").port("h1 p1", name="gone"),
        ["critical port_missing h1 p1"],
    ),
    "trunk lacks the VLAN": (
        lambda: chain().set("middle east", tagged_vlans=()),
        ["critical vlan middle east"],
    ),
    "unmanaged trunk lacks the VLAN": (
        lambda: chain(member=False).set("middle east", tagged_vlans=()),
        ["critical no_path h2"],
    ),
    "unmanaged and right": (lambda: two_sided().leave("A", "sw-a e1"), ["info unmanaged_hop sw-a e1"]),
    "unmanaged access port lacks the VLAN": (
        lambda: two_sided().leave("A", "sw-a e1").set("sw-a e1", tagged_vlans=()),
        ["critical unmanaged_hop sw-a e1"],
    ),
    "switch without PFC": (
        lambda: chain().set("middle east", "middle west", **NO_QOS),
        ["critical lossy_switch middle"],
    ),
    "switch without PFC under TCP": (lambda: chain("tcp").set("middle east", "middle west", **NO_QOS), []),
    "switch without ECN": (
        lambda: two_sided().set("sw-a e1", "sw-a e2", ecn="unsupported"),
        ["info ecn sw-a"],
    ),
    "end without PFC": (
        lambda: two_sided().set("h1 p1", pfc_priorities="unsupported"),
        ["critical pfc h1 p1"],
    ),
    "end without DSCP under 802.1p": (lambda: two_sided("s2d").set("h1 p1", **NO_DSCP), []),
    "end without DSCP under DSCP": (lambda: two_sided().set("h1 p1", **NO_DSCP), ["critical marking h1 p1"]),
    "its tag is trusted too": (
        lambda: two_sided().set("h1 p1", **NO_DSCP).set("sw-a e1", "h2 p1", trust="both"),
        [],
    ),
    "its tag is trusted only at first": (
        lambda: chain().set("h1 p1", **NO_DSCP).set("left e1", "h2 p1", trust="both"),
        ["critical marking h1 p1"],
    ),
    "its tag is not trusted by its peer": (
        lambda: two_sided().set("h1 p1", **NO_DSCP).set("sw-a e1", trust="both"),
        ["warning marking h1 p1"],
    ),
    "its tag is trusted on its own way": (
        lambda: (
            chain().set("h1 p1", **NO_DSCP).set("left e1", "middle west", "right up", "h2 p1", trust="both")
        ),
        [],
    ),
    "RDMA off": (
        lambda: two_sided("s2d").set("h1 p1", transport="none", rdma_priority="unsupported"),
        ["critical transport h1 p1"],
    ),
    "switch without DSCP": (
        lambda: chain().set("middle east", "middle west", trust="pcp", dscp_map="unsupported"),
        ["critical lossy_switch middle"],
    ),
    "trust right by chance": (lambda: two_sided().set("sw-a e1", trust="pcp"), ["warning trust sw-a e1"]),
    "ECN thresholds": (
        lambda: two_sided().set("sw-a e1", ecn={3: Ecn(min_bytes=1, max_bytes=2)}),
        ["warning drift sw-a e1"],
    ),
    "host-wide setting": (
        lambda: (
            two_sided().device("h1", device_wide=("pfc_priorities",)).set("h1 p1", "h1 p2", pfc_priorities=())
        ),
        ["critical pfc h1"],
    ),
    "MLAG half whose twin is unknown": (
        lambda: mlag_pair().set("sw-a po11", pfc_priorities=()).set("sw-b po11", pfc_priorities=None),
        ["critical pfc sw-a po11"],
    ),
    "one LAG member without PFC": (
        lambda: mlag_pair().set("sw-a e50", pfc_priorities=()),
        ["critical pfc sw-a e50"],
    ),
    "small switch and small hosts": (
        lambda: two_sided().set("h1 p1", "sw-a e2", mtu=1500),
        ["warning mtu h1 p1", "warning mtu sw-a e2"],
    ),
    "hosts larger than the switch": (
        lambda: two_sided().set("h1 p1", "h2 p1", mtu=9600),
        ["critical mtu h1 p1", "critical mtu h2 p1"],
    ),
    "802.1p over routed links": (lambda: leaf_spine("s2d"), ["critical untagged l1"]),
    "RoCE v1 over a router": (
        lambda: leaf_spine(PRESETS["s2d"].replace(transport="roce_v1")),
        ["critical transport l1"],
    ),
    "reboot": (lambda: two_sided().device("h1", reboot_pending=True), ["warning reboot_pending h1"]),
    "slow port": (lambda: two_sided().port("h1 p1", speed_mbps=10_000), ["warning speed h1 p1"]),
    "slow LAG member": (lambda: mlag_pair().port("sw-a e50", speed_mbps=10_000), ["warning speed sw-a e50"]),
    "no FEC": (
        lambda: two_sided().port("sw-a e1", fec="off").port("sw-a e2", fec="RS").port("sw-b e1", fec="rs"),
        ["warning fec sw-a e1"],
    ),
    "wrong subnet": (lambda: addressed("203.0.113.1/24"), ["warning address h1 p1"]),
    "wrong prefix": (lambda: addressed("192.0.2.1/25"), ["warning address h1 p1"]),
    "address on another VLAN": (lambda: addressed("192.0.2.1/24", 7), ["warning address h1 p1"]),
    "same address": (lambda: addressed("192.0.2.2/24"), ["critical duplicate h1 p1"]),
    "same MAC": (
        lambda: two_sided().port("h1 p1", mac="02:00:00:00:00:01").port("h2 p1", mac="02:00:00:00:00:01"),
        ["critical duplicate h1 p1"],
    ),
    "flapping": (
        lambda: two_sided().count("h1 p1", {"link_flaps": 4}).count("sw-a e1", {"link_flaps": 4}),
        ["warning flapping h1 p1"],
    ),
    "one reset": (lambda: two_sided().count("h1 p1", {"link_flaps": 2}), []),
    "two bad cables": (
        lambda: (
            two_sided()
            .count("sw-a e1", {"crc_errors": 60})
            .count("sw-a e2", {"tx_errors": 0})
            .count("h2 p1", {"crc_errors": 60})
        ),
        ["warning link_errors h2 p1", "warning link_errors sw-a e1"],
    ),
    "drops": (
        lambda: two_sided().count("sw-a e1", {"rx_drops.3": 9}).count("h1 p1", {"rdma_retransmits": 900}),
        ["critical lossless_drops sw-a e1"],
    ),
    "drops in another class": (lambda: two_sided().count("sw-a e1", {"tx_drops.3": 0, "tx_drops": 900}), []),
    "drops beside another side's fault": (
        lambda: two_sided().set("h1 p2", pfc_priorities=()).count("h1 p1", {"rx_drops.3": 900}),
        ["critical lossless_drops h1 p1", "critical pfc h1 p2"],
    ),
    "drops downstream of a wrong map": (
        lambda: chain().set("left e1", dscp_map={48: 6}).count("h2 p1", {"rx_drops.3": 900}),
        ["critical priority_map left e1"],
    ),
    "retransmissions": (
        lambda: two_sided().count("h1 p1", {"rdma_retransmits": 900}),
        ["warning retransmissions h1 p1"],
    ),
    "watchdog": (
        lambda: two_sided().count("sw-a e1", {"watchdog_events.3": 1, "tx_drops.3": 900}),
        ["critical watchdog_fired sw-a e1"],
    ),
    "application marks wrongly": (
        lambda: two_sided().count("h1 p1", {"rdma_tx_bytes": 5e10, "tx_bytes.3": 0}),
        ["critical wrong_class h1 p1"],
    ),
    "switch classes wrongly": (
        lambda: (
            two_sided()
            .count("h1 p1", {"tx_bytes.3": 5e10})
            .count("sw-a e1", {"rx_bytes": 5e10, "rx_bytes.3": 0})
        ),
        ["critical wrong_class sw-a e1"],
    ),
    "PFC before ECN": (
        lambda: two_sided().count("sw-a e1", {"tx_pause.3": 5e5, "rx_bytes": 9e10, "ecn_marks.3": 0}),
        ["warning ecn_not_marking sw-a"],
    ),
    "no notifications": (
        lambda: two_sided().count("h1 p1", {"ecn_marks": 9000, "cnp_sent": 0}),
        ["warning dcqcn h1 p1"],
    ),
    "no reaction": (
        lambda: two_sided().count("h1 p1", {"cnp_sent": 9000}).count("h2 p1", {"cnp_handled": 0}),
        ["warning dcqcn h1 p1"],
    ),
}


@pytest.mark.parametrize(("build", "expected"), CASES.values(), ids=CASES)
def test_one_cause_gives_one_finding(build, expected):
    assert findings(build()) == expected


def test_a_finding_says_where_what_who_and_how_to_fix():
    (finding,) = evaluate(chain().set("middle east", pfc_priorities=()).snapshot()).findings
    assert finding.model_dump() == {
        "code": "pfc",
        "severity": "critical",
        "device": "middle",
        "port": "east",
        "subject": "pfc_priorities",
        "summary": "middle east does not pause priority 3, so storage is dropped under load.",
        "expected": "3",
        "actual": "off",
        "fix": "Turn PFC on for priority 3.",
        "affected": ("h1", "h2"),
        "fix_ports": (ref("middle east"),),
    }


def test_back_pressure_is_followed_across_switches():
    fabric = chain()
    for place in ("h1 p1", "left up", "middle east", "right e1"):
        fabric.count(place, {"rx_pause_us.3": 55e6})
    (finding,) = evaluate(fabric.snapshot()).findings
    assert (finding.key, finding.affected) == (("pause_storm", "h2", "p1", ""), ("h1",))
    assert findings(fabric.count("right e1", {"rx_pause_us.3": 0})) == ["critical pause_storm right"]
    (finding,) = evaluate(fabric.count("right up", {"rx_pause_us.3": 55e6}).snapshot()).findings
    assert finding.summary.startswith("Pauses on middle and right wait on each other: a deadlock.")


@pytest.mark.parametrize("cables_known", [True, False])
def test_a_dead_switch_is_one_finding(cables_known):
    fabric = cut(two_sided(), "h1 p1", "h2 p1")
    fabric.unreadable["sw-a"] = "timed out"
    if not cables_known:
        fabric.uncable("h1 p1", "h2 p1")
    assert findings(fabric) == ["critical unreadable sw-a"]


def test_nothing_passes_on_an_unreadable_device_whatever_its_old_state():
    fabric = two_sided().set("sw-a e1", pfc_priorities=())
    fabric.unreadable["sw-a"] = "timed out"
    assert findings(fabric) == ["warning unreadable sw-a"]
    results = evaluate(fabric.snapshot()).results
    assert {each.outcome for each in results if each.device == "sw-a" and each.code != "unreadable"} == {
        Outcome.NOT_CHECKED
    }
    assert outcome(fabric, "no_path", "h1") == (Outcome.NOT_CHECKED, "sw-a could not be read.")


def test_a_lossless_path_across_a_read_only_switch_is_a_finding():
    fabric = chain(member=False).join("A", "left up", "right up")
    fabric.port("middle east", in_force=Settings()).port("middle west", in_force=Settings())
    fabric.read_only = ("middle",)
    (finding,) = evaluate(fabric.snapshot()).findings
    assert (finding.key, finding.affected) == (("lossy_switch", "middle", "", ""), ("h1", "h2"))


def test_a_fabric_with_no_networks_has_no_findings():
    fabric = cut(two_sided(), "h1 p1").set("sw-a e1", mtu=1).count("sw-a e1", {"crc_errors": 9000})
    fabric.members.clear()
    assert findings(fabric) == []


def test_counter_checks_are_left_out_without_counters_and_unchecked_where_one_device_lacks_them():
    codes = {each.code for each in evaluate(two_sided().snapshot(), skip={"pfc"}).results}
    assert codes == {code for code, check in CHECKS.items() if not check.uses_counters} - {"pfc"}
    snapshot = two_sided().count("h1 p1", {"crc_errors": 0}).snapshot()
    results = evaluate(snapshot.replace(activity={"h1": snapshot.activity["h1"]})).results
    outcomes = {each.device: each.outcome for each in results if each.code == "link_errors"}
    assert (outcomes["h1"], outcomes["h2"]) == (Outcome.PASS, Outcome.NOT_CHECKED)


def test_a_saved_configuration_that_was_not_read_is_not_a_pass():
    assert outcome(two_sided().device("h1", saved_known=False), "unsaved", "h1")[0] is Outcome.NOT_CHECKED


def test_the_work_grows_with_links_and_not_with_pairs():
    def calls(leaves):
        fabric = Fabric().network("A", SIDES["A"]).device("spine", "switch")
        for leaf in range(leaves):
            fabric.device(f"l{leaf}", "switch").trunk(f"l{leaf} up", f"spine e{leaf}", "A")
            for number in range(3 * leaf + 1, 3 * leaf + 4):
                fabric.attach(f"h{number} p1", f"l{leaf} e{number}", "A", number)
        snapshot = fabric.count("h1 p1", {}).snapshot()
        with cProfile.Profile() as profile:
            evaluate(snapshot)
            Reach(snapshot).peers()
        return pstats.Stats(profile).total_calls

    assert calls(60) < 11 * calls(6)


def test_the_garbage_collector_is_left_running():
    evaluate(two_sided().snapshot())
    assert gc.isenabled()


def test_a_judge_that_is_used_again_finds_what_a_fresh_one_does():
    fabric, judge = two_sided(), Judge()
    edits = [
        lambda: fabric.count("sw-a e1", {"crc_errors": 5000}),
        lambda: fabric.count("sw-a e1", {"crc_errors": 0, "rx_drops.3": 900}),
        lambda: fabric.set("sw-a e1", pfc_priorities=()),
        lambda: fabric.set("sw-a e1", pfc_priorities=(3,)),
        lambda: fabric.count("sw-a e1", {"rx_drops.3": 0}),
    ]
    codes = []
    for edit in edits:
        edit()
        report = judge.evaluate(fabric.snapshot())
        assert report == evaluate(fabric.snapshot())
        codes.append([each.code for each in report.findings])
    assert codes == [["link_errors"], ["lossless_drops"], ["pfc"], ["lossless_drops"], []]


def test_devices_that_nothing_depends_on_come_and_go_without_the_settings_being_judged_again(monkeypatch):
    known, judge = (
        two_sided().set("sw-a e1", pfc_priorities=()).count("sw-a e1", {"crc_errors": 0}).snapshot(),
        Judge(),
    )
    before = judge.evaluate(known)
    grown = known.replace(
        unreadable={"new": "Not yet.", "panel": "Plain."}, unmanaged=("panel",), read_only=("new",)
    )
    with monkeypatch.context() as patched:
        patched.setattr("lossless.checks._strangers", lambda _: set())
        expected = evaluate(grown)
    assert [(each.code, each.device) for each in expected.findings] == [
        ("pfc", "sw-a"),
        ("unreadable", "new"),
    ]
    monkeypatch.delattr("lossless.checks._check_settings")
    assert (judge.evaluate(grown), judge.evaluate(known)) == (expected, before)
