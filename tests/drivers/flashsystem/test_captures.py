"""Real output, given to the driver in place of the lab's own."""

import json

import pytest

from drivers.platforms.flashsystem import DRIVER, cli, polling

ASSERTED = (
    "cli-6.3-lscluster-detail-delim.txt",
    "cli-7.4-lssystem.txt",
    "cli-7.8-lsnode-detail.txt",
    "cli-7.x-lshost-detail.txt",
    "cli-7.x-lsportip-detail.txt",
    "iostats-Nn-port-fragment.txt",
    "mock-8.4.2-lsip-delim.txt",
    "mock-cmmvc-errors.txt",
    "rest-8.7-lsportethernet.json",
    "rest-8.7-lsportip-stub.json",
    "rest-8.7-lsquorum.json",
    "rest-8.7-lssystem.json",
    "rest-8.x-lshost.json",
    "rest-8.x-lsnodecanister.json",
)
NOT_USED = {
    "cli-6.3-lscluster-concise-delim.txt": "A command that 8.3 lacks, with a delimiter that is not asked for."
}


@pytest.fixture
def sample(captures):
    def text_of(name):
        """A REST reply has the fields of the command of its name, so it is laid out as that would be."""
        text = (captures / "flashsystem" / name).read_text()
        if not name.endswith(".json"):
            return text
        rows = json.loads(text)
        if isinstance(rows, dict):
            return "".join(f"{key}:{value}\n" for key, value in rows.items())
        return "".join("!".join(line) + "\n" for line in (rows[0], *(row.values() for row in rows)))

    return text_of


@pytest.fixture
def read(lab, replay, sample):
    """Reads a lab array, with samples for the replies to commands that contain the given words."""

    def read(release, samples):
        array = lab.add("flashsystem", "array", release=release)

        def answer(line, **_):
            texts = []
            for command in line.split("; "):
                name = next((name for words, name in samples.items() if words in command), None)
                texts.append(sample(name).rstrip() + "\n" if name else array.command(command))
            return "".join(texts)

        return DRIVER.read(replay(answer))

    return read


def test_every_capture_is_accounted_for(account_for_captures):
    account_for_captures("flashsystem", asserted=ASSERTED, not_used=NOT_USED)


def test_an_8_7_system_is_read_from_its_new_listings_and_not_the_stub(read):
    state = read(
        "8.7.0.8",
        {
            "lssystem ": "rest-8.7-lssystem.json",
            "lsportethernet -delim": "rest-8.7-lsportethernet.json",
            "lsportip": "rest-8.7-lsportip-stub.json",
            "lsquorum": "rest-8.7-lsquorum.json",
        },
    )
    assert (state.hostname, state.version, state.serial, state.problems) == (
        "system-a",
        "8.7.0.8",
        "5005076800000003",
        (),
    )
    assert [(port.name, port.kind, port.link_up, port.speed_mbps) for port in state.ports[:3]] == [
        ("node1/1", "management", True, 1000),
        ("node1/2", "physical", False, None),
        ("node1/3", "physical", False, None),
    ]
    assert (state.ports[3].name, state.ports[3].mac) == ("node2/1", "00:00:00:00:00:04")
    assert {port.in_force.transport for port in state.ports} == {"none"}
    assert state.storage.unavailable["nvme_rdma"] == "No host port is on a RoCE adapter."
    assert "IP quorum" not in state.storage.details, "Its applications serve a partnership."


def test_addresses_belong_to_their_node_and_port(read):
    state = read("8.4.2.0", {"lsip ": "mock-8.4.2-lsip-delim.txt"})
    (address,) = state.port_by_name["node2/5"].addresses
    assert (address.cidr, address.vlan) == ("10.234.54.11/24", 1005)
    assert state.storage.details["Portset of 10.234.50.11"] == "portset0"


def test_canisters_and_hosts(read):
    state = read(
        "8.6.0.4",
        {
            "lsnodecanister -delim": "rest-8.x-lsnodecanister.json",
            "lsnodecanister 1": "cli-7.8-lsnode-detail.txt",
            "lshost -delim": "rest-8.x-lshost.json",
            "lshost 0": "cli-7.x-lshost-detail.txt",
        },
    )
    (controller,) = state.storage.controllers
    assert (controller.iqn, controller.nqn) == ("iqn.1986-03.com.ibm:2145.sara-wdc04-03.node1", None)
    assert state.storage.details["Canister 78E008V-1"] == "online"
    assert [(host.name, host.protocol, host.initiators) for host in state.storage.hosts] == [
        ("DBM1", None, ())
    ]


def test_a_release_before_8_3_is_read_but_not_changed(read):
    state = read("8.3.1.9", {"lssystem ": "cli-7.4-lssystem.txt"})
    assert (state.model, state.version) == ("IBM Storwize V7000", "7.4.0.11")
    assert DRIVER.plan(state, {}).refusals == (
        "Dropless changes release 8.3 and later, and this is 7.4.0.11.",
    )


def test_detailed_views_keep_their_blocks_and_any_delimiter(sample):
    blocks = cli.groups(sample("cli-7.x-lsportip-detail.txt"), "id")
    assert [(each["node_name"], each["failover"], each["mtu"], each["dcbx_state"]) for each in blocks] == [
        (node, failover, "1500", "") for node in ("node1", "node_165084") for failover in ("no", "yes")
    ]
    view = dict(cli.pairs(sample("cli-6.3-lscluster-detail-delim.txt")))
    assert (view["console_IP"], view["partnership"]) == ("192.0.2.132:443", "")


def test_statistics_count_ethernet_ports_only(sample):
    text = sample("iostats-Nn-port-fragment.txt")
    assert polling.totals_by_port(text) == {}
    assert polling.totals_by_port(text.replace('"FC"', '"Eth_NVMe_RDMA"')) == {
        1: {"rx_bytes": 523369795104 + 52250 + 197487, "tx_bytes": 534901200817 + 49310}
    }


def test_every_error_is_a_rejection(sample, replay):
    for error in sample("mock-cmmvc-errors.txt").splitlines():
        with pytest.raises(cli.Rejected, match=error[:10]):
            DRIVER.send(replay(lambda *_, error=error, **__: error), "svctask rmhost h1")
