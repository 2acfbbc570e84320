import pytest

from drivers.errors import UnreadableOutput
from drivers.platforms.os9 import DRIVER
from lossless.state import Ecn, Settings

PORT = "twentyFiveGigE 1/1"
MAP = """dcb-map ROCE
 priority-group 0 bandwidth 40 pfc off
 priority-group 1 bandwidth 60 pfc on
 priority-group 2 strict-priority pfc off
 priority-pgid 0 0 0 1 0 0 2 0
"""


def listing(*lines, rest=MAP + "dcb enable\n"):
    port = "\n ".join([f"interface {PORT}", *lines])
    return f"! Version 9.14(2.4)\nstack-unit 1 provision S5048F-ON\n{port}\n!\n{rest}end\n"


def settings(text):
    return DRIVER.inspect(text).port_by_name[PORT].in_force


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(listing("dcb-map ROCE"), (3,), id="attached"),
        pytest.param(listing(), (), id="defined-but-unattached"),
        pytest.param(listing("dcb-map OTHER"), None, id="attached-but-undefined"),
        pytest.param(listing("dcb-map ROCE", rest=MAP), (), id="dcb-off"),
        pytest.param(
            listing("dcb-map ROCE", rest=MAP + " no pfc mode on\ndcb enable\n"), (), id="pfc-mode-off"
        ),
        pytest.param(listing("pfc priority 3,4"), (3, 4), id="without-a-map"),
        pytest.param(listing("dcb-map ROCE", "flowcontrol rx on tx off"), (), id="beside-pause"),
        pytest.param(listing("protocol lldp", " dcbx port-role auto-downstream"), None, id="negotiated"),
        pytest.param(f"{MAP}interface {PORT}\n dcb-map ROCE\n", None, id="fragment-without-dcb-enable"),
    ],
)
def test_pfc_needs_dcb_and_an_attached_map(text, expected):
    assert settings(text).pfc_priorities == expected


def test_strict_groups_have_no_share():
    found = settings(listing("dcb-map ROCE"))
    assert (found.ets_percent, found.strict_priorities) == (
        {0: 40, 1: 40, 2: 40, 3: 60, 4: 40, 5: 40, 7: 40},
        (6,),
    )


@pytest.mark.parametrize(("line", "expected"), [("mtu 12000", 11982), ("mtu 9216", 9198), ("no mtu", 1500)])
def test_the_mtu_includes_headers(line, expected):
    assert settings(listing(line)).mtu == expected


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ("ten 0/0-2", ["TenGigabitEthernet 0/0", "TenGigabitEthernet 0/1", "TenGigabitEthernet 0/2"]),
        ("twentyFiveGigE 1/5-1/6", ["twentyFiveGigE 1/5", "twentyFiveGigE 1/6"]),
        ("te 1/1 - 2 , hu 1/49", ["TenGigabitEthernet 1/1", "TenGigabitEthernet 1/2", "hundredGigE 1/49"]),
        ("te 1/1/2-1/2/1", ["TenGigabitEthernet 1/1/2", "TenGigabitEthernet 1/2/1"]),
    ],
)
def test_typed_ranges_without_indentation(listed, expected):
    typed = MAP.replace("\n ", "\n").replace("priority-group", "priority group")
    state = DRIVER.inspect(
        f"dcb enable\nconfigure\n{typed}exit\nsw(conf)#interface range {listed}\ndcb-map ROCE\n"
    )
    assert [(port.name, port.in_force.pfc_priorities) for port in state.ports] == [
        (name, (3,)) for name in expected
    ]


def test_dscp_ecn_and_headroom_are_followed_through_their_policies():
    rest = f"""{MAP}dcb enable
policy-map-input IN
 trust diffserv
wred-profile CURVE
 threshold min 150 max 1500 max-drop-rate 20
qos-policy-output Q3
 wred green CURVE
 wred ecn
policy-map-output OUT
 service-queue 3 qos-policy Q3
dcb-buffer-threshold LONG
 priority 3 buffer-size 100 pause-threshold 30 resume-offset 10
"""
    lines = (
        "dcb-map ROCE",
        "service-policy input IN",
        "service-policy output OUT",
        "dcb-policy buffer-threshold LONG",
    )
    found = settings(listing(*lines, rest=rest))
    assert (found.trust, found.dscp_map[26], found.headroom_bytes) == ("dscp", 3, 70 * 1024)
    assert found.ecn == {3: Ecn(min_bytes=153_600, max_bytes=1_536_000, probability_percent=20)}
    assert settings(listing("dcb-map ROCE", rest=rest)).ecn == {}


def test_a_terminal_log_reads_as_the_clean_file_does():
    clean = listing("mtu 9216", "dcb-map ROCE")
    paged = clean.replace(" mtu", "--More--\r        \r\x1b[K mtu").replace("\n", " \r\n")
    assert DRIVER.inspect(f"\ufeffsw#show running-config\r\n{paged}sw#") == DRIVER.inspect(clean)


def test_a_listing_without_its_end_is_unknown():
    state = DRIVER.inspect(listing("dcb-map ROCE").removesuffix("end\n"))
    assert state.ports[0].in_force == Settings()
    assert state.problems == ("`show running-config` was cut short, so later ports and lines are missing.",)


def test_an_unreadable_line_makes_its_port_unknown():
    state = DRIVER.inspect(listing("mtu large"))
    assert state.ports[0].in_force == Settings()
    assert state.problems == (f"The configuration has a `mtu` line under {PORT} that could not be read.",)


@pytest.mark.parametrize(
    "text", ["", "Dear team, the switch is fine.", "version 15.2\ninterface TenGigabitEthernet 1/1"]
)
def test_other_text_is_refused(text):
    with pytest.raises(UnreadableOutput, match="not a Dell OS9 configuration"):
        DRIVER.inspect(text)
