import pytest

from drivers.errors import UnreadableOutput
from drivers.registry import DRIVERS
from lossless.state import Ecn, Settings

inspect = DRIVERS["onyx"].inspect
PFC = "dcb priority-flow-control enable force\ndcb priority-flow-control priority 3 enable\n"
POOL = "traffic pool roce type lossless\ntraffic pool roce map switch-priority 3\n"
ON = "interface ethernet 1/1 dcb priority-flow-control mode on force\n"
LISTING = f"""##
## Running database "initial"
## Hostname: leaf
##
## Running-config temporary prefix mode setting
no cli default prefix-modes enable
   interface ethernet 1/1-1/2 mtu 9216 force
   interface ethernet 1/1 switchport mode hybrid
   vlan 10-12
   interface ethernet 1/1 switchport hybrid allowed-vlan add 10
   interface ethernet 1/1 switchport hybrid allowed-vlan add 12-13
   interface ethernet 1/1 traffic-class 3 congestion-control ecn minimum-absolute 150 maximum-absolute 1500
{PFC}{ON}   banner motd Hello
## Persistent prefix mode setting
cli default prefix-modes enable
"""


def first_port(text):
    return inspect(f"{text}\ninterface ethernet 1/1 speed 100G force").ports[0].in_force


@pytest.mark.parametrize(
    ("text", "paused"),
    [
        pytest.param(PFC + ON, (3,), id="on"),
        pytest.param(PFC, None, id="left-to-negotiation"),
        pytest.param(PFC + "no lldp", (), id="nothing-to-negotiate-with"),
        pytest.param(PFC.partition("\n")[2] + ON, (), id="off-globally"),
        pytest.param(PFC + "interface ethernet 1/1 flowcontrol send on force", (), id="link-level-pause"),
        pytest.param("roce", (3,), id="macro"),
        pytest.param("roce semi-lossless", (), id="macro-that-sends-no-pause"),
        pytest.param("roce lossless\nno roce", (), id="macro-undone"),
        pytest.param(POOL + ON, None, id="pool-alone"),
        pytest.param(POOL + PFC + ON, (3,), id="pool-that-agrees"),
        pytest.param("traffic pool roce type lossless", (), id="pool-with-no-priority"),
    ],
)
def test_paused_priorities(text, paused):
    assert first_port(text).pfc_priorities == paused


def test_the_macro_is_read_as_its_effect():
    settings = first_port("roce lossless")
    assert (settings.trust, settings.dscp_map[26], settings.dscp_map[48]) == ("dscp", 3, 6)
    assert (settings.ets_percent[3], settings.strict_priorities) == (50, (6,))
    assert settings.ecn == {3: Ecn(min_bytes=150 * 1024, max_bytes=1500 * 1024)}


def test_a_listing():
    settings = inspect(LISTING).ports[0].in_force
    assert (settings.mtu, settings.tagged_vlans, settings.untagged_vlan) == (9216, (10, 12), 1)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "  \r\n"),
        lambda text: f"leaf [standalone: master] # show running-config\n{text}leaf [standalone: master] # ",
        lambda text: f"\x1b[?1h\x1b=\r{text}\r\x1b[K\x1b[?1l\x1b>",
        lambda text: text.replace("   vlan", "\x1b[7mlines 1-23 \x1b[m\x1b[K\r\x1b[K   vlan"),
        lambda text: text.replace("   vlan", "lines 1-23    vlan").replace("minimum-", "mini \bmum-"),
    ],
    ids=["windows", "prompts", "escapes", "pager", "pasted-pager"],
)
def test_a_listing_reads_the_same_however_it_was_saved(saved):
    assert inspect(saved(LISTING)) == inspect(LISTING)


def test_typed_commands_with_modes_and_prompts():
    state = inspect(
        "switch (config) # interface ethernet 1/1/1-1/1/2\n"
        "switch (config interface ethernet 1/1/1-1/1/2) # qos trust L3\n"
        "traffic-class 0 bind switch-priority 0 1 2\nqos map dscp 24-25 to switch-priority 5\n"
        "ingress-buffer iPort.pg3 bind switch-priority 3\ndcb priority-flow-control mode on force\n"
        f"ingress-buffer iPort.pg3 map pool iPool1 type lossless reserved 70K xoff 18432 xon 18432\nexit\n{PFC}"
    )
    settings = state.port_by_name["Eth1/1/2"].in_force
    assert (settings.trust, settings.queue_map[2], settings.dscp_map[25]) == ("dscp", 0, 5)
    assert settings.headroom_bytes == 52 * 1024


def test_a_range_covers_the_lanes_of_a_split_cage():
    text = "interface ethernet 1/2 module-type qsfp-split-2 force\ninterface ethernet 1/1-1/3 mtu 9000 force"
    assert [port.name for port in inspect(text).ports] == ["Eth1/1", "Eth1/2/1", "Eth1/2/2", "Eth1/3"]


@pytest.mark.parametrize(("release", "mtu"), [("3.8.2204", 1500), ("3.10.4606", None)])
def test_the_default_mtu_of_a_later_release_is_not_assumed(release, mtu):
    assert first_port(f"## Product release: {release}").mtu == mtu


@pytest.mark.parametrize(
    "text", [LISTING.partition("   vlan")[0], "interface ethernet 1/1 qos trust L7"], ids=["cut", "odd"]
)
def test_a_cut_or_unfamiliar_configuration_gives_unknowns(text):
    state = inspect(text)
    assert (state.ports[0].in_force, len(state.problems)) == (Settings(), 1)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "The roce switch has an interface ethernet 1/1.",
        "hostname a\ninterface Ethernet1/1\n  mtu 9216",
        "interface ethernet 1/1/1\n mtu 9216\n switchport trunk allowed vlan 5",
        "dcb ets tc bandwidth 48 50 1 1",
        "interface port-channel 1-4096 shutdown\n" * 500,
    ],
    ids=["empty", "prose", "nxos", "os10", "switchx", "vast-ranges"],
)
def test_anything_else_is_unreadable(text):
    with pytest.raises(UnreadableOutput):
        inspect(text)
