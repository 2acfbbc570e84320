import random

import pytest

from drivers.errors import PermissionDenied, Rejected
from drivers.platforms.windows import DRIVER
from lab.platforms.windows.machine import Policy, TrafficClass
from lossless.compare import differing
from lossless.steps import Impact, predict
from tests.drivers.windows.conftest import lines

PINNED = {"smb1": "p1", "smb2": "p2"}
SMB1, SMB2 = "vEthernet (smb1)", "vEthernet (smb2)"
SET = "Set-NetAdapterAdvancedProperty -Name 'p1' -RegistryKeyword"


def test_a_new_host_gets_its_qos_live_and_then_one_restart_for_each_port(add_host, plan_for, want):
    plan = plan_for(add_host(), want("p1", "p2"))
    assert [(step.impact, step.ports) for step in plan.steps] == [
        (Impact.NONE, ("p1", "p2")),
        (Impact.LINK_FLAP, ("p1",)),
        (Impact.LINK_FLAP, ("p2",)),
    ]
    assert lines(*plan.steps[:2]) == [
        "New-NetQosTrafficClass -Name 'Priority 3' -Priority 3 -BandwidthPercentage 50 -Algorithm ETS",
        "New-NetQosTrafficClass -Name 'Priority 7' -Priority 7 -BandwidthPercentage 2 -Algorithm ETS",
        "Enable-NetQosFlowControl -Priority 3",
        "New-NetQosPolicy -Name 'SMB Direct' -NetDirectPortMatchCondition 445 -PriorityValue8021Action 3",
        "New-NetQosPolicy -Name 'Cluster' -Cluster -PriorityValue8021Action 7",
        "Set-NetQosDcbxSetting -InterfaceAlias 'p1' -Willing $false -Confirm:$false",
        "Set-NetQosDcbxSetting -InterfaceAlias 'p2' -Willing $false -Confirm:$false",
        f"{SET} '*JumboPacket' -RegistryValue '9014' -NoRestart",
        f"{SET} 'VlanID' -RegistryValue '711' -NoRestart",
        f"{SET} '*FlowControl' -RegistryValue '0' -NoRestart",
        f"{SET} 'DcbxMode' -RegistryValue '0' -NoRestart",
        "Enable-NetAdapterQos -Name 'p1' -NoRestart",
        "Restart-NetAdapter -Name 'p1' -Confirm:$false",
    ]
    assert plan.limits == ()


def test_shares_shrink_before_they_grow_and_a_bystander_port_is_listed(add_host, plan_for, want):
    host = add_host(ready=True)
    host.machine.dcb.classes["Tenant [x]"] = TrafficClass(frozenset({1}), 40)
    (step,) = plan_for(host, want("p1", ets_percent={3: 40, 7: 30})).steps
    assert lines(step) == [
        "Set-NetQosTrafficClass -Name 'SMB' -BandwidthPercentage 40",
        "Set-NetQosTrafficClass -Name 'Tenant `[x`]' -BandwidthPercentage 1",
        "Set-NetQosTrafficClass -Name 'Cluster' -BandwidthPercentage 30",
    ]
    assert [(effect.port, effect.changed) for effect in step.effects] == [
        ("p1", ("ets_percent",)),
        ("p2", ("ets_percent",)),
    ]


def test_a_card_whose_ports_reset_together_lists_both(add_host, plan_for, want):
    (step,) = plan_for(add_host(ready=True, card="connectx3_pro"), want("p1", mtu=4200)).steps
    assert (step.impact, step.ports, [effect.port for effect in step.effects]) == (
        Impact.LINK_FLAP,
        ("p1", "p2"),
        ["p1"],
    )


def test_winofs_roce_version_is_left_to_the_operator(add_host, plan_for, want):
    (step,) = plan_for(
        add_host(ready=True, card="connectx3_pro"), want("p1", "p2", transport="roce_v1")
    ).steps
    assert (step.kind, step.ports, lines(step)) == ("manual", ("p1", "p2"), [])


def test_a_step_cut_off_before_its_restart_leaves_the_restart(add_host, connect, want):
    connection, wanted = connect(add_host(ready=True)), want("p1", mtu=4200)
    (step,) = DRIVER.plan(connection.read(), wanted).steps
    DRIVER.send(connection.channel, lines(step)[0])
    (rest,) = DRIVER.plan(connection.read(), wanted).steps
    assert (lines(rest), rest.effects) == (lines(step)[1:], step.effects)


def test_what_windows_cannot_express_is_a_limit(add_host, plan_for, want):
    plan = plan_for(add_host(ready=True), want("p1", preset="nvme_rdma"))
    assert (plan.steps, [limit.setting for limit in plan.limits]) == (
        (),
        ["trust", "dscp_map", "ecn", "rdma_dscp", "cnp_dscp"],
    )


def test_an_adapter_without_rdma_or_dcb_gets_limits_and_no_qos(add_host, plan_for, want):
    plan = plan_for(add_host(card="x540"), want("p1", mtu=4200))
    assert lines(*plan.steps) == [
        f"{SET} '*FlowControl' -RegistryValue '0' -NoRestart",
        "Restart-NetAdapter -Name 'p1' -Confirm:$false",
    ]
    assert [limit.setting for limit in plan.limits] == [
        *("mtu", "tagged_vlans", "pfc_priorities", "ets_percent", "transport", "rdma_priority")
    ]


def test_iwarp_needs_no_dcb(add_host, plan_for, want):
    host = add_host(card="chelsio", dcb_installed=False)
    plan = plan_for(host, want("p1", preset="iwarp", mtu=1500, tagged_vlans=None))
    assert (plan.steps, plan.limits, plan.refusals) == ((), (), ())


def test_the_management_ports_vlan_is_never_changed(add_host, plan_for, want):
    host = add_host(ready=True)
    host.machine.nics["p1"].default_route = True
    plan = plan_for(host, want("p1", tagged_vlans=(20,)))
    assert (plan.steps, [(limit.setting, "management" in limit.reason) for limit in plan.limits]) == (
        (),
        [("tagged_vlans", True)],
    )


def test_a_missing_dcb_feature_is_installed_first(add_host, connect, want):
    connection = connect(add_host(dcb_installed=False))
    steps = DRIVER.plan(connection.read(), want("p1")).steps
    assert (lines(steps[0]), steps[0].can_undo) == (
        ["Install-WindowsFeature -Name Data-Center-Bridging"],
        False,
    )
    connection.apply(steps)
    assert DRIVER.plan(connection.read(), want("p1")).steps == ()


def test_a_domain_policy_is_not_fought(add_host, plan_for, want):
    host = add_host(ready=True)
    host.machine.domain_policies["Corp"] = Policy(4, net_direct_port=445, precedence=200)
    assert plan_for(host, want("p1")).refusals == (
        "The QoS policy corp comes from Group Policy. Set its priority to 3 there.",
    )


def test_a_policy_that_a_reboot_would_lose_gets_a_lasting_twin(add_host, plan_for, want):
    host = add_host(ready=True)
    host.machine.active_policies["SMB"] = host.machine.policies.pop("SMB")
    assert lines(*plan_for(host, want("p1")).steps) == [
        "New-NetQosPolicy -Name 'SMB Direct' -NetDirectPortMatchCondition 445 -PriorityValue8021Action 3"
    ]


def test_networks_that_disagree_on_a_host_wide_setting_are_refused(add_host, plan_for, want):
    (refusal,) = plan_for(add_host(ready=True), want("p1") | want("p2", preset="split_60_30_10")).refusals
    assert refusal.startswith("ETS is set once for the host")


def test_a_name_with_a_line_break_is_refused(add_host, plan_for, want):
    (refusal,) = plan_for(add_host(ports=("p\n1",)), want("p\n1")).refusals
    assert "Rename it" in refusal


def test_a_vnic_holds_the_vlan_and_its_member_the_rest(add_host, plan_for, want):
    steps = plan_for(add_host(vnics=PINNED), want(SMB1)).steps
    assert [step.ports for step in steps[1:]] == [("p1", SMB1), ("p1", SMB1)]
    assert not any("VlanID" in line for line in lines(*steps))
    assert lines(steps[2]) == [
        f"Set-NetAdapterAdvancedProperty -Name '{SMB1}' -RegistryKeyword '*JumboPacket'"
        " -RegistryValue '9014' -NoRestart",
        "Set-VMNetworkAdapterVlan -ManagementOS -VMNetworkAdapterName 'smb1' -Access -VlanId 711",
        f"Enable-NetAdapterRdma -Name '{SMB1}' -NoRestart",
        f"Restart-NetAdapter -Name '{SMB1}' -Confirm:$false",
    ]


def test_a_refused_line_and_a_read_only_account_raise_their_own_errors(add_host, connect):
    host = add_host(ready=True)
    with pytest.raises(Rejected, match="99%"):
        DRIVER.send(connect(host).channel, "Set-NetQosTrafficClass -Name 'SMB' -BandwidthPercentage 98")
    reader = connect(host, username=host.read_only_username, password=host.read_only_password)
    with pytest.raises(PermissionDenied):
        DRIVER.send(reader.channel, "Enable-NetQosFlowControl -Priority 4")


HOSTS = {
    "awkward_names": ({"ports": ("NIC [1]", "Bob\u2019s *")}, ("NIC [1]", "Bob\u2019s *")),
    "winof": ({"card": "connectx3_pro"}, ("p1", "p2")),
    "chelsio": ({"card": "chelsio"}, ("p1", "p2")),
    "pinned": ({"vnics": PINNED}, (SMB1, SMB2)),
    "unpinned": ({"vnics": {"smb1": None, "smb2": None}}, (SMB1, SMB2)),
}


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 30))]
)
@pytest.mark.parametrize("kind", HOSTS)
def test_every_kind_of_host_does_as_predicted_and_can_be_put_back(add_host, connect, want, kind, seed):
    options, ports = HOSTS[kind]
    chance = random.Random(seed)
    host = add_host(ready=True, **options)
    host.scramble(chance)
    start, connection = host.running(), connect(host)
    preset = chance.choice(["s2d", "split_60_30_10", "global_pause", "ecn_only", "dscp_46", "iwarp"])
    wanted, state = want(*ports, preset=preset), connection.read()
    plan = DRIVER.plan(state, wanted)
    assert plan.refusals == ()
    for done, step in enumerate(plan.steps, 1):
        connection.run(step)
        after = connection.read()
        assert [port.in_force for port in after.ports] == [
            port.in_force for port in predict(state, plan.steps[:done]).ports
        ]
        assert lines(*DRIVER.plan(after, wanted).steps) == lines(*plan.steps[done:])
    after = connection.read().port_by_name
    for name in ports:
        limited = {limit.setting for limit in plan.limits if limit.port == name}
        assert (
            differing(wanted[name], after[name].in_force, "host")
            <= limited
            <= {*("trust", "dscp_map", "ecn", "rdma_dscp", "cnp_dscp", "transport")}
        )
    connection.undo(plan.steps)
    assert host.running() == start


def test_an_adapter_whose_store_cannot_be_read_blocks_only_itself(add_host, read_edited, want):
    def lose_p2(document):
        rows = document["adapterPfc"]["rows"]
        rows[:] = [row for row in rows if row["InterfaceAlias"] != "p2"]

    state = read_edited(add_host(ready=True), lose_p2)
    assert (state.port_by_name["p2"].as_configured.pfc_priorities, len(state.problems)) == (None, 1)
    assert len(DRIVER.plan(state, want("p1", mtu=4200)).steps) == 1
    assert DRIVER.plan(state, want("p2")).refusals == (
        "The DCB settings of p2 could not be read. Enable it and read again.",
    )
