"""Intel's samples of ESXi output, put in place of the lab device's own replies."""

import re

import pytest

from drivers.platforms.esxi import commands
from drivers.platforms.esxi.output import switches, vmks
from drivers.platforms.esxi.polling import totals_in
from lossless.state import Adapter, Address


@pytest.fixture
def sample(captures):
    return lambda name: (captures / "esxi" / name).read_text()


@pytest.fixture
def read_with(lab, connect, replay):
    connection = connect(lab.add("esxi", "h1"))

    def read(replies):
        def answer(script, **options):
            text = connection.channel.run(script, **options).text
            for command, reply in replies.items():
                section = rf"(?s)(?<=begin {re.escape(command)}\n).*?\n@@dropless status [0-9]+"
                text = re.sub(section, lambda _, reply=reply: f"{reply}\n@@dropless status 0", text)
            return text

        return connection.driver.read(replay(answer))

    return read


def test_every_capture_is_accounted_for(account_for_captures):
    account_for_captures(
        "esxi",
        asserted=[
            "esxcfg-vmknic-l.txt",
            "esxcfg-vswitch-l.txt",
            "network-nic-get.txt",
            "network-nic-list.txt",
            "network-nic-stats-get.txt",
        ],
        not_used={
            "esxcfg-nics-l.txt": "`network nic list` says the same, and the admin status too.",
            "nic-privstats-intel-tail.txt": "An internal interface, whose layout depends on the driver.",
        },
    )


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_uplinks_and_their_card(sample, read_with, ending):
    replies = {commands.NICS: "network-nic-list.txt", commands.nic_details("vmnic1"): "network-nic-get.txt"}
    state = read_with({command: sample(name).replace("\n", ending) for command, name in replies.items()})
    assert [
        (each.name, each.enabled, each.link_up, each.speed_mbps, each.in_force.mtu) for each in state.ports
    ] == [
        ("vmnic0", True, True, 1000, 1500),
        ("vmnic1", True, False, None, 1500),
    ]
    assert state.adapters == (
        Adapter(
            name="0000:18:00",
            model="Intel(R) Ethernet Controller X550",
            driver="ixgben",
            driver_version="2.5.0.28",
            firmware="8.15 0x80009621 1.2829.0",
            transports=("none",),
        ),
    )


def test_standard_and_distributed_switches(sample):
    found = switches(sample("esxcfg-vswitch-l.txt"))
    assert [
        (name, each.mtu, each.uplinks, each.distributed, each.clients) for name, each in found.items()
    ] == [
        ("vSwitch0", 1500, ["vmnic0"], False, []),
        ("DSwitch_063LongName", 9000, ["vmnic3"], True, ["vmk1"]),
    ]
    assert {
        name: (each.vlan, each.uplinks) for name, each in found["vSwitch0"].groups.items()
    } == dict.fromkeys(("ATmng", "VM Network", "Management Network"), (0, ["vmnic0"]))


def test_vmkernel_adapters(sample):
    found = vmks(sample("esxcfg-vmknic-l.txt"))
    assert [(name, each.group, each.cidr, each.mtu, each.dhcp) for name, each in found.items()] == [
        ("vmk0", "Management Network", "172.31.0.82/16", 1500, True),
        ("vmk1", "ATvmnic10", "1.1.1.1/8", 1500, False),
        ("vmk2", "PGvmnic0", None, 9000, False),
    ]


def test_an_adapter_on_a_distributed_switch_has_an_unknown_vlan(sample, read_with):
    state = read_with(
        {commands.SWITCHES: sample("esxcfg-vswitch-l.txt"), commands.VMKS: sample("esxcfg-vmknic-l.txt")}
    )
    port = state.port_by_name["vmnic3"]
    assert (port.addresses, port.in_force.mtu, port.in_force.tagged_vlans) == (
        (Address(cidr="1.1.1.1/8"),),
        1500,
        None,
    )
    assert [each.name for each in state.ports if each.carries_management] == ["vmnic0"]


def test_counters(sample):
    assert totals_in(sample("network-nic-stats-get.txt")) == {
        "rx_bytes": 5271156,
        "tx_bytes": 39259722,
        **dict.fromkeys(("rx_drops", "tx_drops", "rx_errors", "tx_errors", "crc_errors"), 0),
    }


@pytest.mark.parametrize(
    ("command", "setting"),
    [
        (commands.dcb_status("vmnic2"), "pfc_priorities"),
        (commands.staged_options("nmlx5_core"), "trust"),
        (commands.parameters("nmlx5_rdma"), "rdma_dscp"),
        (commands.PAUSE, "pause"),
        (commands.RDMA_PROTOCOLS, "transport"),
        (commands.SWITCHES, "mtu"),
        (commands.VMKS, "tagged_vlans"),
    ],
)
def test_one_unfamiliar_reply_leaves_its_setting_unknown(read_with, command, setting):
    state = read_with({command: "Something else\nentirely"})
    assert getattr(state.port_by_name["vmnic2"].in_force, setting) is None
    assert [problem.split("`")[1] for problem in state.problems] == [command]


def test_unreadable_storage_adapters_are_neither_absent_nor_healthy(read_with):
    state = read_with({commands.NVME_ADAPTERS: "Something else\nentirely"})
    assert (state.storage.logins, state.storage_health) == (None, None)
