"""The ESXi driver against its lab device."""

from ipaddress import IPv4Interface

import pytest

from drivers.errors import PermissionDenied, Rejected
from lab import scenarios
from lab.network import RECOVERY_SECONDS
from lab.platforms.esxi.config import CORE, RDMA, PortGroup, Vmk, VSwitch
from lab.wire import Lossless, StoragePort
from lossless import readback
from lossless.goals import Goal
from lossless.intent import Subnet
from lossless.presets import PRESETS
from lossless.state import Address, StorageHealth
from lossless.wanted import Wanted, wanted_for
from tests.drivers.attaching import IQN, PORTALS, TwoWayTarget, goal_for

ADDRESS = Address(cidr="192.0.2.11/24", vlan=101)
LINK = Wanted(mtu=9000, tagged_vlans=(101,), addresses=(ADDRESS,))


@pytest.fixture
def host(lab):
    return lab.add("esxi", "h1")


def following(preset):
    return {"vmnic2": wanted_for(PRESETS[preset], (Subnet(vlan=101),), switch=False)}


def plan(connection, wanted):
    goal = wanted if isinstance(wanted, Goal) else Goal(ports=wanted)
    return connection.driver.plan_goal(connection.read(), goal)


def lines(steps):
    return [line for step in steps for edit in step.edits for line in edit.do]


def limits(planned):
    return {limit.setting: limit.reason for limit in planned.limits}


def boot_with(host, **options):
    with host.arranging():
        host.system.config.options |= options
        host.boot()


def run_checked(connection, goal):
    """Runs a plan. After every edit, the same goal must give exactly the edits that are left."""
    steps = plan(connection, goal).steps
    left = readback.edits_of(steps)
    for step in steps:
        for index in range(len(step.edits)):
            connection.run(step, [index])
            del left[0]
            assert readback.edits_of(plan(connection, goal).steps) == left
        assert readback.unmet(connection.read(), readback.net_moves([step])) == []
    return steps


def test_options_are_merged_written_once_and_in_force_only_after_a_reboot(host, connect):
    boot_with(host, nmlx5_core="max_vfs=4,4 pfctx=16 pfcrx=16", nmlx5_rdma="enable_nmlx_debug=1")
    connection = connect(host)
    stage, reboot = plan(connection, following("nvme_rdma")).steps
    connection.run(stage)
    assert (len(lines([stage])), reboot.kind, reboot.ports) == (2, "reboot", ("vmnic0", "vmnic2", "vmnic3"))
    assert host.system.config.options == {
        CORE: "max_vfs=4,4 pfctx=0x08 pfcrx=0x08 trust_state=2 ecn=1",
        RDMA: "enable_nmlx_debug=1 dscp_force=26",
    }

    def seen():
        state = connection.read()
        port = state.port_by_name["vmnic3"]
        views = (
            (each.pfc_priorities, each.trust, each.rdma_dscp) for each in (port.in_force, port.as_configured)
        )
        return state.reboot_pending, *views

    assert seen() == (True, ((4,), "pcp", 0), ((3,), "dscp", 26))
    assert plan(connection, following("nvme_rdma")).steps == (reboot,)
    host.power_cut()
    connection = connect(host)
    assert seen() == (False, ((3,), "dscp", 26), ((3,), "dscp", 26))


def test_staging_the_running_values_again_needs_no_reboot(host, connect):
    host.set_up_storage("vmnic2", StoragePort(vlan=101, lossless=Lossless()))
    connection = connect(host)
    connection.run(plan(connection, {"vmnic2": Wanted(pfc_priorities=(5,), trust="dscp")}).steps[0])
    (back,) = plan(connection, {"vmnic2": Wanted(pfc_priorities=(3,), trust="pcp")}).steps
    connection.run(back)
    assert not connection.read().reboot_pending


def test_ports_that_share_a_driver_must_agree(host, connect):
    (refusal,) = plan(connect(host), {"vmnic2": Wanted(trust="pcp"), "vmnic3": Wanted(trust="dscp")}).refusals
    assert refusal.startswith("vmnic2 and vmnic3 share their driver's module parameters")


def test_pfc_that_dcbx_decides_is_explained_and_asks_for_no_reboot(host, connect):
    connection, wanted = connect(host), {"vmnic2": Wanted(pfc_priorities=(3,))}
    boot_with(host, nmlx5_core="dcbx=3")
    planned = plan(connection, wanted)
    assert (planned.steps, "from the switch by DCBX" in limits(planned)["pfc_priorities"]) == ((), True)
    boot_with(host, nmlx5_core="pfctx=8 pfcrx=8")
    host.system.cee.add("vmnic2")
    planned, state = plan(connection, wanted), connection.read()
    assert (planned.steps, "settled on CEE" in limits(planned)["pfc_priorities"]) == ((), True)
    assert (state.reboot_pending, [port.dcbx_version for port in state.ports]) == (
        False,
        [None, "cee", "ieee"],
    )


def test_an_old_release_is_read_but_not_changed(lab, connect):
    assert plan(connect(lab.add("esxi", "old", version="6.7.0")), following("s2d")).refusals == (
        "Dropless changes ESXi 7 and 8, and this is 6.7.0.",
    )


def test_an_account_that_may_not_write_is_told_so(host, connect):
    connection = connect(host, username=host.read_only_username, password=host.read_only_password)
    with pytest.raises(PermissionDenied):
        connection.apply(plan(connection, {"vmnic2": LINK}).steps)


def test_an_unused_uplink_gets_a_switch_and_an_adapter_and_loses_them_again(host, connect):
    connection, start = connect(host), host.running()
    steps = run_checked(connection, {"vmnic2": LINK})
    standard = "esxcli network vswitch standard"
    assert lines(steps) == [
        f"{standard} add -v dropless-vmnic2",
        f"{standard} uplink add -v dropless-vmnic2 -u vmnic2 && "
        f"{standard} policy failover set -v dropless-vmnic2 -a vmnic2",
        f"{standard} set -v dropless-vmnic2 -m 9000",
        f"{standard} portgroup add -v dropless-vmnic2 -p dropless-vmnic2-101",
        f"{standard} portgroup set -p dropless-vmnic2-101 -v 101",
        "esxcli network ip interface add -i vmk1 -p dropless-vmnic2-101 -m 9000",
        "esxcli network ip interface ipv4 set -i vmk1 -t static -I 192.0.2.11 -N 255.255.255.0",
    ]
    connection.undo(steps)
    assert host.running() == start


def share_a_switch(host, group="vMotion; reboot 'now'", **switch):
    with host.arranging():
        config, both = host.system.config, ["vmnic2", "vmnic3"]
        config.switches["Shared"] = VSwitch(1500, list(both), list(both), **switch)
        config.groups[group] = PortGroup("Shared", 20)
        config.vmks["vmk1"] = Vmk(group, address=IPv4Interface("203.0.113.5/24"))


def test_on_a_shared_switch_the_adapter_is_pinned_and_both_uplinks_are_disturbed(host, connect):
    share_a_switch(host)
    connection, start = connect(host), host.running()
    (step,) = run_checked(connection, {"vmnic2": LINK})
    ports = connection.read().port_by_name
    assert (step.ports, step.impact) == (("vmnic2", "vmnic3"), "link_flap")
    assert (ports["vmnic2"].addresses, ports["vmnic3"].addresses) == ((ADDRESS,), ())
    assert (ports["vmk1"].kind, ports["vmk1"].members, ports["vmk1"].in_force.mtu) == (
        "vnic",
        ("vmnic2", "vmnic3"),
        1500,
    )
    connection.undo([step])
    assert host.running() == start


def test_a_teamed_adapter_is_changed_in_place_whatever_its_port_group_is_called(host, connect):
    share_a_switch(host)
    run_checked(connect(host), {"vmk1": LINK})
    config = host.system.config
    assert config.vmks["vmk1"] == Vmk("vMotion; reboot 'now'", 9000, IPv4Interface(ADDRESS.cidr))
    assert config.groups["vMotion; reboot 'now'"].vlan == 101


def test_what_belongs_to_vcenter_or_another_network_is_left_alone(host, connect):
    connection = connect(host)
    host.set_up_storage("vmnic2", StoragePort(vlan=20, mtu=1500, address="203.0.113.5/24"))
    planned = plan(connection, {"vmnic2": LINK.replace(addresses=())})
    assert (planned.steps, sorted(limits(planned))) == ((), ["mtu", "tagged_vlans"])
    taken = LINK.replace(addresses=(Address(cidr="203.0.113.5/24"),))
    assert plan(connection, {"vmnic3": taken}).refusals[0].startswith("vmk1 has 203.0.113.5 already.")
    host.system.config.switches["vSwitch1"].distributed = True
    planned = plan(connection, {"vmnic2": LINK})
    reason = "vSwitch1 is a distributed switch, so set this in vCenter."
    assert (planned.steps, limits(planned)) == ((), {"mtu": reason, "Addresses": reason})


def test_a_vsan_host_takes_only_priority_3_and_is_unhealthy_while_it_rebuilds(host, connect):
    host.set_up_storage("vmnic2", StoragePort(vlan=101, address=ADDRESS.cidr))
    host.join_vsan("cluster")
    connection = connect(host)
    refused = [name for name in PRESETS if plan(connection, following(name)).refusals]
    assert refused == ["dscp_46", "global_pause", "ecn_only"]
    state = connection.read()
    assert (state.rdma_cluster.ports, state.storage_health) == (("vmnic2",), StorageHealth(healthy=True))
    host.system.vsan_objects_rebuilding = 2
    assert connection.read().storage_health == StorageHealth(
        healthy=False, detail="2 vSAN objects are reduced-availability-with-active-rebuild"
    )


@pytest.fixture
def cabled(lab, host, connect):
    switches, target = [lab.add("nxos", name) for name in ("sw-a", "sw-b")], lab.add(TwoWayTarget, "t1")
    scenarios.connect(lab, switches, [host, target], lossless=Lossless())
    target.allow(host.system.nqn)
    return connect(host)


@pytest.mark.parametrize("protocol", ["iser", "nvme_rdma"])
def test_an_attachment_gives_both_paths_which_outlast_a_reboot_and_can_be_undone(
    lab, clock, host, cabled, protocol
):
    start = host.running()
    steps = run_checked(cabled, goal_for(host, protocol))
    cabled.reboot()
    clock.advance(RECOVERY_SECONDS)
    state = cabled.read()
    assert [(each.protocol, each.address, each.live) for each in state.storage.logins] == [
        (protocol, address, True) for address in PORTALS
    ]
    assert (lab.live_paths(host), state.storage_health.healthy, state.problems) == (PORTALS, True, ())
    assert list(host.system.config.policies.values()) == ["VMW_PSP_RR"] * (protocol == "iser")

    lab.unplug(host, "vmnic2")
    assert cabled.read().storage_health.detail.endswith("1 of 2 paths working; no login to 192.0.2.12")
    cabled.undo(steps)
    host.system.config.policies.clear()
    assert (host.running(), lab.live_paths(host)) == (start, [])


def test_iser_adapters_get_the_name_that_was_read_before_they_existed(host, cabled):
    promised, steps = cabled.read().storage.iqn, plan(cabled, goal_for(host, "iser")).steps
    adapter = "-A '<iSER adapter on vmnic2>'"
    assert lines(steps[:2]) == [
        "esxcli rdma iser add -d vmrdma0",
        f"esxcli iscsi adapter set {adapter} -n iqn.1998-01.com.vmware:h1",
        f"esxcli iscsi networkportal add {adapter} -n vmk1",
        f"esxcli iscsi adapter discovery statictarget add {adapter} -a 192.0.2.12:3260 -n {IQN} && "
        f"esxcli storage core adapter rescan {adapter}",
        f"esxcli storage nmp device set -d '<each new disk of {IQN}>' -P VMW_PSP_RR",
    ]
    with pytest.raises(Rejected, match="Found 0 of '<iSER adapter on vmnic2>'"):
        cabled.run(steps[1])
    cabled.apply(steps)
    assert {login.initiator for login in host.system.logins()} == {promised} == {cabled.read().storage.iqn}


def test_a_disk_that_is_there_already_gets_round_robin_and_its_own_policy_back(host, cabled):
    cabled.apply(plan(cabled, goal_for(host, "iser")).steps)
    (disk,) = policies = host.system.config.policies
    policies[disk] = "VMW_PSP_FIXED"
    steps = run_checked(cabled, goal_for(host, "iser"))
    assert lines(steps) == [f"esxcli storage nmp device set -d {disk} -P VMW_PSP_RR"]
    cabled.undo(steps)
    assert policies == {disk: "VMW_PSP_FIXED"}


def test_what_cannot_be_attached_is_refused_or_left_to_the_operator(host, cabled):
    assert plan(cabled, goal_for(host, "iscsi")).refusals == (
        "On ESXi, Dropless sets up only iSER and NVMe/RDMA.",
    )
    assert [step.kind for step in plan(cabled, goal_for(host, named=False)).steps] == [
        "configure",
        "manual",
    ] * 2
    host.system.config.switches["vSwitch1"].uplinks.append("vmnic0")
    assert plan(cabled, goal_for(host, "iser")).refusals == (
        "iSER needs a switch with one uplink, and vSwitch1 has more than vmnic2.",
    )
