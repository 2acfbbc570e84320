"""No output of a real array is published, so every table here is made up."""

import pytest

from drivers.access import Reply
from drivers.controllers import NO_ENDPOINT
from drivers.errors import Rejected
from drivers.platforms.fseries import DRIVER
from lossless.intent import Subnet
from lossless.presets import PRESETS
from lossless.state import Address, Settings
from lossless.wanted import wanted_for

BOXED = "+----+\n| Transport | IP Address | Active |\n+----+\n| RDMA | 192.0.2.81 | True |\n+----+\n"
ALIGNED = (
    "Last login: today\nActive  Addr             Type\n------  ----  ----\nTrue    192.0.2.81:4420  rdma\n"
)
NAMESPACES = "Volume  Enabled\nv1      True\nv1      True\n"
COMMAND = "conf_iface rdma_pfc s1p1 192.0.2.81 255.255.255.0 100 0 3"


@pytest.fixture
def read(replay):
    def read(ports, namespaces=NAMESPACES):
        replies = {"c1: show_nvme_tgt_port": ports, "c1: show_nvme_tgt_ns": namespaces}
        return DRIVER.read(replay(lambda command: replies.get(command, Reply("", NO_ENDPOINT))))

    return read


def wanted(preset="s2d", cidr="192.0.2.81/24", vlan=100):
    own = wanted_for(PRESETS[preset], [Subnet(vlan=vlan)], switch=False)
    return {"c1:s1p1": own.replace(addresses=(Address(cidr=cidr, vlan=vlan),))}


def lines(state, goal):
    return [(edit.do, edit.undo) for step in DRIVER.plan(state, goal).steps for edit in step.edits]


def test_there_is_no_capture(captures):
    assert {path.name for path in (captures / "fseries").iterdir()} <= {"SOURCES.tsv"}


@pytest.mark.parametrize("table", [BOXED, ALIGNED, BOXED.replace("|", "│").replace("\n", "\r\n")])
def test_columns_are_found_by_their_headings(read, table):
    state = read(table)
    [portal] = state.storage.portals
    assert (portal.address, portal.protocols, portal.active) == ("192.0.2.81", ("nvme_rdma", "iser"), True)
    assert (state.storage_health.healthy, state.problems) == (True, ())
    assert {port.in_force for port in state.ports} == {Settings()}


@pytest.mark.parametrize("table", ["", "lorem ipsum", BOXED[:-18], BOXED.replace("RDMA", "FC"), "{}"])
def test_an_unfamiliar_table_is_unknown_and_never_healthy(read, table):
    state = read(table)
    assert (state.storage.portals, state.storage_health, len(state.problems)) == (None, None, 1)
    assert read(BOXED, "no such table").storage_health is None


def test_anything_but_true_is_unhealthy(read):
    health = read(BOXED.replace("True", "Maybe"), NAMESPACES + "v2      False\n").storage_health
    assert (health.healthy, "192.0.2.81 is not active" in health.detail, "1 of 3" in health.detail) == (
        False,
        True,
        True,
    )


def test_what_was_sent_is_not_sent_again_unless_the_array_contradicts_it(read):
    first = [((f"c1: {COMMAND}",), ())]
    for table, before, after in (
        ("garbage", first, []),
        (BOXED, [], []),
        (BOXED.replace("RDMA", "TCP"), first, first),
    ):
        state = read(table)
        assert lines(state, wanted()) == before
        assert lines(DRIVER.recall(state, {"c1:s1p1": COMMAND}), wanted()) == after


def test_the_undo_is_the_line_that_was_sent_before(read):
    state = DRIVER.recall(read(BOXED), {"c1:s1p1": COMMAND})
    assert lines(state, wanted(vlan=200)) == [
        ((f"c1: {COMMAND.replace('100', '200')}",), (f"c1: {COMMAND}",))
    ]


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        (wanted("nvme_rdma"), "Use 802.1p"),
        (wanted("ecn_only"), "needs PFC or global pause"),
        (wanted("iwarp"), "RoCE v2 and TCP only"),
        (wanted("global_pause"), "sends no VLAN tag"),
        (wanted(cidr="2001:db8::1/64"), "one IPv4 address"),
    ],
)
def test_a_design_that_conf_iface_cannot_express_is_refused(read, goal, words):
    plan = DRIVER.plan(read(BOXED), goal)
    assert (plan.steps, words in plan.refusals[0]) == ((), True)


def test_reading_writes_nothing_and_a_refusal_is_raised(lab, connect):
    array = lab.add("fseries", "array")
    connection = connect(array)
    assert (connection.read() == connection.read(), connection.read().problems, array.writes) == (
        True,
        (),
        [],
    )
    for line in ("c1: conf_iface rdma_pfc s1p1", f"c2: {COMMAND}"):
        with pytest.raises(Rejected):
            DRIVER.send(connection.channel, line)
    with pytest.raises(Rejected, match="Permission denied"):
        DRIVER.send(connect(array, username="monitor", password=array.read_only_password).channel, COMMAND)
    assert array.interfaces == {}
