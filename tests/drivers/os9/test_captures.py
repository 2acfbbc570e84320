import pytest

from drivers.errors import UnreadableOutput
from drivers.platforms.os9 import DRIVER
from lossless.state import Address, Neighbour

S2D = "show_running-config_S4810_9.9_s2d.txt"
NO_DCB = "show_running-config_S4810_9.9_no_dcb.txt"
S6000 = {
    "show version": "show_version_S6000.txt",
    "show inventory": "show_inventory_S6000.txt",
    "show interfaces": "show_interfaces_S6000.txt",
    "show running-config": "show_running-config_S6000.txt",
}
MXL = {
    "show interfaces": "show_interfaces.txt",
    "show lldp neighbors detail": "show_lldp_neighbors_detail.txt",
}


@pytest.fixture
def text(captures):
    return lambda name: (captures / "os9" / name).read_text()


@pytest.fixture
def answering(text, replay):
    return lambda files: replay(
        lambda command, **_: text(files[command]) if command in files else "% Error: Invalid input"
    )


def test_every_capture_is_accounted_for(account_for_captures):
    account_for_captures(
        "os9",
        asserted=[S2D, NO_DCB, *S6000.values(), *MXL.values()],
        not_used={
            "show_system_stack-unit.txt": "The service tag comes from `show inventory`, which needs no unit number.",
            "show_vlan.txt": "VLANs come from the configuration, which also gives the saved ones.",
        },
    )


def test_the_lossless_priority_is_found_through_its_group(text):
    state = DRIVER.inspect(text(S2D))
    assert (state.hostname, state.version, state.mlag_domain, state.problems) == (
        "Rack1_TOR",
        "9.9(0.0)",
        "100",
        (),
    )
    lossless = [port.name for port in state.ports if port.in_force.pfc_priorities == (3,)]
    assert lossless == [f"TenGigabitEthernet 0/{number}" for number in range(1, 37)]
    port = state.port_by_name["TenGigabitEthernet 0/36"]
    settings = port.in_force
    assert settings.ets_percent == dict.fromkeys(range(8), 50)
    assert settings.queue_map == {**dict.fromkeys(range(8), 1), 3: 0}
    assert (settings.trust, settings.mtu, settings.watchdog) == ("pcp", 1500, "unsupported")
    assert (settings.tagged_vlans, settings.untagged_vlan) == ((7, 8, 9, 10, 11), 12)
    assert port.carries_management
    assert Address(cidr="10.0.10.2/26", vlan=8) in state.gateways


def test_static_and_lacp_bundles_and_the_peer_link(text):
    ports = DRIVER.inspect(text(S2D)).port_by_name
    assert ports["Port-channel 50"].members == tuple(f"TenGigabitEthernet 0/{n}" for n in (48, 49, 50))
    assert ports["Port-channel 100"].members == tuple(f"TenGigabitEthernet 0/{n}" for n in (45, 46, 47))
    assert [name for name, port in ports.items() if port.peer_link and port.kind == "lag"] == [
        "Port-channel 100"
    ]
    assert [ports[f"TenGigabitEthernet 0/{n}"].breakout_of for n in (47, 48, 51, 52)] == [
        None,
        "0/48",
        "0/48",
        "0/52",
    ]
    # Its `no shutdown` comes after a "!" in the first column.
    assert (ports["TenGigabitEthernet 0/48"].enabled, ports["TenGigabitEthernet 0/48"].routed) == (True, True)


def test_a_switch_without_dcb_has_pfc_off(text):
    ports = [port for port in DRIVER.inspect(text(NO_DCB)).ports if port.kind == "physical"]
    assert [(port.in_force.pfc_priorities, port.in_force.trust) for port in ports] == [((), "none")] * 64


def test_an_s6000_is_read(answering):
    assert DRIVER.recognises(answering(S6000))
    state = DRIVER.read(answering(S6000))
    assert (state.hostname, state.model, state.version, state.serial) == (
        "Dell",
        "S6000-ON",
        "9.10(0.1P13)",
        "6BJ8VS1",
    )
    port = state.port_by_name["TenGigabitEthernet 0/0"]
    assert (port.mac, port.enabled, port.link_up, port.speed_mbps) == (
        "90:b1:1c:f4:a2:8f",
        False,
        False,
        10_000,
    )
    assert (port.in_force.mtu, port.in_force.pause, state.saved_known) == (1500, "off", False)
    assert DRIVER.poll(answering(S6000), state).uptime_seconds == ((12 * 7 + 6) * 24 + 9) * 3600 + 20 * 60


def test_neighbours_and_counters_are_read(answering):
    state = DRIVER.read(answering(MXL))
    first, second = state.port_by_name["TenGigabitEthernet 0/1"].neighbours
    assert first == Neighbour(
        system_name="server01",
        chassis_id="aa:bb:cc:dd:ee:01",
        port_id="aa:bb:cc:dd:ee:01",
        port_description="eth0",
        management_address="192.168.0.10",
    )
    assert second.system_name == "server05"
    assert DRIVER.poll(answering(MXL), state).ports["TenGigabitEthernet 0/1"] == {
        "rx_bytes": 4113562169497,
        "tx_bytes": 3247499732460,
        "crc_errors": 0,
        "rx_drops": 31467,
        "tx_drops": 0,
    }


@pytest.mark.parametrize("name", [S2D, NO_DCB, S6000["show running-config"]])
def test_the_lab_boots_from_a_real_configuration(lab, connect, text, name):
    state = connect(lab.add("os9", "switch", config=text(name))).read()
    assert state.problems == ()
    expected = DRIVER.inspect(text(name)).ports
    assert [
        (port.name, port.in_force.pfc_priorities, port.in_force.tagged_vlans) for port in state.ports
    ] == [(port.name, port.in_force.pfc_priorities, port.in_force.tagged_vlans) for port in expected]


def test_other_platforms_configurations_are_refused(captures):
    others = [path for name in ("os10", "nxos", "eos", "onyx") for path in (captures / name).iterdir()]
    for path in others:
        if "config" in path.name or path.suffix == ".cfg":
            with pytest.raises(UnreadableOutput):
                DRIVER.inspect(path.read_text(errors="replace"))
