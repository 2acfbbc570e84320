import pytest

from drivers.errors import UnreadableOutput
from drivers.platforms.os10 import DRIVER

PORT = "ethernet1/1/1"
ON = "priority-flow-control mode on"
POLICY = "service-policy input type network-qos PFC"
OBJECTS = """class-map type network-qos G1
 match qos-group 1
class-map type queuing Q1
 match queue 1
class-map type queuing Q6
 match queue 6
trust dot1p-map PCP
 qos-group 1 dot1p 3
trust dscp-map DSCP
 qos-group 1 dscp 24-26
 qos-group 6 dscp 48
qos-map traffic-class MAP
 queue 1 qos-group 1 type ucast
 queue 2 qos-group 1 type mcast
 queue 6 qos-group 6
policy-map type network-qos PFC
 !
 class G1
  pause buffer-size 100 pause-threshold 30 resume-threshold 10
  pfc-cos 3
policy-map type queuing ETS
 class Q1
  bandwidth percent 70
 class Q6
  priority
"""


def listing(*lines, objects=OBJECTS, version="10.5.3.2"):
    return f"! Version {version}\n{objects}" + "\n ".join([f"interface {PORT}", *lines]) + "\n"


def settings(text):
    return DRIVER.inspect(text).port_by_name[PORT].in_force


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(listing(ON, POLICY), (3,), id="both"),
        pytest.param(listing(ON), (), id="defined-but-unattached"),
        pytest.param(listing(POLICY), (), id="mode-off"),
        pytest.param(listing(ON, POLICY, objects=""), None, id="attached-but-undefined"),
        pytest.param(listing(ON, POLICY, "no priority-flow-control"), (), id="undone"),
        pytest.param(listing(ON, POLICY, "flowcontrol receive on"), (), id="beside-pause"),
    ],
)
def test_pfc_needs_the_mode_and_an_attached_policy(text, expected):
    assert settings(text).pfc_priorities == expected


def test_a_priority_is_followed_through_a_group_of_another_number():
    system = "system qos\n trust-map dot1p PCP\n service-policy output type queuing ETS\n"
    found = settings(
        listing(ON, POLICY, "trust-map dscp DSCP", "qos-map traffic-class MAP", objects=OBJECTS + system)
    )
    assert (found.trust, found.pcp_map, found.dscp_map) == ("both", {3: 3}, {24: 3, 25: 3, 26: 3, 48: 6})
    assert (found.queue_map[3], found.ets_percent[3], found.strict_priorities) == (1, 70, (6,))
    assert found.headroom_bytes == 70 * 1024


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (listing("mtu 9216"), 9184),
        (listing(version="10.4.3.1"), 1500),
        (listing(), None),
        (listing(objects="default mtu 9216\n"), 9184),
    ],
)
def test_the_mtu_includes_headers_and_its_default_depends_on_the_release(text, expected):
    assert settings(text).mtu == expected


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ("ethernet1/1/1-1/1/2", ["1", "2"]),
        ("Ethernet 1/1/1-1/1/2,1/1/7", ["1", "2", "7"]),
        ("ethernet 1/1/1:1-1/1/3:1", ["1:1", "2:1", "3:1"]),
        ("ethernet1/1/1:3-1/1/2:4", ["1:3", "1:4", "2:1", "2:2", "2:3", "2:4"]),
    ],
)
def test_typed_ranges_without_indentation(listed, expected):
    flat = "\n".join(line.strip() for line in OBJECTS.splitlines())
    state = DRIVER.inspect(
        f"{flat}\nOS10(config)# interface range {listed}\nqos-map traffic-class MAP\n{ON}\n{POLICY}"
    )
    assert [(port.name, port.in_force.pfc_priorities) for port in state.ports] == [
        (f"ethernet1/1/{number}", (3,)) for number in expected
    ]


def test_allowed_vlans_add_up_and_must_be_defined():
    allowed = "switchport trunk allowed vlan"
    lines = ("switchport mode trunk", f"{allowed} 10-11", f"{allowed} 12,99", f"no {allowed} 11")
    found = settings(listing(*lines, objects="interface range vlan 10-12\n no shutdown\n"))
    assert (found.tagged_vlans, found.untagged_vlan) == ((10, 12), 0)


def test_a_terminal_log_reads_as_the_clean_file_does():
    clean = listing("mtu 9216", ON, POLICY)
    paged = clean.replace(" mtu", "--more--\r        \r\x1b[K mtu").replace("\n", " \r\n")
    assert DRIVER.inspect(f"\ufeffsw# show running-configuration\r\n{paged}sw# ") == DRIVER.inspect(clean)


@pytest.mark.parametrize(
    "text", ["", "Dear team, the switch is fine.", "interface Ethernet1/1\ninterface Ethernet1/2/1"]
)
def test_other_text_is_refused(text):
    with pytest.raises(UnreadableOutput, match="not a Dell OS10 configuration"):
        DRIVER.inspect(text)
