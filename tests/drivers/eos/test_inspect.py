import pytest

from drivers.errors import UnreadableOutput
from drivers.platforms.eos import DRIVER
from lossless.state import Settings

CLEAN = """\
! Command: show running-config
! device: leaf1 (DCS-7050CX3-32S, EOS-4.30.1F)
!
hostname leaf1
!
qos profile ROCE
   priority-flow-control on
   priority-flow-control priority 3 no-drop
   !
   tx-queue 3
      no priority
      bandwidth percent 60
!
vlan 711
!
interface Ethernet1
   switchport mode trunk
   service-profile ROCE
!
end
"""


def settings_of(text):
    return {port.name: port.in_force for port in DRIVER.inspect(f"no aaa root\n{text}").ports}


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda text: "\ufeff" + text.replace("\n", " \r\n"), id="windows"),
        pytest.param(lambda text: text.replace("   ", "\t"), id="tabs"),
        pytest.param(lambda text: text.replace("   ", ""), id="flat"),
        pytest.param(lambda text: f"leaf1#show run\n{text}leaf1#", id="prompts"),
        pytest.param(lambda text: "our leaf\n" + text.replace("\n", "\n    "), id="pasted"),
        pytest.param(
            lambda text: text.replace("   tx-", "\x1b[7m --More-- \x1b[m\r\x1b[K   tx-"), id="pager"
        ),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(damage):
    clean = DRIVER.inspect(CLEAN)
    settings = clean.ports[0].in_force
    assert (settings.pfc_priorities, settings.ets_percent, settings.tagged_vlans) == ((3,), {3: 60}, (711,))
    damaged = DRIVER.inspect(damage(CLEAN))
    assert (damaged.hostname, damaged.ports, damaged.problems) == ("leaf1", clean.ports, ())


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("ethernet 12-13", ["Ethernet12", "Ethernet13"]),
        ("Et1,3,po5", ["Ethernet1", "Ethernet3", "Port-Channel5"]),
        ("Ethernet49/1-2", ["Ethernet49/1", "Ethernet49/2"]),
        ("Ethernet1/1-2/1", ["Ethernet1/1", "Ethernet2/1"]),
    ],
)
def test_typed_ranges_and_the_older_pfc_spelling_are_understood(typed, names):
    lines = (
        f"interface {typed}",
        "priority-flow-control mode on",
        "priority-flow-control priority 4 no-drop",
    )
    found = settings_of("".join(f"sw(config-if)# {line}\n" for line in lines))
    assert {name: each.pfc_priorities for name, each in found.items()} == dict.fromkeys(names, (4,))


@pytest.mark.parametrize(
    ("own", "after", "setting", "expected"),
    [
        ("priority-flow-control priority 3 drop", "", "pfc_priorities", ()),
        ("priority-flow-control priority 4 no-drop", "", "pfc_priorities", (3, 4)),
        ("no priority-flow-control", "", "pfc_priorities", (3,)),
        ("", "priority-flow-control all off", "pfc_priorities", ()),
        ("flowcontrol send on", "", "pause", "off"),
        ("flowcontrol send on", "priority-flow-control all off", "pause", "send"),
        ("tx-queue 1\n      bandwidth percent 40", "", "ets_percent", {0: 40, 3: 60}),
        ("tx-queue 1\n      bandwidth percent 60", "", "ets_percent", {0: 50, 3: 50}),
        ("mc-tx-queue 3\n      bandwidth percent 5", "", "ets_percent", {3: 60}),
        ("", "qos map traffic-class 4 to tx-queue 3", "ets_percent", {3: 60, 4: 60}),
        ("no qos trust", "", "trust", "none"),
        ("mtu 1500", "", "mtu", 9214),
        ("l2 mtu 1522", "", "mtu", 1500),
        ("no switchport", "interface defaults\n   mtu 9000", "mtu", 9000),
        ("", "vlan 711\n   trunk group mlag", "tagged_vlans", ()),
        ("switchport trunk native vlan tag", "", "tagged_vlans", (1, 711)),
        ("", "router bgp 1\n   vlan 20\n      rd 1:20", "tagged_vlans", (711,)),
        ("profile P", "interface profile P\n   command dcbx mode ieee", "sends_dcbx", True),
        ("priority-flow-control pause watchdog port action drop", "", "pfc_priorities", (3,)),
        ("service-profile MISSING", "", "pfc_priorities", None),
        ("priority-flow-control priority 3 sometimes", "", "pfc_priorities", None),
        ("", "qos map cos 9 to traffic-class 3", "ets_percent", None),
    ],
)
def test_a_port_combines_its_own_lines_its_profile_and_the_switch(own, after, setting, expected):
    text = CLEAN.replace("!\nend", f"   {own}\n{after}\nend")
    assert getattr(settings_of(text)["Ethernet1"], setting) == expected
    assert bool(DRIVER.inspect(text).problems) == (expected is None)


def test_a_listing_cut_inside_a_port_leaves_it_unknown():
    state = DRIVER.inspect(CLEAN.partition("   service-profile")[0])
    assert (state.ports[0].in_force, len(state.problems)) == (Settings(), 1)


@pytest.mark.parametrize(
    "text", ["", "Dear colleague,\nthe switch is slow.", "{}", "interface Ethernet0\n mtu 9100"]
)
def test_other_text_is_refused(text):
    with pytest.raises(UnreadableOutput, match="not an EOS configuration"):
        DRIVER.inspect(text)


def test_no_other_platforms_capture_is_taken_for_eos(captures):
    others = [path for path in captures.glob("*/*") if path.parent.name != "eos" and path.is_file()]
    assert others
    for path in others:
        with pytest.raises(UnreadableOutput):
            DRIVER.inspect(path.read_text(errors="replace"))


def test_lines_under_an_unknown_command_do_not_go_to_the_empty_port_above():
    state = DRIVER.inspect(CLEAN.replace("end", "interface Ethernet2\n!\ndaemon agent\n   shutdown\nend"))
    assert [port.enabled for port in state.ports] == [True, True]
