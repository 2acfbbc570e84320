import pytest

from drivers.errors import UnreadableOutput
from drivers.platforms.nxos import DRIVER
from lossless.state import Ecn, Settings

HEAD = "version 10.3(4a) Bios:version 05.47\nhostname leaf\n"
NO_DROP = """
policy-map type network-qos NQ
  class type network-qos c-8q-nq3
    pause pfc-cos 3
"""
ATTACHED = NO_DROP + "system qos\n  service-policy type network-qos NQ\n"


def port_in(text, name="Ethernet1/1", head=HEAD):
    return DRIVER.inspect(head + text).port_by_name[name]


@pytest.mark.parametrize(
    ("policies", "lines", "expected"),
    [
        pytest.param(ATTACHED, ["priority-flow-control mode on"], (3,), id="on"),
        pytest.param(ATTACHED, ["priority-flow-control mode off"], (), id="off"),
        pytest.param(ATTACHED, [], None, id="auto"),
        pytest.param(ATTACHED, ["priority-flow-control mode on ! forced"], (3,), id="comment"),
        pytest.param(
            f"{ATTACHED}priority-flow-control override-interface mode off\n",
            ["priority-flow-control mode on"],
            (),
            id="overridden",
        ),
        pytest.param(
            ATTACHED, ["priority-flow-control mode on", "no priority-flow-control mode on"], None, id="undone"
        ),
        pytest.param(
            ATTACHED, ["priority-flow-control mode on", "flowcontrol send on"], (), id="link-level-wins"
        ),
        pytest.param(NO_DROP, ["priority-flow-control mode on"], (), id="policy-not-attached"),
        pytest.param(
            ATTACHED.removeprefix(NO_DROP), ["priority-flow-control mode on"], None, id="policy-missing"
        ),
    ],
)
def test_pfc_needs_the_mode_and_an_attached_policy(policies, lines, expected):
    text = policies + "\n  ".join(["interface Ethernet1/1", *lines])
    assert port_in(text).in_force.pfc_priorities == expected


def test_the_no_drop_class_has_a_hidden_mtu_of_1500():
    assert port_in(ATTACHED + "interface Ethernet1/1\n  mtu 9216").in_force.lossless_mtu == 1500


def test_a_member_inherits_what_it_does_not_print_and_the_first_class_wins():
    settings = port_in("""
class-map type qos match-any ROCE
  match dscp af31,24-25
class-map type qos match-any REST
  match precedence 3
policy-map type qos IN
  class ROCE
    set qos-group 3
  class REST
    set qos-group 1
policy-map type queuing OUT
  class type queuing c-out-8q-q7
    priority level 1
  class type queuing c-out-8q-q3
    bandwidth remaining percent 70
    random-detect minimum-threshold 1 mbytes maximum-threshold 2 mbytes drop-probability 7 weight 0 ecn
  class type queuing c-out-8q-q-default
    bandwidth remaining percent 30
    random-detect minimum-threshold 1 mbytes maximum-threshold 2 mbytes drop-probability 7 weight 0
priority-flow-control watch-dog-interval on
interface port-channel7
  priority-flow-control watch-dog-interval on
  service-policy type qos input IN no-stats
  service-policy type queuing output OUT
interface Ethernet1/1
  channel-group 7 mode active
""").in_force
    assert settings.dscp_map == dict.fromkeys(range(24, 27), 3) | dict.fromkeys(range(27, 32), 1)
    assert settings.ets_percent == {0: 30, 1: 0, 2: 0, 3: 70, 4: 0, 5: 0, 6: 0}
    assert settings.ecn == {3: Ecn(min_bytes=1 << 20, max_bytes=2 << 20, probability_percent=7)}
    assert (settings.strict_priorities, settings.watchdog) == ((7,), True)


def test_shares_are_keyed_by_priority_where_the_qos_group_has_another_number():
    settings = port_in(
        """
class-map type qos match-all RDMA
  match cos 4
class-map type queuing RDMA
  match qos-group 2
class-map type network-qos RDMA
  match qos-group 2
policy-map type qos IN
  class RDMA
    set qos-group 2
policy-map type queuing OUT
  class type queuing RDMA
    bandwidth percent 80
  class type queuing class-default
    bandwidth percent 20
policy-map type network-qos NQ
  class type network-qos RDMA
    pause no-drop
system qos
  service-policy type qos input IN
  service-policy type queuing output OUT
  service-policy type network-qos NQ
interface Ethernet1/1
  priority-flow-control mode on
""",
        head="version 6.0(2)U6(1)\n",
    ).in_force
    assert (settings.pfc_priorities, settings.pcp_map) == ((4,), {4: 4})
    assert settings.ets_percent == dict.fromkeys(range(8), 20) | {4: 80}


def test_a_policy_that_classifies_only_by_access_list_leaves_trust_unknown():
    settings = port_in("""
class-map type qos match-any ROCE
  match access-group name UDP_4791
policy-map type qos IN
  class ROCE
    set qos-group 3
interface Ethernet1/1
  service-policy type qos input IN
""").in_force
    assert (settings.trust, settings.dscp_map, settings.pcp_map) == (None, None, None)


def test_vlan_lists_accumulate_and_profiles_are_inherited():
    settings = port_in("""
vlan 10-14,20
port-profile type ethernet HOSTS
  switchport mode trunk
  mtu 9216
interface Eth1/1-2, Eth1/5
  inherit port-profile HOSTS
  switchport trunk allowed vlan 10-12
  switchport trunk allowed vlan add 20,30
  switchport trunk allowed vlan remove 11
""", "Ethernet1/5").in_force  # fmt: skip
    assert (settings.tagged_vlans, settings.mtu) == ((10, 12, 20), 9216)


def test_commands_in_a_banner_are_only_text():
    state = DRIVER.inspect(
        HEAD + "banner motd @\nhostname fake\ninterface Ethernet1/9\n@\ninterface Ethernet1/1"
    )
    assert (state.hostname, list(state.port_by_name)) == ("leaf", ["Ethernet1/1"])


@pytest.mark.parametrize("margin", ["", "    "])
def test_a_configuration_pasted_without_its_indentation_reads_the_same(margin):
    text = HEAD + ATTACHED + "interface Ethernet1/1\n  no cdp enable\n  priority-flow-control mode on\n"
    flat = "\n".join(margin + line.strip() for line in text.splitlines())
    assert DRIVER.inspect(flat) == DRIVER.inspect(text)


@pytest.mark.parametrize(
    ("line", "unknown"),
    [
        ("mtu jumbo", ["mtu"]),
        ("switchport trunk allowed vlan 1-9999", ["tagged_vlans"]),
        ("switchport access vlan 0", ["tagged_vlans"]),
        ("priority-flow-control mode maybe", ["mtu", "tagged_vlans", "pause"]),
    ],
)
def test_an_unfamiliar_line_makes_what_it_may_set_unknown(line, unknown):
    state = DRIVER.inspect(f"{HEAD}interface Ethernet1/1\n  {line}\ninterface Ethernet1/2\n")
    odd, plain = (port.in_force for port in state.ports)
    assert [name for name in ("mtu", "tagged_vlans", "pause") if getattr(odd, name) is None] == unknown
    assert (plain.mtu, ["interface Ethernet1/1" in problem for problem in state.problems]) == (1500, [True])


def test_a_listing_cut_short_says_so_and_leaves_its_last_port_unknown():
    state = DRIVER.inspect(f"!Command: show running-config\n{HEAD}interface Ethernet1/1\n  mtu 92")
    assert state.ports[0].in_force == Settings()
    assert state.problems == ("`show running-config` was cut short, so later ports and lines are missing.",)


@pytest.mark.parametrize("text", ["", "hello", "{}", "hostname r1\ninterface GigabitEthernet0/1\n mtu 9000"])
def test_other_text_is_refused(text):
    with pytest.raises(UnreadableOutput, match="not an NX-OS configuration"):
        DRIVER.inspect(text)
