"""Real output. Every expected value was read from the capture."""

import pytest

from drivers.errors import UnreadableOutput
from drivers.platforms.linux import DRIVER, cards, health, polling
from drivers.sections import Sections
from lab.session import Account
from lossless.state import Adapter

PORT = "ens1f0np0"
FACTORY_QUEUES = {0: 1, 1: 0, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7}
EIGHT_TO_A_PRIORITY = {dscp: dscp // 8 for dscp in range(64)}
MLNX_QOS = {
    "mlnx_qos-factory-default.txt": ("pcp", {}, ()),
    "mlnx_qos-dscp-pfc3.txt": ("dscp", EIGHT_TO_A_PRIORITY, (3,)),
    "mlnx_qos-2018-no-buffer-lines.txt": ("dscp", EIGHT_TO_A_PRIORITY, (3,)),
}


@pytest.fixture
def capture(captures):
    return lambda name: (captures / "linux" / name).read_text()


def test_every_capture_is_accounted_for(account_for_captures):
    text_form = "The driver asks dcb for JSON, and this is its text form."
    attaching = "For attaching storage, which this driver does not do."
    benchmark = "From a traffic test, which the driver does not run."
    in_sysfs = "The driver reads the same facts from sysfs, which needs no tool."
    account_for_captures(
        "linux",
        asserted=[
            *MLNX_QOS,
            "mlnx_qos-error-ets-sum.txt",
            "ethtool-S-generic-nic.txt",
            "ethtool-S-mlx5-pfc-off-filtered.txt",
            "ethtool-S-mlx5-pfc-on-filtered.txt",
            "ethtool-S-mlx5-phy-filtered.txt",
            "ethtool-a-error-unsupported.txt",
            "ethtool-a-mlx5-default.txt",
            "ethtool-i-mlx5.txt",
            "multipath-v4-ll.txt",
            "rdma-j-link.json",
            "rdma-statistic.txt",
            "sysfs-mlx5_0.txt",
            "sysfs-mlx5_bond_0.txt",
        ],
        not_used={
            "dcb-app-dscp26.txt": text_form,
            "dcb-ets-default.txt": text_form,
            "dcb-pfc-default.txt": text_form,
            "dcb-buffer-pfc3.txt": "The receive buffer's split follows from PFC and is not read.",
            "ib_read_lat.txt": benchmark,
            "ib_write_bw-error-no-peer.txt": benchmark,
            "ib_write_bw-mb-client-and-server.txt": benchmark,
            "ib_write_bw-mib.txt": benchmark,
            "ping-df-too-big.txt": benchmark,
            "nvme-discover.txt": attaching,
            "ibstat.txt": in_sysfs,
            "ibv_devinfo.txt": in_sysfs,
            "iscsiadm-tcp.txt": in_sysfs,
            "nvme-list-subsys-object.json": in_sysfs,
            "show_gids.txt": in_sysfs,
            "perfquery-x-infiniband.txt": "InfiniBand ports are not polled.",
        },
    )


@pytest.mark.parametrize("name", MLNX_QOS)
def test_inspect_reads_mlnx_qos(capture, name):
    state = DRIVER.inspect(capture(name))
    (settings,) = (port.in_force for port in state.ports)
    assert (settings.trust, settings.dscp_map, settings.pfc_priorities) == MLNX_QOS[name]
    assert (settings.queue_map, settings.ets_percent, settings.strict_priorities) == (FACTORY_QUEUES, {}, ())
    assert (settings.willing, settings.mtu, settings.pause, settings.ecn) == (False, None, None, None)
    assert (state.problems, state.saved_known) == ((), False)


@pytest.mark.parametrize(
    "saved_as",
    [
        pytest.param(lambda text: text.replace("\n", "\r\n"), id="crlf"),
        pytest.param(lambda text: "\ufeff" + text.expandtabs().replace("\n", "  \n\n"), id="bom-and-spaces"),
        pytest.param(lambda text: f"QoS of the first port\n\n{text}[root@h1 ~]# ", id="title-and-prompt"),
        pytest.param(lambda text: text.replace("Cable len", "--More--\r        \rCable len"), id="pager"),
        pytest.param(lambda text: text.replace("Cable len", "default priority:\nCable len"), id="newer"),
        pytest.param(lambda text: f"Rate limit is not supported on your system!\n{text}", id="notice"),
    ],
)
@pytest.mark.parametrize("name", MLNX_QOS)
def test_a_file_as_people_save_it_reads_the_same(capture, name, saved_as):
    assert DRIVER.inspect(saved_as(capture(name))) == DRIVER.inspect(capture(name))


@pytest.mark.parametrize("prompt", ["# ", "$ sudo ", "[root@h1 ~]# ", "root@h1:~# /usr/bin/", ""])
def test_prompts_name_the_ports_of_several_outputs(capture, prompt):
    first, second = capture("mlnx_qos-factory-default.txt"), capture("mlnx_qos-dscp-pfc3.txt")
    text = f"{prompt}mlnx_qos -i eth2\n{first}{prompt}mlnx_qos -a --interface=eth3\n{second}{first}"
    ports = DRIVER.inspect(text).ports
    assert [(port.name, port.in_force.pfc_priorities) for port in ports] == [
        ("eth2", ()),
        ("eth3", (3,)),
        ("unnamed", ()),
    ]


def test_the_error_is_quoted(capture):
    with pytest.raises(UnreadableOutput, match=r'"Netlink error: Bad value\. see dmesg\."'):
        DRIVER.inspect(capture("mlnx_qos-error-ets-sum.txt"))


def test_a_file_cut_short_leaves_unknowns(capture):
    text = capture("mlnx_qos-dscp-pfc3.txt")
    state = DRIVER.inspect(text[: text.index("\tprio:5")])
    settings = state.ports[0].in_force
    assert (settings.dscp_map, settings.pfc_priorities, settings.ets_percent) == (None, None, None)
    assert len(state.problems) == 3


def test_the_lab_prints_what_a_factory_card_does(capture, add_host):
    host = add_host()
    printed = host.execute(f"mlnx_qos -i {PORT}", Account("root"), None).stdout
    assert printed == capture("mlnx_qos-factory-default.txt")
    uneven = f"mlnx_qos -i {PORT} --tsa {','.join(['ets'] * 8)} --tcbw {','.join(['10'] * 8)}"
    assert host.execute(uneven, Account("root"), None).stdout == capture("mlnx_qos-error-ets-sum.txt")


def test_a_read_takes_in_ethtool(capture, add_host, with_sections):
    replaced = {
        f"ethtool -i {PORT}": (capture("ethtool-i-mlx5.txt"), 0),
        f"ethtool -a {PORT}": (capture("ethtool-a-mlx5-default.txt"), 0),
        "ethtool -a ens1f1np1": (capture("ethtool-a-error-unsupported.txt"), 76),
    }
    state = DRIVER.read(with_sections(add_host(), replaced))
    assert state.adapters[1] == Adapter(
        name="0000:03:00",
        model="ConnectX-5",
        driver="mlx5_core",
        driver_version="7.0.0-38-generic",
        firmware="16.29.1016",
        transports=("roce_v2", "roce_v1"),
    )
    assert [port.in_force.pause for port in state.ports[1:]] == ["both", "unsupported"]
    assert state.problems == ()


def test_rdma_devices_are_matched_to_interfaces_by_netdev(capture, add_host, with_sections):
    host = add_host(stack="inbox", ports=("ens64f0np0", "ens64f1np1"))
    sections = Sections(
        with_sections(host, {"rdma -j link": (capture("rdma-j-link.json"), 0)}), "", title="Read"
    )
    found = cards.read_rdma(sections, {"/sys/class/infiniband/rocep3s0f1/ports/1/link_layer": "Ethernet"})
    assert [(each.device, each.port, each.netdev) for each in found] == [("rocep3s0f1", 1, "ens64f1np1")]


def test_ethtool_counters(capture):
    assert polling.ethtool_counters(capture("ethtool-S-mlx5-pfc-on-filtered.txt")) == {
        "rx_bytes.0": 17733754135,
        "tx_bytes.0": 304352834939,
        "rx_bytes.3": 155986842,
        "tx_bytes.3": 124422973040,
        "rx_bytes.5": 15138,
        "tx_bytes.5": 14652,
        "rx_pause.3": 696,
        "tx_pause.3": 26,
        "rx_pause_us.3": 608,
        "tx_pause_us.3": 114,
    }
    idle = {f"{way}_bytes.{priority}": 0 for way in ("rx", "tx") for priority in range(1, 8)}
    assert polling.ethtool_counters(capture("ethtool-S-mlx5-pfc-off-filtered.txt")) == idle | {
        "rx_bytes.0": 2043,
        "tx_bytes.0": 765,
        "rx_drops": 0,
        "tx_drops": 0,
    }
    assert polling.ethtool_counters(capture("ethtool-S-mlx5-phy-filtered.txt")) == dict.fromkeys(
        ["crc_errors", "rx_errors", "rx_drops", "tx_drops", "link_flaps", "fec_corrected", "fec_uncorrected"],
        0,
    )
    assert polling.ethtool_counters(capture("ethtool-S-generic-nic.txt")) == {
        "rx_bytes": 96506134,
        "tx_bytes": 190360255,
        **dict.fromkeys(["rx_pause", "tx_pause", "rx_drops", "tx_drops"], 0),
        **dict.fromkeys(["rx_errors", "tx_errors", "crc_errors"], 0),
    }


@pytest.mark.parametrize(("device", "layer"), [("mlx5_0", "InfiniBand"), ("mlx5_bond_0", "Ethernet")])
def test_rdma_counters_are_in_fours_and_absent_ones_stay_absent(
    capture, add_host, with_sections, device, layer
):
    channel = with_sections(add_host(), {"rdma": (capture(f"sysfs-{device}.txt"), 0)})
    files, folder = (
        Sections(channel, "", title="Read").files("rdma"),
        f"/sys/class/infiniband/{device}/ports/1",
    )
    assert files[f"{folder}/link_layer"] == layer
    assert polling.rdma_counters(files, folder) == {
        "rdma_rx_bytes": 230539874932483 * 4,
        "rdma_tx_bytes": 230442669431839 * 4,
        "rdma_retransmits": 0,
        "rdma_errors": 0,
        "rdma_reads": 9187392,
        "rdma_writes": 3809045607,
    }


def test_the_congestion_counters_have_the_cards_names(capture):
    rows = (line.split() for line in capture("rdma-statistic.txt").splitlines()[1:])
    assert polling.rdma_counters(
        {f"/hw_counters/{name}": value for name, value in rows}, ""
    ) == dict.fromkeys(
        [
            "ecn_marks",
            "cnp_sent",
            "cnp_handled",
            "rdma_retransmits",
            "rdma_errors",
            "rdma_reads",
            "rdma_writes",
        ],
        0,
    )


def test_multipath_maps_and_their_paths(capture):
    assert health.parse_multipath(capture("multipath-v4-ll.txt")) == {
        "mpathg (36f01faf000da360b0000033c528fea6d)": [True] * 8,
        "mpathe (36f01faf000da3761000004323aa6fbce)": [True] * 8,
        "36001405b1629f80d52a4c898f8856e43": [True] * 2,
        "mpatha (1IET 00080001)": [True] * 2,
        "1IET 00080001": [True] * 2,
        "mpathb (1IET 00080002)": [True] * 2,
        "1IET 00080007": [True] * 2,
        "mpathc (test_with_no_devs)": [],
    }
