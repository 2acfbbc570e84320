import pytest

from drivers.errors import Rejected
from drivers.platforms.linux import DRIVER
from drivers.platforms.linux.initiator import parse_sessions
from lab.platforms.nvmet.target import SUBSYSTEM, Subsystem
from lab.storage import Login
from lossless import readback
from lossless.storage import PROTOCOL_LABELS
from tests.drivers.attaching import IQN, PORTALS, goal_for, host_and_target

CVPATHS = "/usr/cvfs/config/cvpaths"
NVME_LINES = (
    "wildcard=/dev/nvme*n[0-9]\nwildcard=/dev/nvme*n[0-9][0-9]\nwildcard=/dev/nvme*n[0-9][0-9][0-9]\n"
)
IN_USE = {"/etc/fstab": "snfs1 /stornext/snfs1 cvfs rw 0 0\n", "/sys/block/sdb/dev": "8:16\n"}


def planned(connection, goal):
    return DRIVER.plan_goal(connection.read(), goal)


def log_in_by_hand(host, address):
    login = Login(
        protocol="nvme_rdma",
        initiator=host.initiator.nqn,
        address=address,
        name=SUBSYSTEM,
        loss_timeout_seconds=600,
    )
    host.initiator.connect(login)


@pytest.mark.parametrize("named", [True, False], ids=["named", "discovered"])
@pytest.mark.parametrize("protocol", PROTOCOL_LABELS)
def test_paths_connect_as_predicted_return_after_a_reboot_and_are_undone(lab, connect, protocol, named):
    _, host, _ = host_and_target(lab)
    connection, goal = connect(host), goal_for(host, protocol, named=named)
    start = connection.read()
    steps = DRIVER.plan_goal(start, goal).steps
    edits = readback.edits_of(steps)
    for done, edit in enumerate(edits, 1):
        DRIVER.send(connection.channel, *edit.do)
        if done <= len(steps[0].edits):
            assert readback.edits_of(planned(connection, goal).steps) == edits[done:]
    connection.reboot()
    state = connection.read()
    assert (lab.live_paths(host), state.problems, state.storage_health.healthy) == (PORTALS, (), True)
    assert (readback.unmet(state, readback.net_moves(steps)), DRIVER.plan_goal(state, goal).steps) == ([], ())
    assert host.initiator.policies == ({SUBSYSTEM: "round-robin"} if "nvme" in protocol else {})
    connection.undo(steps)
    assert connection.read() == start


def test_paths_return_after_a_power_cut(lab, connect):
    _, host, _ = host_and_target(lab)
    connection = connect(host)
    connection.apply(planned(connection, goal_for(host)).steps)
    lab.kill(host, power_off=True)
    lab.revive(host)
    assert [each.live for each in connect(host).read().storage.logins] == [True, True]


def test_discovery_connects_every_subsystem_that_admits_the_host(lab, connect):
    _, host, target = host_and_target(lab)
    target.subsystems |= {"nqn.open": Subsystem(allow_any_host=True), "nqn.closed": Subsystem()}
    for listener in target.listeners:
        listener.subsystems = list(target.subsystems)
    connection = connect(host)
    connection.apply(planned(connection, goal_for(host, named=False)).steps)
    held = [(each.address, each.name) for each in lab.world.storage.live("h1")]
    assert held == [(address, name) for address in PORTALS for name in (SUBSYSTEM, "nqn.open")]


def test_a_path_made_by_hand_is_tuned_and_its_undo_leaves_it_connected(lab, connect):
    _, host, _ = host_and_target(lab)
    log_in_by_hand(host, PORTALS[1])
    connection = connect(host)
    start = connection.read()
    steps = DRIVER.plan_goal(start, goal_for(host, loss_timeout_seconds=1800)).steps
    connection.apply(steps)
    assert [each.loss_timeout_seconds for each in lab.world.storage.live("h1")] == [1800, 1800]
    assert host.initiator.policies == {SUBSYSTEM: "round-robin"}
    connection.undo(steps)
    assert (lab.live_paths(host), connection.read()) == (PORTALS[1:], start)


def test_a_policy_that_somebody_chose_stays(lab, connect):
    _, host, _ = host_and_target(lab)
    log_in_by_hand(host, PORTALS[1])
    host.initiator.policies[SUBSYSTEM] = "queue-depth"
    connection = connect(host)
    connection.apply(planned(connection, goal_for(host)).steps)
    assert (lab.live_paths(host), host.initiator.policies) == (PORTALS, {SUBSYSTEM: "queue-depth"})


def test_out_of_memory_is_explained_as_a_queue_limit(lab, connect):
    _, host, _ = host_and_target(lab)
    host.initiator.cpus = 128
    connection = connect(host)
    with pytest.raises(Rejected, match="Lower the attachment's I/O queues, starting at 8"):
        connection.apply(planned(connection, goal_for(host)).steps)
    connection.apply(planned(connection, goal_for(host, io_queues=8)).steps)
    connection.reboot()
    connection.read()
    assert lab.live_paths(host) == PORTALS


def test_an_unusable_protocol_has_its_reason_and_is_refused(lab, connect):
    _, host, _ = host_and_target(lab)
    host.initiator.nqn = None
    host.setup.missing_programs.add("ib_iser")
    state = connect(host).read()
    no_name = "The host has no NQN. Run `nvme gen-hostnqn > /etc/nvme/hostnqn` on it, then read it again."
    assert (state.storage.protocols, state.storage.unavailable) == (
        ("iscsi",),
        {"nvme_rdma": no_name, "nvme_tcp": no_name, "iser": "The host's kernel has no ib_iser module."},
    )
    assert DRIVER.plan_goal(state, goal_for(host)).refusals == (f"NVMe/RDMA cannot be used. {no_name}",)


def test_a_name_from_the_target_stays_text(lab, connect):
    _, host, target = host_and_target(lab)
    name = "nqn.x; echo 'y' > /etc/made"
    target.subsystems[name] = Subsystem(allow_any_host=True)
    target.listeners[0].subsystems.append(name)
    (wanted,) = goal_for(host).attachments
    wanted = wanted.replace(logins=(wanted.logins[0].replace(target_name=name),))
    connection = connect(host)
    connection.apply(planned(connection, goal_for(host).replace(attachments=(wanted,))).steps)
    connection.reboot()
    connection.read()
    assert ([each.name for each in lab.world.storage.live("h1")], "/etc/made" in host.setup.files) == (
        [name],
        False,
    )


def test_an_edited_boot_script_is_neither_kept_nor_overwritten(lab, connect):
    _, host, _ = host_and_target(lab)
    connection = connect(host)
    connection.apply(planned(connection, goal_for(host)).steps)
    host.setup.files["/etc/dropless-nvme_rdma-192.0.2.12.sh"] += "# --dhchap-secret=hush\n"
    state = connection.read()
    assert [each.survives_reboot for each in state.storage.logins] == [None, True]
    assert "hush" not in state.model_dump_json()
    assert "edited by hand" in DRIVER.plan_goal(state, goal_for(host)).refusals[0]


@pytest.mark.parametrize(
    ("files", "executable", "expected", "limited"),
    [
        pytest.param({}, False, NVME_LINES, False, id="new"),
        pytest.param(IN_USE, False, None, True, id="scsi-in-use"),
        pytest.param(
            IN_USE | {CVPATHS: "device=/dev/sdb"}, False, f"device=/dev/sdb\n{NVME_LINES}", False, id="kept"
        ),
        pytest.param({CVPATHS: "ls /dev/sd*\n"}, True, "ls /dev/sd*\n", True, id="script"),
    ],
)
def test_cvpaths_never_hides_a_disk_that_may_be_in_use(lab, connect, files, executable, expected, limited):
    _, host, _ = host_and_target(lab, stornext=True)
    host.setup.files |= files
    host.setup.executables.update([CVPATHS] * executable)
    connection, goal = connect(host), goal_for(host, stornext=True)
    plan = planned(connection, goal)
    connection.apply(plan.steps)
    assert readback.unmet(connection.read(), readback.net_moves(plan.steps)) == []
    assert (host.setup.files.get(CVPATHS), planned(connection, goal).steps) == (expected, ())
    assert [limit.setting for limit in plan.limits] == ["StorNext cvpaths"] * limited
    connection.undo(plan.steps)
    assert host.setup.files.get(CVPATHS) == files.get(CVPATHS)


def test_sessions_that_cannot_be_read_are_unknown_and_refuse_a_plan(lab, with_sections):
    _, host, _ = host_and_target(lab)
    state = DRIVER.read(with_sections(host, {"iscsiadm -m session": ("lorem", 0)}))
    assert (state.storage.logins, len(state.problems)) == (None, 1)
    assert "logins could not be read" in DRIVER.plan_goal(state, goal_for(host)).refusals[0]


def test_real_iscsi_sessions_are_read(captures):
    text = (captures / "linux/iscsiadm-tcp.txt").read_text()
    assert parse_sessions(text) == {1: ("iscsi", "10.72.32.45"), 2: ("iscsi", "10.72.32.45")}


def test_a_session_that_open_iscsi_starts_at_boot_is_only_logged_in_again(lab, connect):
    _, host, _ = host_and_target(lab)
    host.setup.files["/etc/systemd/system/iscsi.service"] = ""
    host.setup.enabled_units.add("iscsi.service")
    connection, goal = connect(host), goal_for(host, "iser")
    for address in PORTALS:
        node = f"iscsiadm -m node -T {IQN} -p {address}:3260 -I iser"
        DRIVER.send(connection.channel, f"{node} -o new && {node} -o update -n node.startup -v automatic")
    (step,) = planned(connection, goal).steps
    connection.run(step)
    assert (len(step.edits), connection.read().storage) == (2, step.storage_effect.after)
