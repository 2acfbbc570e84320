"""One profile across a leaf-spine fabric of several vendors."""

from lab import scenarios
from lab.wire import PortId, StoragePort
from lossless.presets import PRESETS

# Each side's first leaf, spine and second leaf.
SIDES = {"A": ("nxos", "eos", "onyx"), "B": ("sonic", "os10", "cumulus")}


def leaf_spine(lab):
    """Two hosts with a leaf each on either side. Every path works, and none is lossless."""
    hosts = [lab.add("linux", name) for name in ("h1", "h2")]
    switches, sides = [], []
    for index, (side, platforms) in enumerate(SIDES.items()):
        vlan, prefix = 101 + index, ("192.0.2", "198.51.100")[index]
        first, spine, second = (lab.add(platform, platform) for platform in platforms)
        switches += (first, spine, second)
        switch_ports, host_ports = [], []
        for number, (leaf, host) in enumerate(zip((first, second), hosts, strict=True)):
            down, up, across, own = *leaf.data_ports[:2], spine.data_ports[number], host.data_ports[index]
            lab.cable(leaf, down, host, own)
            lab.cable(leaf, up, spine, across)
            for switch, port in ((leaf, down), (leaf, up), (spine, across)):
                switch.set_up_storage(port, StoragePort(vlan=vlan))
                switch_ports.append(PortId(switch.name, port))
            host.set_up_storage(own, StoragePort(vlan=vlan, address=f"{prefix}.{11 + number}/24"))
            host_ports.append(PortId(host.name, own))
        ports = {"switch_ports": tuple(switch_ports), "host_ports": tuple(host_ports), "addresses": ()}
        sides.append(scenarios.Side(name=side, vlan=vlan, subnet=f"{prefix}.0/24", switch=spine, **ports))
    return scenarios.Fabric(
        hosts=tuple(hosts), sides=tuple(sides), tagged=True, mtu=9000, lossless=None
    ), switches


def test_six_switch_platforms_converge_from_one_profile_and_stop_dropping(lab, site_of, clock):
    built, switches = leaf_spine(lab)
    site = site_of(built, devices=(*switches, *built.hosts), profile=PRESETS["nvme_rdma"].model_dump())
    assert site.fabric.links.count() == 8
    lab.set_load(0.6)
    clock.advance(10)
    assert lab.drops() > 0

    change = site.run()
    assert change["status"] == "applied", change["message"]
    assert {step["device_name"] for step in change["steps"]} == set(lab.devices)
    assert [(each["device"], each["setting"]) for each in change["preview"]["limits"]] == [
        ("os10", "PFC watchdog")
    ]
    assert (lab.outages, site.plan()["status"]) == ([], "no_change")
    for device in lab.devices.values():
        device.reboot()
    clock.advance(60)
    dropped = lab.drops()
    clock.advance(60)
    assert (lab.drops(), site.plan()["status"]) == (dropped, "no_change")
    assert [
        each["summary"] for each in site.operator.get("/api/v1/findings/?state=open").json()["results"]
    ] == []
