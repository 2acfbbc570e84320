import re

import pytest

from drivers.errors import PermissionDenied
from drivers.platforms.windows import DRIVER
from lab.faults import Rejected
from lab.platforms.windows.machine import Cluster, DcbStore, Policy, TrafficClass
from lab.wire import Dcbx
from lossless.state import Adapter, Address, StorageHealth

PINNED = {"smb1": "p1", "smb2": "p2"}
SMB1 = "vEthernet (smb1)"


def test_a_lossless_host_reads_as_it_was_set(add_host, connect):
    host = add_host(ready=True)
    state = connect(host).read()
    port = state.port_by_name["p1"]
    assert (state.hostname, state.version) == ("h1", "Windows Server 2022 Datacenter 10.0.20348")
    assert state.adapters[1:] == (
        Adapter(
            name="PCI 0:59:0",
            model="Mellanox ConnectX-4 Lx Ethernet Adapter",
            driver="mlx5.sys",
            driver_version="3.10.25798.0",
            transports=("roce_v1", "roce_v2"),
        ),
    )
    assert [(each.name, each.adapter, each.carries_management) for each in state.ports] == [
        ("Management", "PCI 0:1:0", True),
        ("p1", "PCI 0:59:0", False),
        ("p2", "PCI 0:59:0", False),
    ]
    assert (port.mac, port.link_up, port.speed_mbps) == (host.mac("p1"), True, 25_000)
    assert port.addresses == (Address(cidr="10.0.0.2/24", vlan=711),)
    assert {name: value for name, value in port.in_force if value != "unsupported"} == {
        "mtu": 9000,
        "tagged_vlans": (711,),
        "untagged_vlan": 0,
        "pfc_priorities": (3,),
        "pause": "off",
        "trust": "pcp",
        "pcp_map": {0: 0, 1: 1, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7},
        "queue_map": {0: 0, 1: 0, 2: 0, 3: 1, 4: 0, 5: 0, 6: 0, 7: 2},
        "ets_percent": {0: 48, 1: 48, 2: 48, 3: 50, 4: 48, 5: 48, 6: 48, 7: 2},
        "strict_priorities": (),
        "willing": False,
        "transport": "roce_v2",
        "rdma_priority": 3,
        "cluster_priority": 7,
    }
    assert (port.configured, port.saved, state.storage_health, state.problems) == (
        None,
        None,
        "unsupported",
        (),
    )


def test_a_willing_port_runs_its_switchs_pfc_and_keeps_its_own_as_configured(lab, add_host, connect):
    host = add_host(ready=True)
    host.machine.nics["p1"].dcb.willing = True
    lab.devices["sw"].advertised_dcbx = lambda _: Dcbx(pfc=frozenset({4}))
    port = connect(host).read().port_by_name["p1"]
    assert (port.in_force.willing, port.in_force.pfc_priorities, port.in_force.rdma_priority) == (
        True,
        (4,),
        3,
    )
    assert port.configured.pfc_priorities == (3,)


def test_the_global_willing_bit_covers_an_adapter_that_has_none_of_its_own(add_host, connect):
    host = add_host(ready=True)
    host.machine.dcb.willing, host.machine.nics["p1"].dcb.willing = False, True
    assert connect(host).read().port_by_name["p1"].in_force.willing is False


def test_an_adapters_own_store_overrides_the_global_one(add_host, connect):
    host = add_host(ready=True)
    host.machine.nics["p2"].dcb = DcbStore(False, {5}, {"Own": TrafficClass(frozenset({5}), 0, "Strict")})
    _, one, two = connect(host).read().ports
    assert (one.in_force.pfc_priorities, two.in_force.pfc_priorities) == ((3,), (5,))
    assert (two.in_force.strict_priorities, two.configured) == ((5,), None)


def test_a_value_stored_without_a_restart_is_configured_and_not_in_force(add_host, connect):
    host = add_host(ready=True)
    host.machine.nics["p1"].stored |= {
        "*JumboPacket": "1514",
        "VlanID": "20",
        "*QOS": "0",
        "*NetworkDirectTechnology": "3",
    }
    port = connect(host).read().port_by_name["p1"]
    assert [
        (each.mtu, each.tagged_vlans, each.pfc_priorities, each.transport)
        for each in (port.in_force, port.configured)
    ] == [
        (9000, (711,), (3,), "roce_v2"),
        (1500, (20,), (), "roce_v1"),
    ]


def test_a_policy_in_the_active_store_is_not_saved(add_host, connect):
    host = add_host(ready=True)
    host.machine.active_policies["Trial"] = Policy(5, net_direct_port=445, precedence=200)
    port = connect(host).read().port_by_name["p1"]
    assert (port.in_force.rdma_priority, port.after_reboot.rdma_priority) == (5, 3)


def test_a_policy_for_smb_over_tcp_does_not_mark_rdma(add_host, connect):
    host = add_host(ready=True)
    host.machine.policies = {"SMB": Policy(3, "SMB")}
    assert connect(host).read().port_by_name["p1"].in_force.rdma_priority == 0


def test_rival_policies_leave_the_priority_unknown(add_host, connect):
    host = add_host(ready=True)
    host.machine.policies["Rival"] = Policy(4, net_direct_port=445)
    state = connect(host).read()
    assert (state.port_by_name["p1"].in_force.rdma_priority, len(state.problems)) == (None, 1)


@pytest.mark.parametrize(
    ("card", "transports", "transport", "pfc"),
    [
        ("connectx3_pro", ("roce_v1", "roce_v2"), "roce_v2", (3,)),
        ("chelsio", ("iwarp",), "iwarp", (3,)),
        ("x540", (), "none", "unsupported"),
    ],
)
def test_each_card_has_its_transports(add_host, connect, card, transports, transport, pfc):
    state = connect(add_host(ready=True, card=card)).read()
    settings = state.port_by_name["p1"].in_force
    assert (state.adapters[1].transports, settings.transport, settings.pfc_priorities) == (
        transports,
        transport,
        pfc,
    )


def test_a_vnic_has_its_own_vlan_and_address_and_its_members_pfc(add_host, connect):
    ports = connect(add_host(ready=True, vnics=PINNED)).read().port_by_name
    vnic = ports[SMB1]
    assert (vnic.kind, vnic.members, vnic.aliases) == ("vnic", ("p1",), ("smb1",))
    assert (vnic.addresses, ports["p1"].addresses) == ((Address(cidr="10.0.0.2/24", vlan=711),), ())
    assert (vnic.in_force.pfc_priorities, vnic.in_force.transport, vnic.in_force.mtu) == (
        (3,),
        "roce_v2",
        9000,
    )
    assert ports["p2"].in_force.tagged_vlans == (712,)


def test_an_unpinned_vnic_may_use_any_member_and_passes_management_down(add_host, connect):
    host = add_host(ready=True, vnics={"smb1": None, "smb2": None})
    host.machine.nics[SMB1].default_route = True
    host.machine.nics["p2"].dcb.pfc = {4}
    state = connect(host).read()
    vnic = state.port_by_name[SMB1]
    assert (vnic.members, vnic.in_force.pfc_priorities) == (("p1", "p2"), None)
    assert [port.name for port in state.ports if port.carries_management] == ["Management", "p1", "p2", SMB1]


def test_the_port_that_the_portal_dialled_carries_management_without_a_gateway(add_host, connect):
    host = add_host()
    host.machine.nics["Management"].default_route = False
    state = connect(host).read()
    assert ([port.name for port in state.ports if port.carries_management], state.problems) == (
        ["Management"],
        (),
    )


@pytest.mark.parametrize(
    ("changes", "health"),
    [
        ({}, StorageHealth(healthy=True)),
        ({"jobs": {"Repair": "Completed"}}, StorageHealth(healthy=True)),
        (
            {"jobs": {"Repair": "Suspended"}},
            StorageHealth(healthy=False, detail="Storage job Repair has not finished."),
        ),
        ({"nodes": {"h1": "Up", "h2": "Paused"}}, StorageHealth(healthy=False, detail="Node h2 is paused.")),
        (
            {"virtual_disks": {"V": "Warning"}},
            StorageHealth(healthy=False, detail="The health of virtual disk V is Warning."),
        ),
        ({"virtual_disks": {}}, "unsupported"),
    ],
)
def test_storage_health(add_host, connect, changes, health):
    host = add_host(cluster=Cluster(**{"nodes": {"h1": "Up", "h2": "Up"}, **changes}))
    assert connect(host).read().storage_health == health


@pytest.mark.parametrize("cmdlet", ["Get-Service", "Get-ClusterNode", "Get-VirtualDisk", "Get-StorageJob"])
def test_storage_health_that_cannot_be_read_is_unknown(add_host, connect, cmdlet):
    host = add_host(cluster=Cluster({"h1": "Up"}))
    host.broken[cmdlet] = Rejected("Der RPC-Server ist nicht verfügbar.")
    state = connect(host).read()
    assert state.storage_health is None
    assert [problem.split()[0].rstrip(":") for problem in state.problems] == [cmdlet]


def test_an_account_that_may_not_read_adapters_lacks_permission(add_host, connect):
    host = add_host()
    host.broken["Get-NetAdapter"] = Rejected("Zugriff verweigert", 5)
    with pytest.raises(PermissionDenied, match="Get-NetAdapter"):
        connect(host).read()


def test_other_spellings_of_the_same_json_give_the_same_state(add_host, connect, read_edited):
    host = add_host(ready=True, vnics=PINNED, cluster=Cluster({"h1": "Up"}, jobs={"Repair": "Completed"}))
    numbers = {"ETS": 2, "Cluster": 7, "On": 0, "Up": 0, "Healthy": 0, "Completed": 7, "Running": 4}

    def respell(value, field=""):
        if isinstance(value, dict):
            return {name: respell(each, name) for name, each in value.items()}
        if isinstance(value, list):
            items = [respell(each) for each in value]
            return items[0] if len(items) == 1 else {"value": items, "Count": len(items)}
        if field.endswith(("Name", "Number")):
            return value
        return (
            int(value) if value.isdecimal() else {**numbers, "True": True, "False": False}.get(value, value)
        )

    assert read_edited(host, lambda document: document.update(respell(document))) == connect(host).read()


def test_a_section_that_cannot_be_parsed_leaves_only_its_settings_unknown(add_host, read_edited, want):
    state = read_edited(
        add_host(ready=True), lambda document: document["qos"]["rows"][0].update(Enabled="Vrai")
    )
    settings = state.port_by_name["p1"].in_force
    assert (settings.pfc_priorities, settings.willing, settings.mtu) == (None, None, 9000)
    assert [problem.split(":")[0] for problem in state.problems] == ["Get-NetAdapterQos"]
    assert "Get-NetAdapterQos" in DRIVER.plan(state, want("p1")).refusals[0]


def test_the_store_in_microsofts_example_is_read(captures, add_host, read_edited):
    def table(name):
        return [line.split() for line in (captures / "windows" / name).read_text().splitlines()[2:]]

    def spread(ranges):
        return [
            each
            for low, high in re.findall(r"(\d)(?:-(\d))?", ranges)
            for each in range(int(low), int(high or low) + 1)
        ]

    def edit(document):
        document["adapterPfc"]["rows"] = [
            {"Priority": priority, "Enabled": enabled, "InterfaceAlias": alias}
            for priority, enabled, _, _, alias in table("Get-NetQosFlowControl-adapter-specific.txt")
        ]
        document["adapterClasses"]["rows"] = [
            {
                "Name": name,
                "Algorithm": algorithm,
                "BandwidthPercentage": percent,
                "Priority": spread(ranges),
                "InterfaceAlias": alias,
            }
            for name, algorithm, percent, ranges, _, _, alias in table(
                "Get-NetQosTrafficClass-adapter-specific.txt"
            )
        ]

    settings = read_edited(add_host(ready=True, ports=("M1",)), edit).port_by_name["M1"].as_configured
    assert settings.pfc_priorities == (3,)
    assert settings.ets_percent == {0: 70, 1: 70, 2: 70, 3: 70, 4: 30, 5: 70, 6: 70, 7: 70}


def test_the_vlan_property_of_an_intel_e810_is_set_in_its_own_spelling(captures, add_host, read_edited, want):
    text = (captures / "windows/Get-NetAdapterAdvancedProperty-all-properties.txt").read_text()
    row = dict(re.findall(r"^(\w+) +: \{?(.*?)\}?$", text.split("\n\n")[1], re.MULTILINE))

    def edit(document):
        rows = document["properties"]["rows"]
        rows[:] = [row, *(each for each in rows if each["RegistryKeyword"] != "VlanID")]

    state = read_edited(add_host(ports=("Ethernet 4",)), edit)
    (step,) = DRIVER.plan(state, want("Ethernet 4", preset="tcp", mtu=None)).steps
    assert [each.do for each in step.edits] == [
        (
            "Set-NetAdapterAdvancedProperty -Name 'Ethernet 4' -RegistryKeyword 'VlanId'"
            " -RegistryValue '711' -NoRestart",
        )
    ]
