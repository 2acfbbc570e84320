import pytest

from drivers.errors import NoReply, PermissionDenied, Rejected, UnreadableOutput
from drivers.platforms.linux import DRIVER, polling
from lab.platforms.linux.kernel import Link
from lab.scenarios import dual_sided
from lab.wire import Lossless, StoragePort
from lossless.state import Address, StorageHealth

PORT, OTHER = "ens1f0np0", "ens1f1np1"
NQN = "nqn.2024-01.com.example:array"


def storage(host, design=None, port=PORT, **options):
    host.set_up_storage(port, StoragePort(vlan=101, address="192.0.2.11/24", lossless=design, **options))


@pytest.mark.parametrize("stack", ["ofed", "inbox"])
def test_one_script_reads_a_lossless_port(add_host, connect, stack):
    host = add_host(stack=stack)
    storage(host, Lossless(marking="dscp"))
    state = connect(host).read()
    port = state.port_by_name[PORT]
    got = port.in_force
    assert [(each.kind, each.outcome) for each in host.commands] == [("read", "done")]
    assert (state.hostname, state.model) == ("h1", "PowerEdge R750")
    assert state.version == "Ubuntu 24.04.1 LTS, kernel 6.8.0-51-generic"
    assert [(each.name, each.kind, each.adapter, each.carries_management) for each in state.ports] == [
        ("eno1", "management", "0000:01:00", True),
        (PORT, "physical", "0000:03:00", False),
        (OTHER, "physical", "0000:03:00", False),
    ]
    assert port.addresses == (Address(cidr="192.0.2.11/24", vlan=101),)
    assert [(each.system_name, each.port_id) for each in port.neighbours] == [("sw-h1", "Ethernet1/1")]
    assert (got.mtu, got.tagged_vlans, got.pfc_priorities, got.pause) == (9000, (101,), (3,), "off")
    assert (got.trust, got.dscp_map[26], got.ets_percent[3], got.strict_priorities) == ("dscp", 3, 50, (6,))
    assert (got.transport, got.rdma_dscp, got.rdma_priority, got.willing) == ("roce_v2", 26, 3, False)
    assert got.cnp_dscp == (48 if stack == "ofed" else "unsupported")
    assert (state.problems, state.storage_health) == ((), "unsupported")


def test_a_tos_that_configfs_hides_is_unknown_and_stays_hidden(add_host, connect):
    host = add_host()
    host.kernel.nics[PORT].tos = 106
    got = connect(host).read().port_by_name[PORT].in_force
    assert (got.rdma_dscp, got.transport, host.kernel.configfs) == (None, None, set())


@pytest.mark.parametrize(
    ("tos", "egress", "priority"),
    [(0, {0: 3}, 3), (106, {0: 3}, 0), (106, {2: 3}, 3), (16, {6: 5}, 5), (24, {4: 4}, 4)],
)
def test_under_802_1p_the_tos_picks_the_entry_of_the_egress_map(add_host, connect, tos, egress, priority):
    host = add_host()
    storage(host)
    host.kernel.nics[PORT].tos, host.kernel.links[f"{PORT}.101"].egress_map = tos, egress
    assert connect(host).read().port_by_name[PORT].in_force.rdma_priority == priority


def test_a_forced_traffic_class_overrides_the_default_tos(add_host, connect):
    host = add_host()
    storage(host, Lossless(marking="dscp"))
    host.kernel.nics[PORT].traffic_class = 0
    got = connect(host).read().port_by_name[PORT].in_force
    assert (got.rdma_dscp, got.rdma_priority) == (0, 0)


def test_the_mtu_is_that_of_the_vlan_with_the_address(add_host, connect):
    host = add_host()
    storage(host)
    host.kernel.links[f"{PORT}.101"].mtu = 1500
    assert connect(host).read().port_by_name[PORT].in_force.mtu == 1500


def test_a_bond_holds_the_addresses_and_what_its_members_agree_on(add_host, connect):
    host = add_host(bonds={"bond0": (PORT, OTHER)})
    storage(host, Lossless())
    ports = connect(host).read().port_by_name
    bond = ports["bond0"]
    assert (bond.kind, bond.members, ports[PORT].addresses) == ("lag", (PORT, OTHER), ())
    assert (bond.in_force.mtu, bond.in_force.trust, bond.in_force.pfc_priorities) == (9000, "pcp", None)
    assert [ports[name].in_force.pfc_priorities for name in bond.members] == [(3,), ()]


def test_management_reaches_down_through_a_vlan_and_a_bond(add_host, connect):
    host = add_host(bonds={"bond0": (PORT, OTHER)})
    host.kernel.links["mgmt"] = Link(kind="vlan", parent="bond0", vlan=10, addresses=["127.0.0.1/8"])
    state = connect(host).read()
    assert [port.name for port in state.ports if port.carries_management] == [PORT, OTHER, "bond0"]


def test_mlx4_has_no_dscp_and_infiniband_has_no_settings(add_host, connect):
    state = connect(add_host(card="cx3", infiniband=True)).read()
    got, infiniband = state.port_by_name[PORT].in_force, state.port_by_name["ib0"]
    assert (got.trust, got.dscp_map, got.ecn, got.transport) == (
        "pcp",
        "unsupported",
        "unsupported",
        "roce_v1",
    )
    assert (infiniband.kind, infiniband.in_force.model_dump(exclude_none=True)) == ("infiniband", {})
    assert state.problems == ()


def test_settings_made_by_hand_are_shown_as_lost_at_a_reboot(add_host, connect):
    connection = connect(add_host())
    DRIVER.send(connection.channel, f"mlnx_qos -i {PORT} --pfc 0,0,0,1,0,0,0,0 --trust dscp")
    state = connection.read()
    saved = state.port_by_name[PORT].saved
    assert (state.saved_known, saved.pfc_priorities, saved.trust, saved.pause) == (True, (), "pcp", "both")
    assert saved.mtu is None


def test_the_sites_own_boot_hooks_make_the_saved_state_unknown(add_host, connect):
    host = add_host()
    storage(host, Lossless())
    state = connect(host).read()
    assert (state.saved_known, state.port_by_name[PORT].saved.pfc_priorities) == (False, None)


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        (["live", "live"], StorageHealth(healthy=True)),
        (["live", "connecting"], StorageHealth(healthy=False, detail=f"{NQN}: 1 of 2 paths working")),
        (["live"], StorageHealth(healthy=False, detail=f"{NQN}: 1 of 1 paths working")),
    ],
)
def test_storage_is_healthy_only_with_two_paths_and_all_live(add_host, connect, states, expected):
    host = add_host()
    host.show_nvme_paths(NQN, states)
    assert connect(host).read().storage_health == expected


def test_a_failed_multipath_path_is_unhealthy_and_a_timeout_is_unknown(add_host, with_sections):
    host = add_host()
    host.volatile |= {f"/sys/class/iscsi_session/session{n}/state": "LOGGED_IN\n" for n in (1, 2)}
    listing = (
        "vol dm-0 LIO-ORG,x\n"
        "| `- 3:0:0:1 sdb 8:16 active ready running\n"
        "  `- 4:0:0:1 sdc 8:32 failed faulty running\n"
    )
    command = "timeout 10 multipath -ll"
    failed = DRIVER.read(with_sections(host, {command: (listing, 0)})).storage_health
    assert failed == StorageHealth(healthy=False, detail="vol: 1 of 2 paths working")
    assert DRIVER.read(with_sections(host, {command: ("", 124)})).storage_health is None


@pytest.mark.parametrize(
    "text", ["", "lorem", "[7]", '{"prio_pfc": [true], "dscp_prio": [[99, 3]], "lldp": 1}']
)
@pytest.mark.parametrize(
    ("command", "unknown"),
    [
        (f"dcb -j pfc show dev {PORT}", "pfc_priorities"),
        (f"dcb -j ets show dev {PORT}", "ets_percent"),
        (f"dcb -j app show dev {PORT}", "trust"),
        (f"ethtool -a {PORT}", "pause"),
        ("rdma -j link", "rdma_priority"),
    ],
)
def test_an_unparsable_section_gives_an_unknown_and_a_problem(
    add_host, with_sections, command, unknown, text
):
    state = DRIVER.read(with_sections(add_host(stack="inbox"), {command: (text, 0)}))
    assert getattr(state.port_by_name[PORT].in_force, unknown) is None
    assert [problem.split("`")[1] for problem in state.problems] == [command]


def test_without_interfaces_or_the_end_of_the_script_there_is_no_state(add_host, with_sections, replay):
    with pytest.raises(UnreadableOutput, match='Option "-j" is unknown'):
        DRIVER.read(with_sections(add_host(), {"ip -j -d address show": ('Option "-j" is unknown', 255)}))
    with pytest.raises(NoReply, match="ended early"):
        DRIVER.read(replay(lambda script, **_: "@@dropless begin uname -n\nh1"))


def test_an_account_without_sudo_is_recognised_but_denied(add_host, connect):
    host = add_host()
    connection = connect(host, username=host.read_only_username, password=host.read_only_password)
    assert DRIVER.recognises(connection.channel)
    with pytest.raises(PermissionDenied, match="sudo"):
        connection.read()


def test_a_refused_command_is_rejected_in_the_tools_words(add_host, connect):
    with pytest.raises(Rejected, match="mtu greater than device maximum"):
        DRIVER.send(connect(add_host()).channel, f"ip link set dev {PORT} mtu 10000")


def test_one_script_polls_what_the_lab_counted(lab, clock, connect):
    host = dual_sided(lab, "nxos", "linux", lossless=Lossless(marking="dscp", ecn=(150, 1500, 100))).hosts[0]
    connection = connect(host)
    state = connection.read()
    lab.set_load(0.8)
    clock.advance(10)
    polled = DRIVER.poll(connection.channel, state)
    got = polled.ports[PORT]
    assert (len(host.commands), polled.uptime_seconds, polled.problems) == (2, 10, ())
    assert got["tx_bytes.3"] == got["tx_bytes"] == got["rdma_tx_bytes"] == 25_000_000_000
    assert (got["rx_pause.3"], got["tx_pause"], got["cnp_sent"], got["rx_drops"]) == (40, 40, 2000, 0)
    assert "rx_pause.4" not in got
    assert (got["rdma_completion_queues"], got["rdma_queue_pairs"], got["rdma_memory_regions"]) == (3, 1, 0)


def test_rdma_resources_that_a_kernel_does_not_list_are_absent():
    text = "1: mlx5_0: pd 3 cq 5 qp 4\n2: rocep3s0f1: pd 3 cq 27 qp 2619 cm_id 7 mr 12 ctx 1 srq 0 \n"
    assert polling.resources_in_use(text) == {
        "mlx5_0": {"rdma_completion_queues": 5, "rdma_queue_pairs": 4},
        "rocep3s0f1": {"rdma_completion_queues": 27, "rdma_queue_pairs": 2619, "rdma_memory_regions": 12},
    }
    assert polling.resources_in_use("sh: 1: rdma: not found\n") == {}


def test_inspect_gives_each_priority_the_share_of_its_class():
    text = """****** WARNING: lldpad service is running and may overwrite your settings ******
        DCBX mode: Firmware controlled
        Priority trust state: none
        PFC configuration:
        priority 0 1 2 3 4 5 6 7
        enabled 0 0 0 1 1 0 0 0
        tc: 1 ratelimit: 12.0 Gbps, tsa: ets, bw: 60%
        priority: 3
        priority: 4
        tc: 0 ratelimit: unlimited, tsa: ets, bw: 40%
        priority: 0
        priority: 1
        priority: 2
        priority: 5
        tc: 7 ratelimit: unlimited, tsa: strict
        priority: 6
        priority: 7"""
    (port,) = DRIVER.inspect(text).ports
    got = port.in_force
    assert got.ets_percent == {0: 40, 1: 40, 2: 40, 3: 60, 4: 60, 5: 40}
    assert (got.strict_priorities, got.pfc_priorities, got.willing, port.owner) == (
        (6, 7),
        (3, 4),
        True,
        "lldpad",
    )
