"""Faults reported from the field. Each case asserts every finding, so a second one for a cause fails it."""

import pytest

from lossless.checks import evaluate
from lossless.findings import Outcome
from lossless.state import Adapter, Address, Neighbour, RdmaCluster, StorageHealth
from tests.lossless.fabrics import findings, leaf_spine, mlag_pair, ref, two_sided, with_peer_link, with_vnics

GB = 1e9


def only(fabric):
    (finding,) = evaluate(fabric.snapshot()).findings
    return finding


def test_pfc_left_off_by_two_lldp_speakers():
    fabric = two_sided()
    speakers = (Neighbour(chassis_id="0c:42:a1:00:00:01"), Neighbour(system_name="h1"))
    fabric.port("sw-a e1", configured=fabric.settings("sw-a e1"), neighbours=speakers)
    fabric.set("sw-a e1", pfc_priorities=())
    assert findings(fabric) == ["critical pfc_not_running sw-a e1"]
    assert only(fabric).summary == (
        "PFC is configured on sw-a e1 but not running. "
        "The port hears two LLDP speakers, so DCBX cannot settle."
    )


def untagged_link(profile):
    fabric = (
        two_sided(profile).set("h1 p1", tagged_vlans=()).set("sw-a e1", tagged_vlans=(), untagged_vlan=101)
    )
    return fabric.port("h1 p1", addresses=(Address(cidr="192.0.2.1/24"),))


def test_an_untagged_link_loses_the_priority():
    fabric = untagged_link("s2d").count("h1 p1", {"rdma_tx_bytes": 40 * GB, "tx_bytes.3": 0})
    assert findings(fabric) == ["critical untagged h1 p1"]
    assert only(fabric).fix_ports == (ref("h1 p1"), ref("sw-a e1"))


def test_an_untagged_link_is_only_drift_under_dscp():
    assert findings(untagged_link("nvme_rdma")) == ["warning drift h1 p1", "warning drift sw-a e1"]


def test_rdma_that_nothing_marks():
    fabric = two_sided().set("h1 p1", rdma_dscp=0, rdma_priority=0)
    fabric.count("h1 p1", {"rdma_tx_bytes": 50 * GB, "tx_bytes.3": 0, "rx_pause.3": 0})
    assert findings(fabric) == ["critical marking h1 p1"]
    assert only(fabric).summary == "h1 p1 sends RDMA as DSCP 0, but the fabric expects 26."


def test_a_host_that_trusts_the_wrong_field():
    fabric = two_sided(tagged=False).set("h1 p1", trust="pcp", dscp_map={})
    fabric.count("h1 p1", {"rx_drops": 9000, "tx_pause.3": 0})
    assert findings(fabric) == ["critical trust h1 p1"]
    assert only(fabric).summary == (
        "h1 p1 trusts 802.1p, but the fabric marks with DSCP. Storage lands on priority 0."
    )


def test_a_willing_host_that_learned_the_wrong_priority():
    fabric = two_sided("s2d").set("h1 p1", willing=True)
    fabric.port("h1 p1", configured=fabric.settings("h1 p1")).set("h1 p1", "sw-a e1", pfc_priorities=(4,))
    assert findings(fabric) == ["critical willing h1 p1"]
    finding = only(fabric)
    assert (
        finding.summary
        == "h1 p1 is willing and runs PFC 4, learned from sw-a e1. Its own setting, 3, is ignored."
    )
    assert finding.fix_ports == (ref("h1 p1"), ref("sw-a e1"))


def test_a_small_host_mtu_lowers_the_rdma_packet_size():
    fabric = two_sided().set("h2 p1", mtu=1500)
    assert findings(fabric) == ["warning mtu h2 p1"]
    assert only(fabric).summary.endswith("RDMA falls back to 1024-byte packets.")


def test_a_small_switch_mtu_stalls_large_io():
    fabric = two_sided().set("sw-a e2", mtu=1500)
    assert findings(fabric) == ["critical mtu sw-a e2"]
    finding = only(fabric)
    assert (finding.expected, finding.actual, finding.affected) == ("9000", "1500", ("h2",))


def test_one_stuck_nic_pauses_everyone():
    fabric = two_sided(hosts=3).set("sw-a e1", "sw-a e2", "sw-a e3", watchdog=False)
    fabric.count("sw-a e2", {"rx_pause.3": 2e6, "tx_bytes": 1000, "ecn_marks": 0})
    for number in (1, 3):
        fabric.count(f"sw-a e{number}", {"tx_pause.3": 1e6, "rx_bytes": 1000, "ecn_marks": 0})
        fabric.count(f"h{number} p1", {"rx_pause.3": 1e6, "tx_bytes": 1000, "rdma_retransmits": 900})
    assert findings(fabric) == ["critical pause_storm h2 p1", "warning watchdog sw-a"]
    assert evaluate(fabric.snapshot()).findings[0].affected == ("h1", "h3")


def test_one_bad_cable_shows_errors_on_every_switch():
    fabric = leaf_spine(spines=1).count("s1 to-l1", {"crc_errors": 5000}).count("l1 to-s1", {"crc_errors": 0})
    for leaf in ("l2", "l3"):
        fabric.count(f"s1 to-{leaf}", {"tx_errors": 2500}).count(f"{leaf} to-s1", {"crc_errors": 2500})
    assert findings(fabric) == ["critical link_errors s1 to-l1"]
    assert only(fabric).summary == (
        "The cable from l1 to-s1 to s1 to-l1 damages frames. "
        "The errors on l2 to-s1 and l3 to-s1 are passed on from it."
    )
    assert only(fabric).fix_ports == ()


def test_the_halves_of_an_mlag_differ():
    no_policy = {"pfc_priorities": (), "trust": "none", "ets_percent": {}, "ecn": {}}
    fabric = mlag_pair().set("sw-a po11", "sw-a e1", **no_policy)
    assert findings(fabric) == ["critical mlag sw-a po11"]
    assert only(fabric).fix_ports == (ref("sw-a po11"),)


def test_storage_crosses_a_peer_link_that_is_not_lossless():
    fabric = with_peer_link(two_sided(), (101, 102)).attach("h3 p1", "sw-b e3", "A", 3)
    fabric.attach("h3 p2", "sw-a e3", "B", 3).count("sw-a e49", {"tx_drops.3": 12_000})
    assert findings(fabric) == ["critical unmanaged_hop sw-a e49"]
    assert only(fabric).affected == ("h1", "h2", "h3")


def test_roce_v1_meets_roce_v2():
    fabric = two_sided().set("h1 p1", transport="roce_v1")
    assert findings(fabric) == ["critical transport h1 p1"]
    assert only(fabric).fix_ports == (ref("h1 p1"),)
    fabric.device("h1", adapters=(Adapter(name="nic", transports=("roce_v1",)),))
    assert only(fabric).fix == "nic cannot speak RoCE v2. Replace the card, or choose another profile."
    assert only(fabric).fix_ports == ()


def test_one_cluster_node_without_pfc():
    assert findings(two_sided("s2d", hosts=3).set("h3 p1", pfc_priorities=())) == ["critical pfc h3 p1"]


@pytest.mark.parametrize("places", [("h1 p1", "h1 p2"), ("sw-a e1", "sw-a e2")])
def test_settings_that_will_not_survive_a_reboot(places):
    fabric = two_sided()
    for place in places:
        fabric.port(place, saved=fabric.settings(place).replace(pfc_priorities=(), trust="pcp"))
    assert findings(fabric) == [f"warning unsaved {ref(places[0]).device}"]
    assert only(fabric).summary == f"On {places[0]} and {places[1]}, PFC and Trust will not survive a reboot."


def test_another_program_owns_the_nic():
    fabric = two_sided().port("h1 p1", owner="lldpad").set("h1 p1", pfc_priorities=(), ets_percent={})
    assert findings(fabric) == ["critical other_owner h1 p1"]
    assert only(fabric).fix_ports == ()


def test_old_firmware_is_compared_within_its_model():
    fabric = two_sided(hosts=3)
    for host, firmware in (("h1", "14.9.1822"), ("h2", "14.32.1010")):
        fabric.device(host, adapters=(Adapter(name="nic", model="X4", firmware=firmware),))
    assert findings(fabric) == ["warning versions h1"]
    assert only(fabric).summary == "nic in h1 has firmware 14.9.1822; other X4 cards have 14.32.1010."


def test_mixed_drivers():
    fabric = two_sided(hosts=3)
    for host, version in (("h1", "23.10"), ("h2", "24.4"), ("h3", "23.10")):
        fabric.device(host, adapters=(Adapter(name="nic", model="X5", driver_version=version),))
    assert findings(fabric) == ["warning versions h2"]


def test_pfc_is_on_and_there_is_no_headroom():
    fabric = two_sided(hosts=3).set("sw-a e1", "sw-a e2", headroom_bytes=0)
    for place in ("sw-a e1", "sw-a e2"):
        fabric.count(place, {"tx_pause.3": 80_000, "rx_drops.3": 3000, "rx_bytes": 90 * GB})
    assert findings(fabric) == ["critical headroom sw-a e1", "critical headroom sw-a e2"]


@pytest.mark.parametrize(
    ("profile", "expected"),
    [("nvme_rdma", ["warning ecn sw-a"]), ("ecn_only", ["critical ecn sw-a e1", "critical ecn sw-a e2"])],
)
def test_ecn_is_intended_and_nothing_marks(profile, expected):
    fabric = two_sided(profile).set("sw-a e1", "sw-a e2", ecn={})
    fabric.count("sw-a e1", {"tx_pause.3": 500_000, "ecn_marks.3": 0, "rx_bytes": 90 * GB})
    assert findings(fabric) == expected


def test_a_host_that_reports_a_lost_path():
    fabric = two_sided().device("h1", storage_health=StorageHealth(healthy=False, detail="1 of 2 paths"))
    assert findings(fabric) == ["warning storage_health h1"]


def test_crossed_cables():
    fabric = two_sided().uncable("h2 p1", "h2 p2").cable("h2 p1", "sw-b e2").cable("h2 p2", "sw-a e2")
    assert findings(fabric) == ["critical miscabled h2"]
    assert only(fabric).fix == "Swap the cables of p1 and p2."
    assert only(fabric).actual == "p1 on sw-b e2, in B; p2 on sw-a e2, in A"


def test_both_cables_on_one_switch():
    fabric = two_sided().uncable("h2 p2").port("sw-b e2", link_up=False)
    fabric.add_port("sw-a e9", "A", member=False).cable("h2 p2", "sw-a e9")
    assert findings(fabric) == ["critical single_switch h2"]
    assert only(fabric).summary == "h2 depends on sw-a alone. It is cut off from B."


@pytest.mark.parametrize(
    ("place", "settings", "expected"),
    [
        ("h2 p1", {}, []),
        ("h2 p1", {"tagged_vlans": ()}, ["critical vlan h2 p1"]),
        ("h2 p1", {"rdma_priority": 0}, ["critical marking h2 p1"]),
        ("sw-a e2", {"sends_dcbx": False}, ["critical dcbx h2 p1"]),
        ("sw-a e1", {"sends_dcbx": False}, []),
    ],
)
def test_the_array_end_is_left_out(place, settings, expected):
    fabric = two_sided("s2d")
    fabric.devices["h2"] = fabric.devices["h2"].replace(role="target")
    assert findings(fabric.set("h2 p1", "h2 p2", willing=True).set(place, **settings)) == expected


def test_storage_vnics_that_are_not_pinned():
    fabric = with_vnics(two_sided("s2d"), "h1")
    fabric.port("h1 smb1", members=("p1", "p2")).port("h1 smb2", members=("p1", "p2"))
    assert findings(fabric) == ["warning vnic_unpinned h1 smb1", "warning vnic_unpinned h1 smb2"]


def test_a_reused_port_keeps_global_pause():
    assert findings(two_sided(hosts=3).set("sw-a e3", pause="both")) == ["warning global_pause sw-a e3"]


def vsan(profile="nvme_rdma"):
    fabric = two_sided(profile, hosts=3)
    for host in ("h1", "h2", "h3"):
        fabric.device(host, rdma_cluster=RdmaCluster(product="vSAN", id="c", priority=3, ports=("p1", "p2")))
        fabric.port(f"{host} p1", dcbx_version="ieee").port(f"{host} p2", dcbx_version="ieee")
    return fabric


@pytest.mark.parametrize("pfc", [(), (3,)])
def test_one_port_in_cee_mode_puts_the_whole_vsan_cluster_on_tcp(pfc):
    fabric = vsan().port("h3 p1", dcbx_version="cee").set("h3 p1", pfc_priorities=pfc)
    assert findings(fabric) == ["critical cluster_fallback h3 p1"]
    finding = only(fabric)
    assert finding.summary == "vSAN has put the entire cluster on TCP because of CEE DCBX on h3 p1."
    assert finding.fix == "Have h3 p1 and sw-a e3 run IEEE DCBX and PFC on priority 3."
    assert (finding.affected, finding.fix_ports) == (("h1", "h2", "h3"), ())


def test_a_vsan_port_and_its_switch_port_without_pfc_on_3_are_one_finding():
    fabric = vsan().set("h3 p1", "sw-a e3", pfc_priorities=(4,))
    assert findings(fabric) == ["critical cluster_fallback h3 p1"]
    assert only(fabric).fix_ports == (ref("h3 p1"), ref("sw-a e3"))


def test_a_vsan_host_with_no_pfc_at_all_is_one_finding():
    fabric = vsan().set("h3 p1", "h3 p2", pfc_priorities=(), pause="both")
    assert findings(fabric) == ["critical cluster_fallback h3"]


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        ("nvme_rdma", []),
        ("tcp", []),
        ("dscp_46", ["critical cluster_fallback h1 p1"]),
        ("global_pause", ["critical cluster_fallback h1 p1"]),
    ],
)
def test_vsan_accepts_no_roce_profile_but_pfc_on_3(profile, expected):
    assert findings(vsan(profile)) == expected


def test_a_vsan_port_whose_dcbx_mode_is_unknown_is_not_a_pass():
    results = evaluate(vsan().port("h3 p1", dcbx_version=None).snapshot()).results
    outcomes = {each.device: each.outcome for each in results if each.code == "cluster_fallback"}
    assert (outcomes["h1"], outcomes["h3"]) == (Outcome.PASS, Outcome.NOT_CHECKED)


def test_an_array_with_no_pfc_of_its_own_is_judged_at_its_switch_port():
    fabric = two_sided("s2d").port("h2 p1", needs_dcbx=True)
    fabric.set("h2 p1", willing=True, pfc_priorities=None, ets_percent=None)
    assert findings(fabric) == []
    assert findings(fabric.set("sw-a e2", sends_dcbx=False)) == ["critical dcbx h2 p1"]
    assert only(fabric).fix_ports == (("sw-a", "e2"),)
