import random

import pytest

from drivers.platforms.linux import DRIVER
from lab.platforms.linux.kernel import Link
from lab.wire import Lossless, StoragePort
from lossless.compare import compare
from lossless.steps import Impact, predict

PORT, OTHER = "ens1f0np0", "ens1f1np1"
SCRIPT = f"/etc/dropless-{PORT}.sh"
CONFIGFS = "/sys/kernel/config/rdma_cm"
HOSTS = {
    "inbox": {"stack": "inbox"},
    "mlx4": {"card": "cx3pro"},
    "mlx4-inbox": {"card": "cx3", "stack": "inbox"},
    "bond": {"bonds": {"bond0": (PORT, OTHER)}},
}
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 12))]


def lines(step):
    return [line.text for line in step.script()]


def with_vlan(host, design=None, **options):
    host.set_up_storage(PORT, StoragePort(vlan=101, address="192.0.2.11/24", lossless=design, **options))
    return host


def test_a_factory_port_under_nvidias_tools(add_host, connect, want):
    state = connect(with_vlan(add_host(), mtu=1500)).read()
    configure, save = DRIVER.plan(state, {PORT: want("nvme_rdma", 101)}).steps
    assert [(*edit.do, *edit.undo) for edit in configure.edits] == [
        (f"ip link set dev {PORT} mtu 9000", f"ip link set dev {PORT} mtu 1500"),
        (f"ip link set dev {PORT}.101 mtu 9000", f"ip link set dev {PORT}.101 mtu 1500"),
        (f"mlnx_qos -i {PORT} --trust dscp", f"mlnx_qos -i {PORT} --trust pcp"),
        (
            f"mlnx_qos -i {PORT} --prio_tc 0,0,0,3,0,0,6,0 "
            "--tsa ets,strict,strict,ets,strict,strict,strict,strict --tcbw 50,0,0,50,0,0,0,0",
            f"mlnx_qos -i {PORT} --prio_tc 1,0,2,3,4,5,6,7 "
            f"--tsa {','.join(['vendor'] * 8)} --tcbw 0,0,0,0,0,0,0,0",
        ),
        (f"ethtool -A {PORT} rx off tx off", f"ethtool -A {PORT} rx on tx on"),
        (f"mlnx_qos -i {PORT} --pfc 0,0,0,1,0,0,0,0", f"mlnx_qos -i {PORT} --pfc 0,0,0,0,0,0,0,0"),
        tuple(f"echo {tos} > {CONFIGFS}/mlx5_0/ports/1/default_roce_tos" for tos in (106, 0)),
    ]
    assert (configure.impact, configure.ports, save.kind) == (Impact.LINK_FLAP, (PORT,), "save")
    assert "reconnect" in configure.instructions
    assert lines(save.inverse()) == [
        f"systemctl disable dropless-{PORT}.service",
        f"rm -f /etc/systemd/system/dropless-{PORT}.service",
        f"rm -f {SCRIPT}",
    ]


def test_the_in_box_stack_uses_dcb_and_cannot_set_ecn(add_host, connect, want):
    plan = DRIVER.plan(connect(with_vlan(add_host(stack="inbox"))).read(), {PORT: want("nvme_rdma", 101)})
    assert [line for line in lines(plan.steps[0]) if line.startswith(("dcb app", "dcb pfc"))] == [
        f"dcb app add dev {PORT} dscp-prio 26:3",
        f"dcb app add dev {PORT} dscp-prio 48:6",
        f"dcb pfc set dev {PORT} prio-pfc all:off 3:on",
    ]
    assert [limit.setting for limit in plan.limits] == ["ecn", "cnp_dscp"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("preset", ["nvme_rdma", "s2d", "global_pause"])
@pytest.mark.parametrize("kind", HOSTS)
def test_every_kind_of_host_is_changed_as_predicted_and_put_back(add_host, connect, want, kind, preset, seed):
    host = add_host(**HOSTS[kind])
    host.scramble(random.Random(f"{kind}{preset}{seed}"))
    connection, start = connect(host), (host.running(), host.saved(), dict(host.setup.files))
    state, name = connection.read(), "bond0" if kind == "bond" else PORT
    wanted = {name: want(preset, 101)}
    plan = DRIVER.plan(state, wanted)
    connection.apply(plan.steps)
    after = connection.read()
    port = after.port_by_name[name]
    assert [each.in_force for each in after.ports] == [
        each.in_force for each in predict(state, plan.steps).ports
    ]
    unmet = {each.setting for each in compare(wanted[name], port.in_force, "host")}
    assert unmet == {limit.setting for limit in plan.limits}
    assert unmet <= {"ecn", "cnp_dscp", *(("trust", "dscp_map", "transport") if "mlx4" in kind else ())}
    assert (DRIVER.plan(after, wanted).steps, port.saved, after.saved_known) == ((), None, True)
    assert host.saved() == host.running()
    connection.undo(plan.steps)
    assert (host.running(), host.saved(), host.setup.files) == start


@pytest.mark.parametrize("card", ["cx5", "cx3pro"])
def test_hidden_rdma_defaults_are_set_and_undone_to_what_they_were(add_host, connect, want, card):
    host = add_host(card=card)
    host.kernel.nics[PORT].tos, host.kernel.nics[OTHER].roce_mode = 40, "IB/RoCE v1"
    connection, start = connect(host), host.running()
    wanted = dict.fromkeys((PORT, OTHER), want("nvme_rdma"))
    steps = DRIVER.plan(connection.read(), wanted).steps
    for done, step in enumerate(steps, 1):
        connection.run(step)
        assert DRIVER.plan(connection.read(), wanted).steps == steps[done:]
    assert [(nic.tos, nic.roce_mode) for nic in host.kernel.nics.values()] == [(106, "RoCE v2")] * 2
    connection.undo(steps)
    assert (host.running(), host.kernel.configfs) == (start, set())


def test_a_second_change_undoes_to_the_first_ones_files(add_host, connect, want):
    host = with_vlan(add_host())
    connection = connect(host)
    connection.apply(DRIVER.plan(connection.read(), {PORT: want("nvme_rdma", 101)}).steps)
    first = dict(host.setup.files), host.running()
    steps = DRIVER.plan(connection.read(), {PORT: want("s2d", 101)}).steps
    connection.run(steps[0])
    port = connection.read().port_by_name[PORT]
    assert (port.in_force.trust, port.saved.trust) == ("pcp", "dscp")
    connection.run(steps[1])
    connection.undo(steps)
    assert (host.setup.files, host.running()) == first


def test_unrelated_classes_keep_their_shares(add_host, connect, want):
    host = with_vlan(add_host(), Lossless(priority=4, share_percent=20))
    connection = connect(host)
    connection.apply(DRIVER.plan(connection.read(), {PORT: want("s2d", 101)}).steps)
    assert host.kernel.nics[PORT].bandwidth == [28, 0, 0, 50, 20, 0, 0, 2]


def test_a_vlan_is_created_only_on_a_port_without_addresses(add_host, connect, want):
    host = with_vlan(add_host(), tagged=False)
    plan = DRIVER.plan(connect(host).read(), {PORT: want("tcp", 101), OTHER: want("tcp", 102)})
    manual, configure, *_ = plan.steps
    assert (manual.kind, manual.edits, manual.effects[0].after.tagged_vlans) == ("manual", (), (101,))
    assert "already has an address" in manual.instructions
    assert lines(configure)[-1] == f"ip link add link {OTHER} name {OTHER}.102 up type vlan id 102"


def test_the_management_vlan_is_never_touched(add_host, connect, want):
    host = with_vlan(add_host())
    host.kernel.links["mgmt"] = Link(kind="vlan", parent=PORT, vlan=10, mtu=9000, addresses=["127.0.0.1/8"])
    plan = DRIVER.plan(connect(host).read(), {PORT: want("s2d", 10, mtu=1500)})
    assert [line for step in plan.steps for line in lines(step) if "mgmt" in line] == []
    assert plan.limits[0].reason == "It would lower the management VLAN mgmt too."


def test_lldpad_owns_the_ports_and_the_plan_declines(add_host, connect, want):
    host = add_host(stack="inbox")
    host.run_lldpad(frozenset({4}))
    state = connect(host).read()
    assert [port.owner for port in state.ports] == [None, "lldpad", "lldpad"]
    plan = DRIVER.plan(state, {PORT: want("nvme_rdma")})
    assert (plan.steps, plan.refusals[0][:17]) == ((), "lldpad is running")
    assert lines(DRIVER.plan(state, {PORT: want("tcp")}).steps[0]) == [f"ip link set dev {PORT} mtu 9000"]


def test_dcb_cannot_undo_taking_dcbx_from_the_firmware(add_host, connect, want):
    host = add_host(stack="inbox")
    host.kernel.nics[PORT].host_dcbx = False
    assert not DRIVER.plan(connect(host).read(), {PORT: want("s2d")}).steps[0].can_undo


def test_a_script_edited_by_hand_is_neither_kept_nor_overwritten(add_host, connect, want):
    host = add_host()
    connection, wanted = connect(host), {PORT: want("tcp")}
    connection.apply(DRIVER.plan(connection.read(), wanted).steps)
    host.setup.files[SCRIPT] += "nvme connect-all --dhchap-secret=hunter2\n"
    state = connection.read()
    assert "hunter2" not in state.model_dump_json()
    assert not state.saved_known
    assert "edited by hand" in DRIVER.plan(state, wanted).refusals[0]


def test_an_empty_script_restores_nothing_and_is_written_again(add_host, connect, want):
    host = add_host()
    connection, wanted = connect(host), {PORT: want("tcp")}
    connection.apply(DRIVER.plan(connection.read(), wanted).steps)
    host.setup.files[SCRIPT] = ""
    state = connection.read()
    assert state.port_by_name[PORT].saved.mtu is None
    assert [step.kind for step in DRIVER.plan(state, wanted).steps] == ["save"]


def test_a_setting_that_was_not_read_is_not_written(add_host, with_sections, want):
    state = DRIVER.read(with_sections(add_host(stack="inbox"), {f"dcb -j pfc show dev {PORT}": ("?", 0)}))
    plan = DRIVER.plan(state, {PORT: want("s2d", 101)})
    assert [line for line in lines(plan.steps[0]) if "pfc" in line or "ethtool" in line] == []
    assert [limit.setting for limit in plan.limits] == ["pfc_priorities", "pause"]


@pytest.mark.parametrize(
    ("port", "refusal"), [("ib0", "InfiniBand"), ("a;b", "Rename"), ("no", "not a port")]
)
def test_ports_that_are_left_alone(add_host, connect, want, port, refusal):
    state = connect(add_host(ports=("a;b",), infiniband=True)).read()
    assert refusal in DRIVER.plan(state, {port: want("s2d")}).refusals[0]


def test_the_boot_script_replaces_a_dscp_map_made_earlier_in_the_boot(add_host, connect, want):
    host = with_vlan(add_host(), Lossless(marking="dscp", priority=5))
    connection = connect(host)
    connection.apply(DRIVER.plan(connection.read(), {PORT: want("nvme_rdma", 101)}).steps)
    host.reboot()
    assert host.kernel.nics[PORT].app[26] == 3
