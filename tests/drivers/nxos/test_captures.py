"""Real NX-OS output. Expected values were read from the files."""

import pytest

from drivers.errors import UnreadableOutput
from drivers.platforms.nxos import DRIVER, reading
from lossless.compare import compare
from lossless.presets import PRESETS
from lossless.state import Address, Ecn, State
from lossless.wanted import Wanted, wanted_for

S2D = "show_running-config_n3132_6.0_s2d.txt"
HYPERCONVERGED = "azure_local_93180_hyperconverged.cfg"
SWITCHED = "azure_local_93180_switched.cfg"
CHECKPOINT = "checkpoint_file_n9k_7.0.txt"
VPC = "show_running-config_9300v_vpc.txt"
ALL_1, ALL_2 = (f"show_running-config_interface_all_{number}.txt" for number in (1, 2))
CONFIGURATIONS = [S2D, HYPERCONVERGED, SWITCHED, CHECKPOINT, VPC, ALL_1, ALL_2]
VERSIONS = {
    "show_version.json": ("nxos-spine1", "NX-OSv", "7.3(1)D1(1)", "TM6017D760B", 4_066_631),
    "show_version_native.json": ("leaf01", "Nexus9000 C9300v", "9.3(4)", "9DOTFRO0QMW", 231_494),
}
AZURE_SHARES = {0: 48, 1: 0, 2: 0, 3: 50, 4: 0, 5: 0, 6: 0, 7: 2}


@pytest.fixture
def text_of(captures):
    return lambda name: (captures / "nxos" / name).read_bytes().decode()


@pytest.fixture
def answering(replay, text_of):
    """A switch that answers the given commands with captures, and knows no others."""

    def answering(files):
        return replay(
            lambda command, **_: text_of(files[command]) if command in files else "% Invalid command"
        )

    return answering


def test_every_capture_is_accounted_for(account_for_captures):
    as_json = "The driver reads the JSON form of this command."
    from_config = "The driver takes this from the running configuration."
    account_for_captures(
        "nxos",
        asserted=[*CONFIGURATIONS, *VERSIONS, "show_interface_9rows.json", "show_interface_short.json"],
        not_used={
            "show_checkpoint_summary.txt": "A rollback would take back other people's changes too.",
            "show_interface.txt": as_json,
            "show_interface_brief_native.json": "The full form has the same and more.",
            "show_interface_counters_errors.txt": "`show interface` has these counters.",
            "show_inventory.json": "`show version` has the model and serial.",
            "show_lldp_neighbors_detail.txt": as_json,
            "show_lldp_neighbors_native.json": "The brief form hides the chassis ID behind the system name.",
            "show_port-channel_summary.txt": from_config,
            "show_version_10.3.txt": as_json,
            "show_version_7.0.txt": as_json,
            "show_vlan_brief.json": from_config,
            "show_vlan_brief_native.json": from_config,
            "show_vpc.txt": from_config,
            "show_vpc_native.json": from_config,
        },
    )


def test_a_nexus_3132_with_self_named_classes(text_of):
    state = DRIVER.inspect(text_of(S2D))
    ports = state.port_by_name
    lanes = [f"Ethernet1/{cage}/{lane}" for cage in range(3, 11) for lane in range(1, 5)]
    assert (state.hostname, state.version, state.problems) == ("TOR1", "6.0(2)U6(1)", ())
    assert [name for name, port in ports.items() if port.in_force.pfc_priorities == (3,)] == lanes
    host = ports["Ethernet1/3/1"]
    assert (host.breakout_of, host.speed_mbps, host.carries_management) == ("Ethernet1/3", 10_000, True)
    settings = host.in_force
    assert (settings.mtu, settings.lossless_mtu, settings.headroom_bytes) == (9216, 2240, 101_920 - 46_800)
    assert (settings.tagged_vlans, settings.untagged_vlan) == ((7, 8, 9, 10, 11), 12)
    assert (settings.trust, settings.pcp_map, settings.ecn) == ("pcp", {3: 3}, {})
    assert settings.ets_percent == dict.fromkeys(range(8), 50)
    assert settings.queue_map == dict.fromkeys(range(8), 0) | {3: 3}
    uplink = ports["Ethernet1/27"]
    assert (uplink.routed, uplink.in_force.mtu, uplink.in_force.pfc_priorities) == (True, 9100, None)
    assert uplink.addresses == (Address(cidr="10.0.0.177/31"),)
    assert ports["port-channel1"].members == ("Ethernet1/1", "Ethernet1/2")
    assert ports["Ethernet1/11"].enabled is False
    assert state.vlans == (1, 2, 3, 4, 7, 8, 9, 10, 11, 12)
    assert Address(cidr="10.0.10.66/26", vlan=9) in state.gateways


def test_a_hyperconverged_input_form(text_of):
    state = DRIVER.inspect(text_of(HYPERCONVERGED))
    ports = state.port_by_name
    assert (state.hostname, state.mlag_domain, state.problems) == ("s46-r21-93180hl-24-1a", "1", ())
    assert [name for name, port in ports.items() if port.in_force.pfc_priorities == (3,)] == [
        *(f"Ethernet1/{number}" for number in (*range(1, 17), 41, 42, 49, 50, 51)),
        "port-channel50",
        "port-channel101",
    ]
    host = ports["Ethernet1/16"].in_force
    assert (host.ets_percent, host.strict_priorities, host.pcp_map) == (AZURE_SHARES, (), {3: 3, 7: 7})
    assert host.ecn == {3: Ecn(min_bytes=307_200, max_bytes=307_200, probability_percent=100)}
    assert (host.tagged_vlans, host.untagged_vlan) == ((6, 201, 301, 401, *range(501, 517), 711), 7)
    assert (ports["Ethernet1/41"].routed, ports["Ethernet1/41"].in_force.trust) == (True, "pcp")
    assert (ports["port-channel101"].peer_link, ports["port-channel102"].mlag_id) == (True, 102)
    assert (ports["Ethernet1/49"].in_force.trust, ports["Ethernet1/49"].in_force.mtu) == ("none", 9216)
    assert DRIVER.plan(state, {"Ethernet1/1": wanted_for(PRESETS["s2d"], (), switch=True)}).steps == ()


def test_an_input_form_with_ranges_and_repeated_blocks(text_of):
    state = DRIVER.inspect(text_of(SWITCHED))
    ports = state.port_by_name
    assert sum(port.kind == "physical" for port in state.ports) == 54
    assert [name for name, port in ports.items() if port.in_force.pfc_priorities == (3,)] == [
        f"Ethernet1/{number}" for number in (*range(1, 33), 49)
    ]
    storage = ports["Ethernet1/32"]
    assert (storage.description, storage.enabled) == ("Switched_Storage_To_Host", True)
    assert (storage.in_force.tagged_vlans, storage.in_force.untagged_vlan) == ((711,), 0)
    assert (storage.in_force.ets_percent, storage.in_force.lossless_mtu) == (AZURE_SHARES, 9216)
    assert (storage.in_force.pcp_map, ports["Ethernet1/16"].in_force.pcp_map) == ({3: 3, 7: 7}, {})
    assert (ports["Ethernet1/33"].enabled, ports["Ethernet1/33"].in_force.pfc_priorities) == (False, None)
    assert (ports["Ethernet1/48"].routed, ports["Ethernet1/48"].in_force.untagged_vlan) == (True, 0)


def test_a_checkpoint_file_with_four_queues(text_of):
    state = DRIVER.inspect(text_of(CHECKPOINT))
    ports = state.port_by_name
    assert (state.hostname, state.mlag_domain, state.problems) == ("n9k1", "100", ())
    assert {port.in_force.pfc_priorities for port in state.ports} == {None}
    member = ports["Ethernet2/5"].in_force
    assert member.strict_priorities == (3,)
    assert member.ets_percent == {0: 100, 1: 0, 2: 0, 4: 100, 5: 100, 6: 100, 7: 100}
    assert (member.tagged_vlans, member.untagged_vlan) == ((10, 11, 12, 20), 0)
    assert ports["port-channel12"].members == ("Ethernet2/5", "Ethernet2/6")


def test_a_vpc_leaf_with_no_qos(text_of):
    state = DRIVER.inspect(text_of(VPC))
    ports = state.port_by_name
    assert (state.hostname, state.mlag_domain, state.vlans) == ("leaf01", "12", (1, 10, 30, 999, 3960))
    assert (ports["port-channel3"].mlag_id, ports["port-channel3"].members) == (3, ("Ethernet1/3",))
    access = ports["Ethernet1/3"].in_force
    assert (access.untagged_vlan, access.mtu, access.trust, access.pfc_priorities) == (10, 9216, "none", None)
    assert ports["Ethernet1/5"].in_force.tagged_vlans == (10, 30, 999, 3960)
    assert [port.name for port in state.ports if port.routed] == ["Ethernet1/1", "Ethernet1/2", "mgmt0"]


@pytest.mark.parametrize(
    ("name", "hostname", "port_name", "vlan"),
    [
        (ALL_1, "nxos_interface_show_all_1", "Ethernet1/21", 1),
        (ALL_2, "nxos_interface_show_all_2", "Ethernet1/2", 17),
    ],
)
def test_all_output(text_of, name, hostname, port_name, vlan):
    state = DRIVER.inspect(text_of(name))
    (port,) = state.ports
    assert (state.hostname, port.description) == (hostname, f"Made it to the end of {port_name}")
    settings = port.in_force
    assert (settings.pfc_priorities, settings.pause, settings.mtu) == (None, "off", 1500)
    assert (port.name, port.enabled, settings.untagged_vlan) == (port_name, True, vlan)


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_a_terminal_log_reads_like_the_clean_file(text_of, name):
    lines = text_of(name).splitlines()
    rubbed_out = "\x1b[7m--More--\x1b[m\r\x1b[K"
    logged = [f"{rubbed_out * (number % 23 == 22)}{line} " for number, line in enumerate(lines)]
    log = "\r\r\n".join(["\ufeffsw1# show running-config", *logged, "sw1# "])
    assert DRIVER.inspect(log) == DRIVER.inspect(text_of(name))


def test_nothing_else_that_was_captured_passes_for_an_nxos_configuration(captures):
    accepted = []
    for path in sorted(captures.glob("*/*")):
        if path.is_file() and path.name not in CONFIGURATIONS:
            try:
                DRIVER.inspect(path.read_text(errors="replace"))
            except UnreadableOutput:
                continue
            accepted.append(path.name)
    assert accepted == []


@pytest.mark.parametrize("name", VERSIONS)
def test_identity_and_uptime(answering, name):
    channel = answering({reading.VERSION: name})
    state = DRIVER.read(channel)
    uptime = DRIVER.poll(channel, state).uptime_seconds
    assert (state.hostname, state.model, state.version, state.serial, uptime) == VERSIONS[name]
    assert DRIVER.recognises(channel)


def test_links_and_counters(answering):
    channel = answering({reading.INTERFACES: "show_interface_9rows.json"})
    state = DRIVER.read(channel)
    up, down = (state.port_by_name[name] for name in ("Ethernet2/1", "Ethernet4/48"))
    assert (up.mac, up.enabled, up.link_up, up.speed_mbps) == ("2c:c2:60:1c:7b:66", True, True, 1000)
    assert (down.mac, down.enabled, down.link_up, down.speed_mbps) == (
        "00:0c:29:d1:d5:6b",
        False,
        False,
        None,
    )
    zeros = ("rx_bytes", "tx_bytes", "rx_drops", "tx_drops", "rx_errors", "tx_errors", "crc_errors")
    expected = dict.fromkeys((*zeros, "rx_pause", "tx_pause"), 0) | {"link_flaps": 1}
    assert DRIVER.poll(channel, state).ports["Ethernet2/1"] == expected


def test_counters_that_a_reply_lacks_are_absent(answering):
    channel = answering({reading.INTERFACES: "show_interface_short.json"})
    assert [port.enabled for port in DRIVER.read(channel).ports] == [True, False]
    assert DRIVER.poll(channel, State(platform="nxos", role="switch")).ports == {}


def test_the_real_s2d_switch_goes_to_60_percent_and_back(lab, connect, text_of):
    switch = lab.add("nxos", "tor1", config=text_of(S2D))
    connection = connect(switch)

    def listing(command):
        lines = connection.channel.run(command).text.splitlines()
        return [line for line in lines if not line.startswith("!")]

    before, state = listing(reading.RUNNING), connection.read()
    sixty = Wanted(pfc_priorities=(3,), trust="pcp", pcp_map={3: 3}, ets_percent={3: 60})
    wanted = {port.name: sixty for port in state.ports if port.breakout_of}
    steps = DRIVER.plan(state, wanted).steps
    assert (len(wanted), state.problems) == (32, ())

    connection.apply(steps)
    changed = [pair for pair in zip(before, listing(reading.STARTUP), strict=True) if pair[0] != pair[1]]
    assert changed == [("    bandwidth percent 50", f"    bandwidth percent {share}") for share in (60, 40)]
    after = connection.read()
    assert not any(compare(sixty, after.port_by_name[name].after_reboot, "switch") for name in wanted)
    assert DRIVER.plan(after, wanted).steps == ()

    connection.undo(steps)
    assert listing(reading.RUNNING) == listing(reading.STARTUP) == before
    assert connection.read() == state
