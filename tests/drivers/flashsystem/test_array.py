"""Addresses, hosts and clustering ports, planned for the lab's array and sent to it."""

import random
import shlex
from itertools import product

import pytest

from drivers import recording
from drivers.errors import PermissionDenied, Rejected, UnreadableOutput
from drivers.platforms.flashsystem import DRIVER
from lab.storage import Login
from lab.wire import StoragePort
from lossless import readback
from lossless.goals import Goal, WantedAttachment, WantedLogin
from lossless.intent import Attachment, Cluster
from lossless.state import Address
from lossless.wanted import Wanted

OLD, NEW = "8.3.1.9", "8.6.0.4"
NQN, IQN = "nqn.2014-08.org.nvmexpress:uuid:1", "iqn.1994-05.com.example:h1"
ADDRESSES = {"node1/3": "192.0.2.101", "node2/3": "192.0.2.102"}


def at(address, vlan=101, **more):
    return Wanted(addresses=(Address(cidr=f"{address}/24", vlan=vlan),), tagged_vlans=(vlan,), **more)


def attachment(protocol="iser", volumes=("vol0",), host="h1", initiator=None):
    logins = (
        WantedLogin(
            protocol=protocol,
            target="array",
            controller=port[:5],
            address=address,
            target_name=None,
            port="eth0",
            source_address="192.0.2.11",
            vlan=101,
        )
        for port, address in ADDRESSES.items()
    )
    return WantedAttachment(
        attachment=Attachment(host=host, target="array", protocol=protocol, networks=("A",), volumes=volumes),
        initiator=initiator or (NQN if protocol.startswith("nvme") else IQN),
        logins=tuple(logins),
    )


def goal(*attachments):
    ports = {port: at(address, mtu=9000, rdma_priority=3) for port, address in ADDRESSES.items()}
    return Goal(ports=ports, attachments=attachments)


@pytest.fixture
def array(lab, connect):
    return lambda **options: connect(lab.add("flashsystem", "array", **options))


def lines(plan):
    assert plan.refusals == ()
    return [line.text for step in plan.steps for line in step.script()]


def there_and_back(connection, wanted):
    """Each step reads back as predicted and leaves the rest to do, and the undo restores the start."""
    start, plan = connection.device.running(), DRIVER.plan_goal(connection.read(), wanted)
    for done, step in enumerate(plan.steps, 1):
        connection.run(step)
        state = connection.read()
        assert readback.unmet(state, readback.moves_of(step)) == []
        assert lines(DRIVER.plan_goal(state, wanted)) == lines(plan.replace(steps=plan.steps[done:]))
    connection.undo(plan.steps)
    assert connection.device.running() == start
    return lines(plan)


def test_a_host_is_attached_through_a_portset(array):
    assert there_and_back(array(), goal(attachment("nvme_rdma"))) == [
        "svctask chsystemethernet -hostattachcos 3",
        "svctask chportethernet -iogrp 0 -mtu 9000 3 && sleep 5",
        "svctask mkportset -name dropless -type host",
        "svctask mkip -node node1 -port 3 -portset dropless -ip 192.0.2.101 -prefix 24 -vlan 101",
        "svctask mkip -node node2 -port 3 -portset dropless -ip 192.0.2.102 -prefix 24 -vlan 101",
        f"svctask mkhost -name h1 -protocol rdmanvme -nqn {NQN} -portset dropless",
        "svctask mkvdiskhostmap -host h1 vol0",
    ]


def test_a_release_before_portsets_gets_the_old_commands(array):
    assert there_and_back(array(release=OLD), goal(attachment()))[1:5] == [
        "svctask cfgportip -iogrp 0 -mtu 9000 3 && sleep 5",
        "svctask cfgportip -node node1 -ip 192.0.2.101 -mask 255.255.255.0 -gw 192.0.2.1 -vlan 101 -host yes 3",
        "svctask cfgportip -node node2 -ip 192.0.2.102 -mask 255.255.255.0 -gw 192.0.2.1 -vlan 101 -host yes 3",
        f"svctask mkhost -name h1 -protocol scsi -iscsiname {IQN}",
    ]


@pytest.mark.parametrize("release", [OLD, NEW])
def test_an_address_in_the_same_subnet_is_replaced_where_it_was(array, release):
    connection = array(release=release)
    connection.device.set_up_storage("node1/3", StoragePort(vlan=7, tagged=False, address="192.0.2.9/24"))
    sent = there_and_back(connection, goal())
    assert not any("dropless" in line for line in sent)
    assert (release == NEW) == (
        "svctask rmip $(svcinfo lsip -nohdr -delim , | grep -F ,portset0,192.0.2.9, | cut -d, -f1)" in sent
    )


def test_logins_are_read_and_no_secret_is(lab, array):
    connection, host = array(), lab.add("linux", "h1")
    device = connection.device
    lab.cable(device, "node1/3", host, host.data_ports[0])
    host.set_up_storage(host.data_ports[0], StoragePort(vlan=101, address="192.0.2.11/24"))
    connection.apply(DRIVER.plan_goal(connection.read(), goal(attachment())).steps)
    recorder = recording.Recorder(connection.channel)
    name = DRIVER.read(recorder).storage.controllers[0].iqn
    with host.arranging():
        lab.world.storage.connect(
            "h1", Login(protocol="iser", initiator=IQN, address="192.0.2.101", name=name)
        )
    state = connection.read()
    assert state.storage.details["Logins of h1"] == "degraded, 1 by iSER, on 1 of 2 canisters"
    assert [(each.address, each.active) for each in state.storage.portals] == [
        ("192.0.2.101", True),
        ("192.0.2.102", False),
    ]
    kept = [recording.redact_reply(each.reply.text) for each in recorder.exchanges]
    assert len(kept) == 3
    assert device.secrets[0] not in state.model_dump_json() + "".join(kept)


@pytest.mark.parametrize(
    ("options", "protocols"),
    [
        ({"release": "8.4.2.0"}, ("iser", "iscsi")),
        ({"release": "8.5.0.0"}, ("nvme_rdma", "iser", "iscsi")),
        ({"release": "8.7.0.8"}, ("nvme_rdma", "nvme_tcp", "iser", "iscsi")),
        ({"release": "9.1.0.0"}, ("nvme_rdma", "nvme_tcp", "iscsi")),
        ({"model": "9500"}, ("nvme_rdma", "nvme_tcp", "iscsi")),
        ({"candidate": True}, ()),
    ],
)
def test_protocols_follow_the_release_and_the_model(array, options, protocols):
    state = array(**options).read()
    assert (state.storage.protocols, state.problems) == (protocols, ())
    for protocol, reason in state.storage.unavailable.items():
        assert DRIVER.plan_storage(state, goal(attachment(protocol))).refusals == (reason,)
    assert len(state.storage.unavailable) == 4 - len(protocols)


def test_a_volume_that_another_host_has_is_left_to_the_operator(array):
    connection = array()
    plan = DRIVER.plan_goal(
        connection.read(), goal(attachment(), attachment(host="2 b'; x", initiator=f"{IQN}b"))
    )
    assert [(step.kind, step.title) for step in plan.steps[-2:]] == [
        ("configure", "Register the host _2_b___x"),
        ("manual", "Share vol0 with _2_b___x"),
    ]


@pytest.mark.parametrize(
    ("attachments", "reason"),
    [
        ([attachment(volumes=("-force",))], "It has no volume named -force."),
        ([attachment(initiator="iqn.a,iqn.b")], "cannot take the initiator name"),
        ([attachment(initiator=f"iqn.{'a' * 125}")], "cannot take the initiator name"),
        ([attachment(), attachment(host="h2")], "h1 and h2 have the same initiator name"),
        ([attachment(), attachment("nvme_tcp", host="h2")], "cannot be used over both SCSI and NVMe"),
        ([attachment().replace(logins=())], "has no path"),
    ],
)
def test_an_attachment_that_cannot_work_is_refused(array, attachments, reason):
    (refusal,) = DRIVER.plan_goal(array().read(), goal(*attachments)).refusals
    assert reason in refusal


@pytest.mark.parametrize(
    ("wanted", "reason"),
    [
        ({"node1/3": Wanted(mtu=9000), "node2/3": Wanted(mtu=4200)}, "share one MTU"),
        (
            {"node1/3": Wanted(rdma_priority=3), "node1/4": Wanted(rdma_priority=4)},
            "one priority tag for hosts",
        ),
        ({"node1/3": at("198.51.100.9")}, "198.51.100.9 is already on node1/4"),
        ({"node1/1": at("10.0.0.1", clustering=True)}, "not on an RDMA adapter"),
        ({"node2/4": at("10.0.0.1", clustering=True)}, "needs ports of its own"),
        ({"node1/5": at("10.0.0.1", 102, clustering=True)}, "a VLAN and a subnet of its own"),
    ],
)
def test_ports_that_cannot_have_their_settings_are_refused(array, wanted, reason):
    connection = array()
    connection.device.set_up_storage("node1/4", StoragePort(vlan=102, address="198.51.100.9/24"))
    (refusal,) = DRIVER.plan(connection.read(), wanted).refusals
    assert reason in refusal


def test_clustering_ports_keep_their_own_mtu_and_tag(array):
    connection = array()
    wanted = Goal(ports={"node1/5": at("10.0.5.1", 205, mtu=9000, clustering=True)})
    assert there_and_back(connection, wanted) == [
        "satask chnodeip -ip 10.0.5.1 -mask 255.255.255.0 -gw 10.0.5.2 -vlan 205 -port_id 5 01-1"
    ]
    connection.apply(DRIVER.plan_goal(connection.read(), wanted).steps)
    plan = DRIVER.plan(connection.read(), {"node1/5": Wanted(rdma_priority=3), "node2/5": Wanted(mtu=9000)})
    assert (plan.steps, [limit.reason for limit in plan.limits]) == (
        (),
        [
            "This port carries clustering, which has its own priority tag.",
            "Ports that carry clustering must keep an MTU of 1500.",
        ],
    )


def test_a_monitor_reads_all_but_node_addresses_and_cannot_write(lab, connect):
    device, candidate = lab.add("flashsystem", "array"), lab.add("flashsystem", "spare", candidate=True)
    login = {"username": device.read_only_username, "password": device.read_only_password}
    connection = connect(device, **login)
    state = connection.read()
    assert (state.problems, state.storage.details["Node addresses"]) == (
        (),
        "not read: only superuser may see them",
    )
    assert "Only superuser" in DRIVER.plan(state, {"node1/5": at("10.0.5.1", clustering=True)}).refusals[0]
    with pytest.raises(PermissionDenied):
        connection.apply(DRIVER.plan_goal(state, goal()).steps)
    with pytest.raises(PermissionDenied, match="log in as superuser"):
        connect(candidate, **login).read()


def test_a_busy_system_is_not_taken_for_a_lone_enclosure(lab, replay):
    device = lab.add("flashsystem", "array")
    busy = "CMMVC5786E The action failed because the cluster is not in a stable state."
    with pytest.raises(UnreadableOutput, match="CMMVC5786E"):
        DRIVER.read(
            replay(lambda line, **_: device.command(line.replace("svcinfo lssystem ", f"echo {busy} ")))
        )


def test_totals_say_how_seldom_they_move(lab, array, clock):
    connection, other = array(), lab.add("flashsystem", "other")
    lab.cable(connection.device, "node1/3", other, "node1/3")
    for number, device in enumerate((connection.device, other), 1):
        device.set_up_storage("node1/3", StoragePort(vlan=101, address=f"192.0.2.{number}/24"))
    lab.set_load(0.1)
    clock.advance(60)
    counters, counted = (
        DRIVER.poll(connection.channel, connection.read()),
        connection.device.counters("node1/3"),
    )
    assert counters.ports["node1/3"] == {"rx_bytes": counted("rx_bytes"), "tx_bytes": counted("tx_bytes")}
    assert (counted("rx_bytes") > 0, counters.refresh_seconds) == (True, 60)


def test_no_plan_forces_anything_or_touches_a_volume(lab, connect):
    verbs = set()
    for seed, release in enumerate((OLD, "8.4.2.0", NEW, "8.7.0.8") * 2):
        device = lab.add("flashsystem", f"array{seed}", release=release)
        device.scramble(random.Random(seed))
        device.set_up_storage("node1/3", StoragePort(vlan=7, address="192.0.2.9/24", mtu=1500))
        connection = connect(device)
        state = connection.read()
        cluster = Cluster(name="c", kind="hyperswap", members=("array",), options={"serial": "78ABCDE"})
        nodes = {
            f"node1/{port}": at(f"10.9.{port}.1", 900 + port, clustering=True, rdma_priority=6)
            for port in (5, 6)
        }
        for protocol, clustered, port in product(
            ("iser", "iscsi", "nvme_rdma", "nvme_tcp"), (None, cluster), nodes
        ):
            sharer = attachment(protocol, ("vol0", "vol1"), "h2", f"{NQN}2")
            base = goal(attachment(protocol), sharer).replace(cluster=clustered)
            for wanted in (base, base.replace(ports=base.ports | {port: nodes[port]})):
                for step in DRIVER.plan_goal(state, wanted).steps:
                    assert "-force" not in step.instructions
                    for line in (*step.script(), *step.inverse().script()):
                        assert "-force" not in line.text
                        verbs.add(shlex.split(line.text)[1])
    assert verbs == {
        *(
            "chsystemethernet",
            "chportethernet",
            "cfgportip",
            "rmportip",
            "mkportset",
            "rmportset",
            "mkip",
            "rmip",
        ),
        *("mkhost", "rmhost", "mkvdiskhostmap", "rmvdiskhostmap", "chnodeip", "addcontrolenclosure"),
        *("chnodecanister", "chhost", "chsystem", "mkquorumapp"),
    }
    with pytest.raises(Rejected, match="never sends -force"):
        DRIVER.send(connection.channel, "svctask rmhost '-force' backup")
    assert device.writes == []
