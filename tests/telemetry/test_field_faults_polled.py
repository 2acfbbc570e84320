"""Faults from the field, made on lab devices and found by the portal's own reads and polls.

The fabrics are built once. After each test the lab and the database are put back.
"""

from copy import deepcopy
from dataclasses import replace

import pytest
from django.utils import timezone

from core import audit
from core.access import PORTAL
from inventory import discovery, intents
from lab import scenarios
from lab.lab import Lab
from lab.wire import Lossless, PortId, StoragePort
from lossless.intent import Intent, Member, Network, Subnet
from lossless.presets import PRESETS
from telemetry.poller import Poller
from tests.estate import undone
from tests.support import enrol, run_jobs
from tests.telemetry.rigs import Live, Rig, WallClock

P1, P2 = "ens1f0np0", "ens1f1np1"
SLOT1, SLOT2 = "SLOT 3 Port 1", "SLOT 3 Port 2"
BY_PCP = Lossless(cluster_priority=7)
BY_DSCP = Lossless(marking="dscp", ecn=(150, 1500, 100), watchdog=True)
SETTINGS_OF = {"nxos": ("config", "startup"), "linux": ("kernel", "setup"), "windows": ("machine",)}


class Site(Live):
    def __init__(self, clock, lab, preset, networks):
        """`networks` gives each name its subnet and member ports."""
        Rig.__init__(self, clock, f"Site of {min(lab.devices)}")
        self.lab, profile = lab, PRESETS[preset]
        enrol(self.fabric, lab.devices.values())
        declared = [
            Network(
                name=name,
                side=name,
                profile=profile.name,
                subnets=[subnet],
                members=[Member(device=device, port=port) for device, port in members],
            )
            for name, (subnet, members) in networks.items()
        ]
        intents.revise(PORTAL, self.fabric, Intent(profiles=(profile,), networks=declared))
        run_jobs()
        lab.set_load(0.6)
        self.poller = Poller(clock=clock)

    def poll(self, seconds=30):
        self.poller.refresh()
        self.clock.advance(seconds)
        for watch in self.poller.watches.values():
            if watch.target.device.fabric_id == self.fabric.pk and (polled := watch.take_turn()):
                assert not polled.error
                self.poller.deliver(polled)
        self.poller.store()

    def found(self, *changed):
        """Every open finding, once the changed devices have been read and all have been polled."""
        for name in changed:
            discovery.discover(self.device(name))
        for _ in range(3):
            self.poll()
            run_jobs()
            self.evaluate()
        return sorted(f"{each.severity} {each.code} {each.place}" for each in self.fabric.findings.open())

    def finding(self, code):
        return self.fabric.findings.open().get(code=code)

    def nic(self, host, port=P1, **values):
        with self.lab.devices[host].arranging():
            vars(self.lab.devices[host].kernel.nics[port]).update(values)

    def switch(self, name, number, *lines, **options):
        self.lab.devices[name].configure(f"interface Ethernet1/{number}", *lines, **options)


def networks_of(built, **renamed):
    return {
        side.name: (
            Subnet(cidr=side.subnet, vlan=side.vlan, tagged=built.tagged),
            [(device, renamed.get(f"{device}_{port[-1]}", port)) for device, port in side.members],
        )
        for side in built.sides
    }


@pytest.fixture(scope="module")
def sites(django_db_setup, django_db_blocker):
    clock = WallClock()
    with (
        pytest.MonkeyPatch.context() as patch,
        django_db_blocker.unblock(),
        undone(),
        Lab(clock=clock) as first,
        Lab(clock=clock) as second,
    ):
        patch.setattr(timezone, "now", clock.now)
        switches = [first.add("nxos", name, ports=6) for name in ("sw-a", "sw-b")]
        hosts = [first.add("linux", "h1"), first.add("linux", "h2"), first.add("windows", "h3")]
        hosts.append(first.add("windows", "h4", vnics={"smb1": SLOT1, "smb2": SLOT2}))
        built = scenarios.connect(first, switches, hosts, lossless=BY_PCP)
        tagged = Site(
            clock, first, "s2d", networks_of(built, h4_1="vEthernet (smb1)", h4_2="vEthernet (smb2)")
        )

        hosts = [second.add("linux", f"n{number}") for number in (1, 2, 3)]
        built = scenarios.connect(
            second, [second.add("nxos", "sw", ports=4)], hosts, lossless=BY_DSCP, tagged=False
        )
        yield tagged, Site(clock, second, "nvme_rdma", networks_of(built))


def borrowed(site):
    lab, world = site.lab, site.lab.world
    settings = {
        device: deepcopy({name: getattr(device, name) for name in SETTINGS_OF[device.platform]})
        for device in lab.devices.values()
    }
    cables = deepcopy(world.network.cables)
    site.poller = Poller(clock=site.clock)
    yield site
    site.close()
    for device, values in settings.items():
        with device.arranging():
            vars(device).update(values, firmware_lldp=set())
            world.network.cables = cables
            world.traffic.stuck.clear()
            world.traffic.bad_cables.clear()


@pytest.fixture
def pcp(sites, db):
    """sw-a and sw-b, Linux hosts h1 and h2, Windows h3, and h4 with vNICs: tagged, marked by 802.1p."""
    yield from borrowed(sites[0])


@pytest.fixture
def dscp(sites, db):
    """sw and Linux hosts n1 to n3: untagged, marked by DSCP, with ECN and a watchdog."""
    yield from borrowed(sites[1])


def test_a_healthy_fabric_under_load_has_no_finding_even_across_a_reboot(pcp):
    assert pcp.found() == []
    pcp.lab.devices["sw-a"].reboot()
    pcp.close()
    assert pcp.found() == []
    assert pcp.device("sw-a").reboots.count() == 1


def test_a_healthy_dscp_fabric_has_no_finding(dscp):
    assert dscp.found() == []


def test_pfc_left_to_a_negotiation_that_never_settles(pcp):
    pcp.switch("sw-a", 3, "priority-flow-control mode auto")
    pcp.lab.devices["h3"].firmware_lldp.add(SLOT1)
    assert pcp.found("sw-a") == ["critical pfc_not_running sw-a Ethernet1/3"]
    assert "two LLDP speakers" in pcp.finding("pfc_not_running").summary
    assert pcp.fabric.links.count() == 8


def test_an_untagged_link_loses_the_priority(pcp):
    for name, port in (("h3", SLOT1), ("sw-a", "Ethernet1/3")):
        pcp.lab.devices[name].set_up_storage(port, StoragePort(vlan=101, tagged=False, lossless=BY_PCP))
    assert pcp.found("h3", "sw-a") == [f"critical untagged h3 {SLOT1}"]


def test_rdma_that_nothing_marks(dscp):
    dscp.nic("n1", tos=0)
    assert dscp.found("n1") == [f"critical marking n1 {P1}"]


def test_a_host_that_trusts_the_wrong_field(dscp):
    dscp.nic("n1", app={})
    assert dscp.found("n1") == [f"critical trust n1 {P1}"]


def test_a_willing_host_takes_what_the_switch_advertises(pcp):
    pcp.switch("sw-a", 3, "priority-flow-control mode on send-tlv")
    host, switch = pcp.lab.devices["h3"], pcp.lab.devices["sw-a"]
    with host.arranging():
        host.machine.dcb.willing = host.machine.nics[SLOT1].dcb.willing = True
    switch.configure(
        "policy-map type network-qos STORAGE_NQ", "class type network-qos c-8q-nq3", "pause pfc-cos 4"
    )
    others = [f"critical pfc sw-a Ethernet1/{number}" for number in (1, 2, 4)]
    assert pcp.found("h3", "sw-a") == [*others, f"critical willing h3 {SLOT1}"]
    assert "runs PFC 4, learned from sw-a Ethernet1/3" in pcp.finding("willing").summary


def test_a_small_mtu_on_a_host_and_on_a_switch(pcp):
    with pcp.lab.devices["h2"].arranging():
        pcp.lab.devices["h2"].kernel.set_mtu(P1, 1500)
    pcp.switch("sw-b", 2, "mtu 1500")
    assert pcp.found("h2", "sw-b") == ["critical mtu sw-b Ethernet1/2", f"warning mtu h2 {P1}"]


def test_one_stuck_linux_receiver_pauses_everyone(dscp):
    for number in (1, 2, 3):
        dscp.switch("sw", number, "no priority-flow-control watch-dog-interval on")
    dscp.lab.stick_receiver(dscp.lab.devices["n2"], P1)
    assert dscp.found("sw") == [f"critical pause_storm n2 {P1}", "warning watchdog sw"]
    assert dscp.finding("pause_storm").affected == ["n1", "n3"]


def test_one_bad_cable(dscp):
    dscp.lab.damage_cable(dscp.lab.devices["sw"], "Ethernet1/1")
    assert dscp.found() == ["critical link_errors sw Ethernet1/1"]


def test_roce_v1_meets_roce_v2(dscp):
    dscp.nic("n1", roce_mode="IB/RoCE v1")
    assert dscp.found("n1") == [f"critical transport n1 {P1}"]


def test_a_setting_that_was_never_saved_is_lost_at_the_reboot(dscp):
    dscp.switch("sw", 1, "no priority-flow-control mode on")
    dscp.switch("sw", 1, "priority-flow-control mode on", save=False)
    assert dscp.found("sw") == ["warning unsaved sw"]
    dscp.lab.devices["sw"].reboot()
    booted = timezone.now()
    dscp.close()
    assert [each.split()[2:] for each in dscp.found() if each.startswith("critical")] == [
        ["sw", "Ethernet1/1"]
    ]
    summary = dscp.fabric.findings.open().get().summary
    assert summary.endswith(f"It began after the reboot at {booted:%Y-%m-%d %H:%M} UTC.")


def test_lldpad_undoes_the_last_change(dscp):
    audit.record(PORTAL, "device.changed", dscp.device("n1"), change_id=7)
    dscp.lab.devices["n1"].run_lldpad(frozenset())
    assert dscp.found("n1") == [f"critical other_owner n1 {P1}"]
    assert dscp.finding("other_owner").summary.endswith("reverted since the last change, number 7.")


def test_old_firmware_and_mixed_drivers(pcp):
    card = pcp.lab.devices["h1"].kernel.nics[P1].card
    for port in (P1, P2):
        pcp.nic("h1", port, card=replace(card, firmware="16.9.1000 (MT_0000000008)"))
        nic = pcp.lab.devices["h3"].machine.nics[SLOT1 if port == P1 else SLOT2]
        nic.card = replace(nic.card, version="3.9.1.0")
    assert pcp.found("h1", "h3") == ["warning versions h1", "warning versions h3"]


def test_pfc_is_on_and_there_is_too_little_headroom(dscp):
    dscp.lab.devices["sw"].configure(
        *("policy-map type queuing SMALL", "class type queuing c-in-q3"),
        "pause buffer-size 2000 pause-threshold 1000 resume-threshold 500",
    )
    dscp.switch("sw", 1, "service-policy type queuing input SMALL")
    assert dscp.found("sw") == ["critical headroom sw Ethernet1/1"]
    assert dscp.finding("headroom").summary.endswith("frames a second despite PFC.")


def test_ecn_is_intended_and_nothing_marks(dscp):
    dscp.lab.devices["sw"].set_up_storage(
        "Ethernet1/1", StoragePort(vlan=101, tagged=False, lossless=replace(BY_DSCP, ecn=None))
    )
    assert dscp.found("sw") == ["warning ecn sw"]


def test_crossed_cables(pcp):
    cables = pcp.lab.world.network.cables
    with pcp.lab.devices["h2"].arranging():
        for port, switch in ((P1, "sw-b"), (P2, "sw-a")):
            cables["h2"][port], cables[switch]["Ethernet1/2"] = (
                PortId(switch, "Ethernet1/2"),
                PortId("h2", port),
            )
    assert pcp.found("h2", "sw-a", "sw-b") == ["critical miscabled h2"]


def test_both_cables_on_one_switch(pcp):
    cables = pcp.lab.world.network.cables
    with pcp.lab.devices["h2"].arranging():
        del cables["sw-b"]["Ethernet1/2"]
        cables["h2"][P2], cables["sw-a"]["Ethernet1/5"] = PortId("sw-a", "Ethernet1/5"), PortId("h2", P2)
    pcp.switch("sw-a", 5, "no shutdown")
    assert pcp.found("h2", "sw-a", "sw-b") == ["critical single_switch h2"]
    assert pcp.finding("single_switch").summary == "h2 depends on sw-a alone. It is cut off from B."


def test_storage_vnics_that_are_not_pinned(pcp):
    host = pcp.lab.devices["h4"]
    with host.arranging():
        for nic in host.machine.nics.values():
            if nic.virtual:
                nic.virtual.pinned_to = None
    assert pcp.found("h4") == [f"warning vnic_unpinned h4 vEthernet (smb{number})" for number in (1, 2)]


def test_a_team_that_breaks_its_platforms_own_rules(pcp):
    pcp.lab.devices["h4"].machine.tuning.packet_direct = True
    assert pcp.found("h4") == ["warning teaming h4"]


def test_a_reused_port_keeps_global_pause(pcp):
    pcp.switch("sw-a", 2, "priority-flow-control mode off", "flowcontrol receive on", "flowcontrol send on")
    assert pcp.found("sw-a") == ["critical pfc sw-a Ethernet1/2", "warning global_pause sw-a Ethernet1/2"]


@pytest.fixture
def apart(db, clock, lab):
    """Makes a site of a test's own lab."""
    made = []

    def apart(preset, members):
        networks = {"A": (Subnet(cidr="192.0.2.0/24", vlan=101), members)}
        made.append(Site(clock, lab, preset, networks))
        return made[0]

    yield apart
    for site in made:
        site.close()


def test_storage_crosses_a_link_that_is_not_lossless(lab, apart):
    members = []
    for number, name in enumerate(("sw-x", "sw-y"), 1):
        switch, host = lab.add("nxos", name, ports=2), lab.add("linux", f"x{number}")
        lab.cable(switch, "Ethernet1/1", host, P1)
        switch.set_up_storage("Ethernet1/1", StoragePort(vlan=101, lossless=BY_PCP))
        switch.set_up_storage("Ethernet1/2", StoragePort(vlan=101))
        host.set_up_storage(P1, StoragePort(vlan=101, lossless=BY_PCP, address=f"192.0.2.{number}/24"))
        members += [(name, "Ethernet1/1"), (host.name, P1)]
    lab.cable(lab.devices["sw-x"], "Ethernet1/2", lab.devices["sw-y"], "Ethernet1/2")
    site = apart("s2d", members)
    assert site.found() == ["critical unmanaged_hop sw-x Ethernet1/2"]
    assert site.finding("unmanaged_hop").affected == ["x1", "x2"]


def test_one_bad_cable_shows_errors_on_every_switch(lab, apart):
    spine, members = lab.add("nxos", "s1", ports=3), []
    for number in (1, 2, 3):
        leaf, host = lab.add("nxos", f"l{number}", ports=2), lab.add("linux", f"x{number}")
        lab.cable(leaf, "Ethernet1/1", host, P1)
        lab.cable(leaf, "Ethernet1/2", spine, f"Ethernet1/{number}")
        for device, port in ((leaf, "Ethernet1/1"), (leaf, "Ethernet1/2"), (spine, f"Ethernet1/{number}")):
            device.set_up_storage(port, StoragePort(vlan=101, lossless=BY_PCP))
            members.append((device.name, port))
        host.set_up_storage(P1, StoragePort(vlan=101, lossless=BY_PCP, address=f"192.0.2.{number}/24"))
        members.append((host.name, P1))
    lab.damage_cable(spine, "Ethernet1/1")
    site = apart("s2d", members)
    assert site.found() == ["critical link_errors s1 Ethernet1/1"]
    assert site.finding("link_errors").summary == (
        "The cable from l1 Ethernet1/2 to s1 Ethernet1/1 damages frames. The errors on l2 Ethernet1/2, "
        f"l3 Ethernet1/2, x2 {P1} and x3 {P1} are passed on from it."
    )


def test_the_halves_of_an_mlag_differ(lab, apart):
    hosts = [lab.add("linux", f"x{number}", bonds={"bond0": (P1, P2)}) for number in (1, 2)]
    members = [(host.name, "bond0") for host in hosts]
    for name, port in (("sw-x", P1), ("sw-y", P2)):
        switch = lab.add("nxos", name, ports=2)
        switch.configure("feature lacp", "feature vpc", "vpc domain 1")
        for number, host in enumerate(hosts, 1):
            lab.cable(switch, f"Ethernet1/{number}", host, port)
            switch.configure(
                f"interface Ethernet1/{number}", "switchport", f"channel-group {number} mode active"
            )
            switch.configure(f"interface port-channel{number}", f"vpc {number}")
            switch.set_up_storage(f"port-channel{number}", StoragePort(vlan=101, lossless=BY_PCP))
            host.set_up_storage(port, StoragePort(vlan=101, lossless=BY_PCP, address=f"192.0.2.{number}/24"))
            members.append((name, f"port-channel{number}"))
    lab.devices["sw-x"].configure("interface port-channel1", "no service-policy type qos input STORAGE_IN")
    assert apart("s2d", members).found() == ["critical mlag sw-x port-channel1"]


def test_one_host_without_pfc_puts_a_vsan_cluster_on_tcp(lab, apart):
    built = scenarios.single_sided(lab, "nxos", "esxi", hosts=3, lossless=BY_PCP, prefix="v")
    for host in built.hosts:
        host.join_vsan("cluster")
    system = built.hosts[2].system
    with built.hosts[2].arranging():
        system.loaded = {module: line.replace("=0x08", "=0x10") for module, line in system.loaded.items()}
        system.config.options = dict(system.loaded)
        system.backup = deepcopy(system.config)
    site = apart("s2d", networks_of(built)["A"][1])
    assert site.found() == ["critical cluster_fallback vh3 vmnic2"]
    assert site.finding("cluster_fallback").affected == ["vh1", "vh2", "vh3"]


def test_the_array_end_is_left_out(lab, apart):
    built = scenarios.single_sided(lab, "nxos", ["linux", "flashsystem"], lossless=BY_PCP, prefix="f")
    site, array = apart("s2d", built.sides[0].members), built.hosts[1]
    port = array.data_ports[0]
    assert site.found() == [f"critical dcbx fh2 {port}"]
    site.switch("fsw-a", 2, "priority-flow-control mode on send-tlv")
    with array.arranging():
        array.system.host_attach_cos = 0
    assert site.found("fsw-a", "fh2") == [f"critical marking fh2 {port}"]
