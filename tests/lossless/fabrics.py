"""Healthy synthetic fabrics, and short ways to break them. The values are written out, not derived."""

from ipaddress import ip_network

from lossless.checks import evaluate
from lossless.intent import Intent, Member, Network, Subnet
from lossless.presets import PRESETS
from lossless.snapshot import Activity, Link, Snapshot
from lossless.state import Adapter, Address, Ecn, Port, Settings, State
from lossless.values import PortRef

SIDES = {"A": (101, "192.0.2.0/24"), "B": (102, "198.51.100.0/24")}


def ref(text):
    return PortRef(*text.split(" ", 1))


def healthy_settings(profile, *, switch, vlan=None, tagged=True):
    priority, pfc = profile.storage_priority, profile.flow_control == "pfc"
    cluster = profile.traffic_class("cluster")
    shared = {
        "tagged_vlans": (vlan,) if vlan and tagged else (),
        "pfc_priorities": (priority,) if pfc else (),
        "pause": "both" if profile.flow_control == "global_pause" else "off",
        "trust": "dscp" if profile.marking == "dscp" else "pcp",
        "pcp_map": {each: each for each in range(8)},
        "dscp_map": {48: 6} | {each.dscp: each.priority for each in profile.classes if each.dscp},
        "queue_map": {each: each for each in range(8)},
        "ets_percent": {each.priority: each.percent for each in profile.classes},
        "strict_priorities": (6,),
        "willing": False,
    }
    if switch:
        design = profile.ecn
        ecn = design and Ecn(
            min_bytes=design.min_kilobytes * 1024,
            max_bytes=design.max_kilobytes * 1024,
            probability_percent=design.probability_percent,
        )
        return Settings(
            **shared,
            mtu=9216,
            lossless_mtu=9216,
            untagged_vlan=0 if tagged else vlan,
            ecn={priority: ecn} if ecn else {},
            watchdog=profile.watchdog,
            sends_dcbx=True,
        )
    return Settings(
        **shared,
        mtu=profile.mtu,
        untagged_vlan=0,
        ecn={priority: Ecn()} if profile.ecn else {},
        transport="none" if profile.transport == "tcp" else profile.transport,
        rdma_priority=priority,
        rdma_dscp=profile.storage_dscp or 0,
        cnp_dscp=48,
        cluster_priority=cluster.priority if cluster else None,
    )


class Fabric:
    """Ports are named as "device port". Each edit returns the fabric, and `snapshot()` freezes it."""

    def __init__(self, profile="nvme_rdma", *, tagged=True):
        self.profile = PRESETS[profile] if isinstance(profile, str) else profile
        self.tagged = tagged
        self.devices = {}
        self.ports = {}
        self.links = []
        self.subnets = {}
        self.members = {}
        self.attachments = []
        self.counters = {}
        self.unreadable = {}
        self.read_only = ()
        self.buffer_bytes = {}

    def network(self, name, *subnets):
        self.subnets[name] = [Subnet(vlan=vlan, cidr=cidr, tagged=self.tagged) for vlan, cidr in subnets]
        self.members[name] = []
        return self

    def device(self, name, role=None, **fields):
        state = self.devices.get(name) or State(platform="example", role=role, hostname=name)
        self.devices[name] = state.replace(**fields)
        self.ports.setdefault(name, {})
        return self

    def add_port(self, place, network, *, subnet=0, member=True, host_number=None, **fields):
        device, name = ref(place)
        own = self.subnets[network][subnet]
        switch = self.devices[device].role == "switch"
        vlan = None if fields.get("routed") else own.vlan
        settings = healthy_settings(self.profile, switch=switch, vlan=vlan, tagged=self.tagged or not vlan)
        if host_number:
            cidr = f"{ip_network(own.cidr)[host_number]}/{own.cidr.prefixlen}"
            fields["addresses"] = (Address(cidr=cidr, vlan=own.tag),)
        self.ports[device][name] = Port(
            name=name, enabled=True, link_up=True, speed_mbps=25_000, in_force=settings, **fields
        )
        return self.join(network, place) if member else self

    def join(self, network, *places):
        self.members[network] += [ref(place) for place in places]
        return self

    def leave(self, network, *places):
        self.members[network] = [each for each in self.members[network] if str(each) not in places]
        return self

    def cable(self, a, b):
        self.links.append(Link(a=ref(a), b=ref(b)))
        return self

    def uncable(self, *places):
        self.links = [link for link in self.links if not {str(link.a), str(link.b)} & set(places)]
        return self

    def attach(self, place, switch_place, network, number, *, subnet=0):
        """Cable a port of a host to a port of a switch, making both."""
        device = ref(place).device
        if device not in self.devices:
            self.device(device, "host", adapters=(Adapter(name="nic", model="X5", firmware="16.35.2000"),))
        self.add_port(place, network, subnet=subnet, host_number=number, adapter="nic")
        return self.add_port(switch_place, network, subnet=subnet).cable(place, switch_place)

    def trunk(self, a, b, network, **fields):
        return self.add_port(a, network, **fields).add_port(b, network, **fields).cable(a, b)

    def port(self, place, **fields):
        device, name = ref(place)
        self.ports[device][name] = self.ports[device][name].replace(**fields)
        return self

    def settings(self, place):
        device, name = ref(place)
        return self.ports[device][name].in_force

    def set(self, *places, **settings):
        for place in places:
            self.port(place, in_force=self.settings(place).replace(**settings))
        return self

    def count(self, place, rises):
        """How much some counters of a port rose in 60 seconds."""
        device, name = ref(place)
        self.counters.setdefault(device, {}).setdefault(name, {}).update(rises)
        return self

    def snapshot(self):
        networks = tuple(
            Network(
                name=name,
                side=name,
                profile=self.profile.name,
                subnets=self.subnets[name],
                members=[Member(device=device, port=port) for device, port in members],
            )
            for name, members in self.members.items()
        )
        polled = self.devices if self.counters else ()
        return Snapshot(
            intent=Intent(profiles=(self.profile,), networks=networks, attachments=self.attachments),
            states={
                name: state.replace(ports=tuple(self.ports[name].values()))
                for name, state in self.devices.items()
            },
            links=self.links,
            activity={name: Activity(seconds=60, ports=self.counters.get(name, {})) for name in polled},
            unreadable=self.unreadable,
            read_only=self.read_only,
            buffer_bytes=self.buffer_bytes,
        )


def two_sided(profile="nvme_rdma", *, hosts=2, tagged=True):
    """Host hN has p1 on sw-a eN (network A) and p2 on sw-b eN (network B)."""
    fabric = Fabric(profile, tagged=tagged)
    for index, (side, subnet) in enumerate(SIDES.items(), 1):
        switch = f"sw-{side.lower()}"
        fabric.network(side, subnet).device(switch, "switch")
        for number in range(1, hosts + 1):
            fabric.attach(f"h{number} p{index}", f"{switch} e{number}", side, number)
    return fabric


def switchless(profile="s2d"):
    """h1 and h2, cabled to each other twice."""
    fabric = Fabric(profile).device("h1", "host").device("h2", "host")
    for index, (side, subnet) in enumerate(SIDES.items(), 1):
        fabric.network(side, subnet).cable(f"h1 p{index}", f"h2 p{index}")
        for number in (1, 2):
            fabric.add_port(f"h{number} p{index}", side, host_number=number)
    return fabric


def mlag_pair(profile="nvme_rdma", *, hosts=2):
    """Host hN has bond0 over p1 and p2, on po1N of sw-a and sw-b, which share the peer link po1."""
    fabric = Fabric(profile).network("A", SIDES["A"])
    for switch in ("sw-a", "sw-b"):
        fabric.device(switch, "switch", mlag_domain="1")
        fabric.add_port(f"{switch} po1", "A", kind="lag", members=("e49", "e50"), peer_link=True)
    for name in ("e49", "e50"):
        fabric.trunk(f"sw-a {name}", f"sw-b {name}", "A", member=False)
    for number in range(1, hosts + 1):
        host = f"h{number}"
        fabric.device(host, "host")
        fabric.add_port(f"{host} bond0", "A", kind="lag", members=("p1", "p2"), host_number=number)
        for wire, switch in (("p1", "sw-a"), ("p2", "sw-b")):
            fabric.trunk(f"{host} {wire}", f"{switch} e{number}", "A", member=False)
            lag = {"kind": "lag", "members": (f"e{number}",), "mlag_id": 10 + number}
            fabric.add_port(f"{switch} po{10 + number}", "A", **lag)
    return fabric


def with_vnics(fabric, host):
    """Move the addresses of a two-sided host to the vNICs smb1 and smb2, each pinned to one port."""
    for index, side in enumerate(SIDES, 1):
        wire = f"{host} p{index}"
        addresses = fabric.ports[host][f"p{index}"].addresses
        fabric.add_port(f"{host} smb{index}", side, kind="vnic", members=(f"p{index}",), addresses=addresses)
        fabric.set(f"{host} smb{index}", pfc_priorities="unsupported", ets_percent="unsupported")
        fabric.leave(side, wire).port(wire, addresses=()).set(wire, tagged_vlans=())
    return fabric


def routed(cables, leaves, profile="nvme_rdma", *, hosts_per_leaf=1):
    """One routed network, A. Leaf L has hosts L-h1 and so on; a switch's port to S is named to-S."""
    subnets = [(101, f"10.{index // 256}.{index % 256}.0/24") for index in range(len(leaves))]
    fabric = Fabric(profile).network("A", *subnets)
    for a, b in cables:
        fabric.device(a, "switch").device(b, "switch").trunk(f"{a} to-{b}", f"{b} to-{a}", "A", routed=True)
    for index, leaf in enumerate(leaves):
        gateway = Address(cidr=subnets[index][1].replace(".0/", ".254/"), vlan=101)
        fabric.device(leaf, gateways=(gateway,))
        for number in range(1, hosts_per_leaf + 1):
            fabric.attach(f"{leaf}-h{number} p1", f"{leaf} e{number}", "A", number, subnet=index)
    return fabric


def leaf_spine(profile="nvme_rdma", *, leaves=3, spines=2, hosts_per_leaf=1):
    names = [f"l{number}" for number in range(1, leaves + 1)]
    cables = [(leaf, f"s{number}") for leaf in names for number in range(1, spines + 1)]
    return routed(cables, names, profile, hosts_per_leaf=hosts_per_leaf)


def with_peer_link(fabric, vlans):
    """Join sw-a and sw-b by e49, which carries these VLANs, has no PFC and is in no network."""
    fabric.trunk("sw-a e49", "sw-b e49", "A", member=False, peer_link=True)
    return fabric.set("sw-a e49", "sw-b e49", tagged_vlans=vlans, pfc_priorities=())


def findings(fabric, **options):
    """Every finding, as "severity code device port"."""
    report = evaluate(fabric.snapshot(), **options)
    return [f"{each.severity} {each.code} {each.device} {each.port}".strip() for each in report.findings]
