import json
import subprocess

import pytest

from drivers.detection import detect
from drivers.platforms.linux.model import NVMET
from drivers.platforms.nvmet import DRIVER
from lab.platforms.nvmet.target import HOST_KEY, SUBSYSTEM, Listener, Subsystem
from lab.wire import StoragePort
from lossless import readback
from lossless.storage import KnownHost, Portal
from tests.drivers.attaching import PORTALS, goal_for, host_and_target


def test_detection_tells_a_target_from_a_host(lab, access_to):
    _, host, target = host_and_target(lab)
    assert [detect(access_to(each)).platform for each in (host, target)] == ["linux", "nvmet"]


def test_portals_hosts_and_volumes_are_read_and_keys_are_never_fetched(lab, connect, replay):
    _, host, target = host_and_target(lab)
    for listener in target.listeners[2:]:
        listener.subsystems.clear()
    target.subsystems["nqn.empty"] = Subsystem(namespaces={1: False})
    run, replies = connect(target).channel.run, []
    state = DRIVER.read(
        replay(lambda script, **options: replies.append(run(script, **options)) or replies[-1])
    )
    both, nqn = ("nvme_rdma", "nvme_tcp"), host.initiator.nqn
    assert state.storage.portals == (
        Portal(address=PORTALS[0], port="ens1f0np0", protocols=both, active=True),
        Portal(address=PORTALS[1], port="ens1f1np1", protocols=both, active=False),
    )
    assert state.storage.hosts == (KnownHost(name=nqn, initiators=(nqn,), volumes=(SUBSYSTEM,)),)
    assert (state.role, state.storage.volumes, state.problems) == ("target", (SUBSYSTEM,), ())
    assert HOST_KEY not in replies[0].text


def test_a_target_without_the_module_has_unknown_storage(lab, connect):
    state = DRIVER.read(connect(lab.add("linux", "bare")).channel)
    assert (state.storage, state.problems) == (None, ("`ls nvmet` failed: (nothing).",))


def test_the_commands_for_the_operator_run_in_a_real_shell(lab, connect, tmp_path):
    _, host, target = host_and_target(lab, admitted=False)
    second = target.listeners.pop(2)
    connection, goal = connect(target), goal_for(host, volumes=(SUBSYSTEM,))
    (step,) = DRIVER.plan_storage(connection.read(), goal).steps
    (tmp_path / "subsystems" / SUBSYSTEM / "allowed_hosts").mkdir(parents=True)
    # configfs fills a new port's folder by itself.
    stubs = 'modprobe() { :; }; nvmetcli() { :; }; mkdir() { for d; do :; done; command mkdir -p "$d/subsystems"; }; '
    commands = step.instructions.partition("run: ")[2].replace(NVMET, str(tmp_path))
    subprocess.run(["sh", "-c", stubs + commands], check=True)
    links = {
        str(path.relative_to(tmp_path)): path.exists() for path in tmp_path.rglob("*") if path.is_symlink()
    }
    assert links == {
        f"subsystems/{SUBSYSTEM}/allowed_hosts/{host.initiator.nqn}": True,
        f"ports/4/subsystems/{SUBSYSTEM}": True,
    }
    assert [path.read_text() for path in sorted(tmp_path.glob("ports/4/addr_*"))] == [
        "ipv4\n",
        f"{PORTALS[1]}\n",
        "4420\n",
        "rdma\n",
    ]

    assert readback.unmet(connection.read(), readback.moves_of(step)) != []
    target.allow(host.initiator.nqn)
    target.listeners.append(second)
    state = connection.read()
    assert (readback.unmet(state, readback.moves_of(step)), DRIVER.plan_storage(state, goal).steps) == (
        [],
        (),
    )
    assert (step.kind, target.writes) == ("manual", [])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"protocol": "iser"}, "iSER cannot be used. nvmet serves NVMe alone."),
        (
            {"volumes": ("nqn.other",)},
            "There is no subsystem nqn.other with an enabled namespace. Create it first.",
        ),
        ({}, "No subsystem admits h1. Choose one as the attachment's volume."),
    ],
)
def test_what_the_target_cannot_serve_is_refused(lab, connect, options, reason):
    _, host, target = host_and_target(lab, admitted=False)
    assert DRIVER.plan_storage(connect(target).read(), goal_for(host, **options)).refusals == (reason,)


def test_a_target_set_up_as_in_nvmetclis_example_is_read(lab, connect, captures, account_for_captures):
    other = "Its transport does not run over Ethernet."
    account_for_captures(
        "nvmet",
        asserted=["nvmetcli-rdma.json"],
        not_used={"nvmetcli-loop.json": other, "nvmetcli-fc.json": other},
    )
    saved = json.loads((captures / "nvmet/nvmetcli-rdma.json").read_text())
    target = lab.add("nvmet", "t1")
    target.set_up_storage("ens1f0np0", StoragePort(vlan=101, address="192.168.6.68/24"))
    target.subsystems = {
        each["nqn"]: Subsystem(allow_any_host=each["attr"]["allow_any_host"] == "1")
        for each in saved["subsystems"]
    }
    target.listeners = [
        Listener(
            address=each["addr"]["traddr"], transport=each["addr"]["trtype"], subsystems=each["subsystems"]
        )
        for each in saved["ports"]
    ]
    storage = connect(target).read().storage
    assert storage.portals == (
        Portal(address="192.168.6.68", port="ens1f0np0", protocols=("nvme_rdma",), active=True),
    )
    assert storage.hosts == (KnownHost(name="Any host", initiators=("*",), volumes=("testnqn",)),)
