import json

import pytest

from drivers.platforms.windows import DRIVER
from drivers.platforms.windows.counters import CLASSES
from lab.platforms.windows.cim import COUNTER_CLASSES

MELLANOX = "Mellanox ConnectX-4 Lx Ethernet Adapter"


@pytest.mark.parametrize("card", ["connectx4", "connectx3_pro"])
def test_counters_are_the_labs(lab, clock, add_host, connect, card):
    host, _ = add_host(ready=True, card=card), add_host("h2", ready=True, card=card)
    connection = connect(host)
    lab.set_load(0.8)
    clock.advance(100)
    lab.add_drops(host, "p2", 7)
    counters = DRIVER.poll(connection.channel, connection.read())
    one, two, true = counters.ports["p1"], counters.ports["p2"], host.counters("p1")
    assert one["rx_bytes"] == one["rx_bytes.3"] == one["rdma_rx_bytes"] == true("rx_bytes") > 0
    assert one["tx_pause"] == one["tx_pause.3"] == true("tx_pfc") > 0
    assert (one["tx_pause.0"], one["rx_drops"], two["rx_drops"], one["cnp_sent"]) == (0, 0, 7, 0)
    assert (counters.uptime_seconds, counters.problems) == (100, ())
    assert (one["rdma_connections"], two.get("rx_drops.3")) == (2, 7 if card == "connectx4" else None)
    only_in_winof2 = [one.get(name) for name in ("rdma_writes", "fec_uncorrected", "watchdog_events")]
    assert only_in_winof2 == ([true("rx_bytes") // 2**17, 0, 0] if card == "connectx4" else [None] * 3)


def test_a_card_without_vendor_counters_has_no_pause_counter(add_host, connect):
    connection = connect(add_host(ready=True, card="chelsio"))
    counters = DRIVER.poll(connection.channel, connection.read())
    assert (sorted(counters.ports["p1"]), counters.problems) == (
        [
            *("rdma_connections", "rdma_errors", "rdma_rx_bytes", "rdma_tx_bytes"),
            *("rx_bytes", "rx_drops", "rx_errors", "tx_bytes", "tx_drops", "tx_errors"),
        ],
        (),
    )


@pytest.mark.parametrize(
    ("instance", "expected"),
    [
        (f"{MELLANOX} #2, Priority 3", {"p2": {"rx_pause.3": 9}}),
        (f"{MELLANOX.lower()} _2_prio_3", {"p2": {"rx_pause.3": 9}}),
        (f"Priority 2 [{MELLANOX}]", {"p1": {"rx_pause.2": 9}}),
        (MELLANOX, {"p1": {"rx_pause": 9}}),
        (f"{MELLANOX} 3", {}),
        (f"{MELLANOX} #2 3", {}),
    ],
)
def test_an_instance_is_matched_only_when_its_name_leaves_no_doubt(
    add_host, connect, replay, instance, expected
):
    reply = {name: {"rows": []} for name in ("uptime", "statistics", *CLASSES)}
    reply["Mlx5Provider_MellanoxWinOF2PortQoS"]["rows"] = [{"Name": instance, "RcvPauseFrames": "9"}]
    counters = DRIVER.poll(replay(lambda *_: json.dumps(reply)), connect(add_host()).read())
    assert (counters.ports, len(counters.problems)) == (expected, 0 if expected else 1)


def test_every_counter_property_is_in_the_schema_of_real_hosts(captures, add_host):
    schema = json.loads((captures / "windows/cim-classes.json").read_text())["classes"]
    host = add_host(ready=True)
    used = {
        (f"Win32_PerfRawData_{name}", each)
        for name, sources in CLASSES.items()
        for parts in sources.values()
        for each in parts
    }
    for name, (_, rows) in COUNTER_CLASSES.items():
        used |= {
            (name, each) for each in rows(host.machine.nics["p1"], host.counters("p1"))[0] if each != "Name"
        }
    assert [(name, each) for name, each in used if each not in schema[name]["properties"]] == []
