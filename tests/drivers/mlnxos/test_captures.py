import pytest

from drivers.mellanox import cli, screens
from drivers.registry import DRIVERS
from lossless.wanted import Wanted

DRIVER = DRIVERS["mlnxos"]


@pytest.fixture
def capture(captures):
    return lambda name: (captures / "mlnxos" / f"sx6036_{name}.txt").read_text()


@pytest.fixture
def sx6036(capture, replay):
    def channel(port_type):
        replies = {
            "show version": capture("3.2.0330_show_version"),
            "show inventory": capture("3.2.0330_show_inventory"),
            "show ports type": capture(f"show_ports_type_{port_type}"),
            "show running-config": '## Running database "initial"',
        }
        return replay(lambda command, **_: replies.get(command, "% Unrecognized command"))

    return channel


def test_every_capture_is_accounted_for(account_for_captures):
    names = (
        "3.2.0330_prompts",
        "3.2.0330_show_inventory",
        "3.2.0330_show_version",
        "confirmation",
        "show_interfaces_ethernet_head",
        "show_ports_type_eth",
        "show_ports_type_ib",
    )
    account_for_captures("mlnxos", asserted=[f"sx6036_{name}.txt" for name in names], not_used={})


def test_identity(sx6036):
    channel = sx6036("eth")
    state = DRIVER.read(channel)
    assert (DRIVER.recognises(channel), DRIVERS["onyx"].recognises(channel)) == (True, False)
    assert (state.model, state.serial, state.version) == ("MSX6036F-1SFR", "MT1248U03520", "3.2.0330-70")
    assert [port for port in state.ports if port.kind == "infiniband"] == []
    assert DRIVER.poll(channel, state).uptime_seconds == pytest.approx(3600 + 22 * 60 + 32.88)


def test_infiniband_ports_are_listed_and_never_changed(sx6036):
    state = DRIVER.read(sx6036("ib"))
    assert [(port.name, port.kind) for port in state.ports] == [
        (f"IB1/{n}", "infiniband") for n in range(1, 37)
    ]
    (refusal,) = DRIVER.plan(state, {"IB1/1": Wanted(mtu=9000)}).refusals
    assert refusal.startswith("IB1/1 is an InfiniBand port.")


def test_the_fields_of_a_port(capture):
    port = screens.by_port(screens.block_in(capture("show_interfaces_ethernet_head")))["Eth1/1"]
    assert [port[label] for label in ("Operational state", "Mac address", "MTU", "Actual speed")] == [
        "Up",
        "00:02:c9:8e:e6:ac",
        "1500 bytes (Maximum packet size 1522 bytes)",
        "40 Gbps",
    ]


def test_prompts_in_every_mode_and_the_question(capture):
    typed = [
        line[cli.DIALECT.prompt.match(line).end() :] for line in capture("3.2.0330_prompts").splitlines()
    ]
    assert typed[:4] + typed[5:6] == ["en", "conf t", "no interface mgmt0 dhcp", "int mgmt0", "exit"]
    question = capture("confirmation").splitlines()[-1].removesuffix("yes")
    assert [answer for asked, answer in cli.DIALECT.confirmations.items() if asked.search(question)] == [
        "no\n"
    ]
