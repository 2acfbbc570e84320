"""Building a Storage Spaces Direct network, and adding a node to one."""

from dataclasses import replace

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from drivers.registry import DRIVERS
from inventory import cabling, intents
from lab import scenarios
from lab.clock import ManualClock
from lab.lab import Lab
from lab.wire import Lossless
from lossless.intent import Cluster, Intent, Member, Network
from lossless.links import links_from_lldp
from lossless.pinning import wanted_pins
from lossless.snapshot import Link, Snapshot
from lossless.values import PortRef
from provisioning.models import Change
from provisioning.wizards.s2d.composing import Answers, NodePort, compose
from provisioning.wizards.s2d.site import Site as Offer
from telemetry.models import Finding
from tests import support
from tests.drivers.reach import access_to
from tests.provisioning.site import Site

PORTS = ("p1", "p2")
FREE = ["192.0.2.15", "198.51.100.15/24"]


def answer(site, **answers):
    reply = site.operator.post("/api/v1/wizards/s2d/", {"fabric": site.fabric.pk, **answers})
    support.run_jobs()
    return site.get(reply.json()) if reply.status_code == 201 else reply.json()["fields"]


def add_fifth(site, addresses=FREE):
    rows = [{"host": site.devices["n5"].pk, "address": each} for each in addresses]
    return answer(site, cluster="S2D", same_as_others=True, addresses=rows)


def bare_site(lab, *devices):
    built = scenarios.Fabric(hosts=devices, sides=(), tagged=True, mtu=9000, lossless=None)
    return Site(lab, built, soak_seconds=0)


def test_a_fifth_node_joins_like_the_others_and_they_are_not_written_to(lab, site_of):
    switches = sw_a, sw_b = [lab.add("nxos", name) for name in ("sw-a", "sw-b")]
    *nodes, fifth = (lab.add("windows", f"n{number}", ports=PORTS) for number in range(1, 6))
    site = site_of(scenarios.connect(lab, switches, nodes, lossless=Lossless()), soak_seconds=0)
    support.recable(lab, fifth, [(sw_b, "Ethernet1/5"), (sw_a, "Ethernet1/5")])
    for port in PORTS:
        fifth.machine.nics[port].card = replace(fifth.machine.nics[port].card, version="2.80.25134.0")
    sw_a.configure("vlan 20", "interface Ethernet1/5", "flowcontrol receive on", "flowcontrol send on")
    sw_a.configure("interface Ethernet1/5", "switchport mode trunk", "switchport trunk allowed vlan 20")
    site.devices |= support.enrol(site.fabric, [fifth])
    for name in ("sw-a", "sw-b"):
        site.operator.post(f"/api/v1/devices/{site.devices[name].pk}/discover/")
    support.run_jobs()

    in_use = add_fifth(site, ["192.0.2.12", FREE[1]])
    assert (in_use, Change.objects.count()) == (
        {"addresses.0.address": ["192.0.2.12 is in use on n2 p1."]},
        0,
    )
    crossed = add_fifth(site)
    assert (crossed["status"], crossed["message"]) == (
        "refused",
        "n5 has p1 and p2 cabled into the wrong network. Swap the cables of p1 and p2.",
    )

    support.recable(lab, fifth, [(sw_a, "Ethernet1/5"), (sw_b, "Ethernet1/5")])
    change = add_fifth(site)
    assert change["status"] == "planned", change["message"]
    preview = change["preview"]
    assert [(each["code"], each["device"], each["actual"]) for each in preview["leaves"]] == [
        ("versions", "n5", "2.80.25134.0")
    ]
    corrected, kept = (note for note in preview["notes"] if note.startswith("sw-a Ethernet1/5"))
    assert "Global pause is both, not off" in corrected and "20,101, not 101" in kept
    touched = {
        (step.target.name, port) for step in Change.objects.first().steps.all() for port in step.plan.ports
    }
    assert touched == {("n5", "p1"), ("n5", "p2"), ("sw-a", "Ethernet1/5"), ("sw-b", "Ethernet1/5")}

    start = site.configurations()
    fifth.faults.reject(matching="198.51.100.15.*Prefix")
    failed = site.do(site.do(change, "approve"), "apply")
    assert (failed["status"], site.configurations()) == ("rolled_back", start), failed["message"]
    assert {outage.host for outage in lab.outages} <= {"n5"}
    lab.outages.clear()

    change = site.do(site.do(add_fifth(site), "approve"), "apply")
    assert change["status"] == "applied", change["message"]
    assert ([node.writes for node in nodes], lab.outages) == ([[]] * 4, [])
    assert intents.current(site.fabric).clusters == (
        Cluster(
            name="S2D", kind="s2d", members=("n1", "n2", "n3", "n4", "n5"), options={"layout": "switched"}
        ),
    )
    for device in (fifth, *switches):
        device.reboot()
    assert (site.plan()["status"], lab.working_ports(fifth)) == ("no_change", set(PORTS))
    assert [each.code for each in Finding.objects.filter(state="open")] == ["versions"]
    back = site.do(change, "revert")
    assert back["status"] == "planned", back["message"]
    assert [each["text"].split(" will")[0] for each in back["preview"]["acknowledgements"]] == ["n5"]


def test_two_nodes_without_switches_are_set_up_from_the_pages(lab, transactional_db):
    nodes = [lab.add("windows", name, ports=PORTS) for name in ("n1", "n2")]
    for port in PORTS:
        lab.cable(nodes[0], port, nodes[1], port)
    site = bare_site(lab, *nodes)
    browser, start = (
        support.browser_for(site.people["operator"]),
        reverse("s2d_wizard", args=[site.fabric.pk]),
    )

    def post(step, **fields):
        data = {f"{step}-{name}": value for name, value in fields.items()}
        return browser.post(
            f"{start}{step}/", data | {f"s2d_wizard_{site.fabric.pk}-current_step": step}, follow=True
        )

    browser.get(start)
    first = {"task": "switchless", "hosts": ["n1", "n2"], "cluster": "Edge"}
    assert "No cable between the nodes is known" in post("cluster", **first).text
    for port in PORTS:
        cabling.create(site.people["operator"], site.port("n1", port), site.port("n2", port))
    post("cluster", **first)
    form = post("design", profile="s2d", vlans_0=711, vlans_1=712).context["wizard"]["form"]
    typed = {name: field.initial for name, field in form.fields.items()}
    wrong = post("addresses", **typed | {"addresses_3_address": "10.71.1.2/24"}).context["wizard"]["form"]
    assert wrong.errors == {"addresses_3_address": ["10.71.1.2 is in use on n2 p1."]}
    post("addresses", **typed)
    post("review")
    support.run_jobs()
    change = site.do(site.do({"id": Change.objects.get().pk}, "approve"), "apply")
    assert change["status"] == "applied", change["message"]
    assert [node.machine.nics[port].address for node in nodes for port in PORTS] == [
        *("10.71.1.1/24", "10.71.2.1/24", "10.71.1.2/24", "10.71.2.2/24")
    ]
    assert (lab.working_ports(nodes[0]), site.plan()["status"]) == (set(PORTS), "no_change")


@pytest.mark.full
def test_new_vnics_are_pinned_addressed_and_can_be_put_back(lab, transactional_db):
    switches = [lab.add("nxos", name) for name in ("sw-a", "sw-b")]
    nodes = [lab.add("windows", name, ports=PORTS, vnics={"a": None, "b": None}) for name in ("n1", "n2")]
    for number, node in enumerate(nodes, 1):
        support.recable(
            lab, node, [(switch, f"Ethernet1/{number}") for switch in switches[:: 1 if number == 1 else -1]]
        )
    site = bare_site(lab, *switches, *nodes)
    start = site.configurations()
    rows = [
        {
            "host": site.devices[f"n{node}"].pk,
            "port": f"vEthernet ({vnic})",
            "address": f"10.71.{side}.{node}/24",
        }
        for node in (1, 2)
        for side, vnic in enumerate("ab")
    ]
    change = answer(site, cluster="S2D", addresses=rows)
    assert change["status"] == "planned", change["message"]
    change = site.do(site.do(change, "approve"), "apply")
    assert change["status"] == "applied", change["message"]
    assert [node.machine.nics["vEthernet (a)"].virtual.pinned_to for node in nodes] == ["p1", "p2"]
    assert (lab.working_ports(nodes[0]), site.plan()["status"]) == (set(PORTS), "no_change")
    back = site.do(change, "revert")
    assert back["status"] == "planned", back["message"]
    back = site.do(site.do(back, "approve", acknowledge=["outage"]), "apply")
    assert (back["status"], site.configurations()) == ("applied", start), back["message"]


@pytest.fixture(scope="module")
def racked():
    """Four nodes on two linked switches. n3 has unpinned vNICs, and n4 a card that speaks only iWARP."""
    options = {"n1": {}, "n2": {}, "n3": {"vnics": {"a": None, "b": None}}, "n4": {"card": "chelsio"}}
    with Lab(clock=ManualClock()) as lab:
        switches = [lab.add("nxos", name) for name in ("sw-a", "sw-b")]
        lab.cable(switches[0], "Ethernet1/8", switches[1], "Ethernet1/8")
        for number, (name, own) in enumerate(options.items(), 1):
            node = lab.add("windows", name, ports=PORTS, **own)
            support.recable(lab, node, [(switch, f"Ethernet1/{number}") for switch in switches])
        states = {}
        for name, device in lab.devices.items():
            channel = DRIVERS[device.platform].connect(access_to(device))
            states[name] = DRIVERS[device.platform].read(channel)
            channel.close()
    return Snapshot(states=states, links=links_from_lldp(states))


TWO = [NodePort(f"n{node}", f"10.71.{side}.{node}/24", f"p{side}") for node in (1, 2) for side in (1, 2)]


def composed(snapshot, addresses=TWO, **answers):
    offer = Offer(snapshot, [("sw-a", "10.71.1.250")])
    return compose(offer, Answers(**{"cluster": "S2D", "addresses": addresses} | answers))


def refusal(*args, **answers):
    with pytest.raises(ValidationError) as raised:
        composed(*args, **answers)
    ((field, (message,)),) = raised.value.message_dict.items()
    return f"{field}: {message}"


def test_each_subnet_becomes_a_side_with_its_switch_ports(racked):
    intent = composed(racked, vlans=[20, 30], mtu=4200).intent
    assert [
        (
            each.name,
            each.side,
            str(each.subnets[0].cidr),
            each.subnets[0].tag,
            [str(m.ref) for m in each.members],
        )
        for each in intent.networks
    ] == [
        ("S2D A", "A", "10.71.1.0/24", 20, ["sw-a Ethernet1/1", "sw-a Ethernet1/2", "n1 p1", "n2 p1"]),
        ("S2D B", "B", "10.71.2.0/24", 30, ["sw-b Ethernet1/1", "sw-b Ethernet1/2", "n1 p2", "n2 p2"]),
    ]
    assert [(each.name, each.mtu) for each in intent.profiles] == [("Storage Spaces Direct", 4200)]


def test_unpinned_vnics_join_through_the_switch_of_their_side(racked):
    built = racked.replace(intent=composed(racked).intent)
    rows = [NodePort("n3", "10.71.2.3", "vEthernet (a)"), NodePort("n3", "10.71.1.3", "vEthernet (b)")]
    proposal = composed(built, rows, same_as_others=True)
    assert [(each.network, str(each.far)) for each in proposal.placed] == [
        ("S2D A", "sw-a Ethernet1/3"),
        ("S2D B", "sw-b Ethernet1/3"),
    ]
    assert (proposal.cluster.members, len(proposal.ports)) == (("n1", "n2", "n3"), 4)


def test_a_side_that_spans_two_switches_takes_the_link_between_them(racked):
    rows = [NodePort("n1", "10.71.1.1/24", "p1"), NodePort("n2", "10.71.1.2/24", "p2")]
    assert sorted(str(ref) for ref in composed(racked, rows).ports if ref.device.startswith("sw")) == [
        *("sw-a Ethernet1/1", "sw-a Ethernet1/8", "sw-b Ethernet1/2", "sw-b Ethernet1/8")
    ]


def test_vnics_whose_networks_both_reach_every_port_are_spread_over_them(racked):
    facing = [Member(device=switch, port="Ethernet1/3") for switch in ("sw-a", "sw-b")]
    networks = tuple(
        Network(
            name=side,
            side=side,
            profile="p",
            members=(*facing, Member(device="n3", port=f"vEthernet ({side})")),
        )
        for side in "ab"
    )
    pins = wanted_pins(racked.replace(intent=Intent().replace(networks=networks)))
    assert pins == {("n3", "vEthernet (a)"): "p1", ("n3", "vEthernet (b)"): "p2"}


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ({"address": "10.71.2.2"}, "addresses.3.address: Value error, give the prefix length"),
        ({"address": "10.71.2.2/255.0.255.0"}, "addresses.3.address: "),
        ({"address": "10.71.2.255/24"}, "addresses.3.address: "),
        ({"address": "224.0.0.5/24"}, "addresses.3.address: 224.0.0.5 cannot be a storage address."),
        ({"address": "10.71.2.1/24"}, "addresses.3.address: 10.71.2.1 is in use on n1 p2."),
        ({"address": "10.71.1.250/24"}, "addresses.3.address: 10.71.1.250 is in use on sw-a."),
        (
            {"address": "10.71.2.2/25"},
            "addresses.3.address: 10.71.2.0/25 overlaps 10.71.2.0/24. Check the masks.",
        ),
        ({"address": "10.71.1.9/24"}, "addresses.3.address: n2 has two addresses in 10.71.1.0/24."),
        ({"address": "fd00::2/64"}, "addresses: An address in 10.71.2.0/24 is needed for n2 too."),
        ({"port": "Management"}, "addresses.3.port: Choose a port of n2"),
        ({"port": "p1"}, "addresses.3.port: n2 p1 is chosen twice."),
        ({"host": "sw-a"}, "addresses.3.host: sw-a is not a Windows host"),
        ({"host": "n4"}, "addresses.3.port: n4 p2 cannot speak RoCE v2"),
    ],
)
def test_a_bad_address_or_port_is_refused_by_its_field(racked, last, expected):
    assert refusal(racked, [*TWO[:3], TWO[3]._replace(**last)]).startswith(expected)


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"profile": "nvme_rdma"}, "profile: Choose one of"),
        ({"vlans": [20, 20]}, "vlans: Give each side a VLAN of its own."),
        ({"vlans": [20]}, "addresses: The addresses are in 2 subnets, and there are VLANs for 1."),
        ({"same_as_others": True}, "same_as_others: No other nodes have storage networks yet."),
        ({"addresses": TWO[:2]}, "addresses: Storage Spaces Direct takes 2 to 16 nodes, not 1."),
        (
            {"layout": "switchless"},
            "addresses.2.port: n2 p1 shares 10.71.1.0/24 with n1 p1, but is cabled to sw-a",
        ),
    ],
)
def test_an_impossible_design_is_refused(racked, answers, expected):
    assert refusal(racked, **answers).startswith(expected)


@pytest.mark.parametrize(
    ("host", "address", "answers", "expected"),
    [
        ("n3", "10.71.1.3", {}, "addresses: An address in S2D B is needed for n3 too."),
        ("n3", "10.71.1.3/16", {}, "addresses.0.address: The other nodes use 10.71.1.0/24"),
        ("n3", "10.9.9.3", {}, "addresses.0.address: 10.9.9.3 is in none of the cluster's subnets"),
        ("n3", "ten", {}, "addresses.0.address: ten is not an IP address"),
        ("n2", "10.71.1.3", {}, "addresses.0.host: n2 is in S2D A already."),
        ("n2", "10.71.1.3", {"cluster": "Other"}, "addresses.0.host: n2 is in the cluster S2D."),
        (
            "n3",
            "10.71.1.3/24",
            {"same_as_others": False},
            "cluster: The fabric already has a cluster named S2D.",
        ),
    ],
)
def test_a_node_that_would_not_be_like_the_others_is_refused(racked, host, address, answers, expected):
    built, rows = racked.replace(intent=composed(racked).intent), [NodePort(host, address, "vEthernet (a)")]
    assert refusal(built, rows, **{"same_as_others": True} | answers).startswith(expected)


def test_a_switchless_node_needs_a_cable_to_every_other(racked):
    cables = [(("n1", "p1"), ("n2", "p1")), (("n1", "p2"), ("n4", "p1")), (("n2", "p2"), ("n4", "p2"))]
    mesh = racked.replace(intent=Intent(), links=tuple(Link(a=PortRef(*a), b=PortRef(*b)) for a, b in cables))
    rows = [
        NodePort(host, f"10.71.{number}.{end}/24", port)
        for number, cable in enumerate(cables)
        for end, (host, port) in enumerate(cable, 1)
    ]
    pair = mesh.replace(intent=composed(mesh, rows[:2], layout="switchless", profile="tcp").intent)
    assert refusal(pair, rows[2:4], same_as_others=True).endswith("n2 and n4 have none.")
    grown = composed(pair, rows[2:], same_as_others=True).intent
    assert [each.name for each in grown.networks] == ["S2D n1-n2 A", "S2D n1-n4 A", "S2D n2-n4 A"]
    assert grown.clusters[0].options == {"layout": "switchless"}
