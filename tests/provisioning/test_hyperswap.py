"""The HyperSwap wizard, through the API and its pages, against the lab."""

from dataclasses import replace

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from inventory import intents, snapshots
from inventory.models import Fabric
from lab import hyperswap
from provisioning.wizards.hyperswap.composing import NodeLink, Proposal
from provisioning.wizards.hyperswap.enclosures import Pair
from tests import support

LINKS = [
    {"port": 5, "vlan": 205, "addresses": ["10.10.5.11/24"]},
    {"port": 6, "vlan": 206, "addresses": [f"10.10.6.{last}/255.255.255.0" for last in (1, 2, 7, 8)]},
]


class Estate:
    def __init__(self, lab, site_of, **options):
        self.lab = lab
        built, self.system, self.candidate = hyperswap.build(lab, hosts=1, **options)
        everything = replace(built, hosts=(*built.hosts, self.system, self.candidate))
        self.site = site_of(everything, soak_seconds=0)
        self.typed = f"add enclosure {self.candidate.serial}"

    def ask(self, **changed):
        devices = self.site.devices
        answers = {"system": devices["flash-1"].pk, "enclosure": devices["flash-2"].pk, "links": LINKS}
        body = {"fabric": self.site.fabric.pk} | answers | changed
        return self.site.operator.post("/api/v1/wizards/hyperswap/", body)

    def planned(self, **changed):
        reply = self.ask(**changed)
        assert reply.status_code == 201, reply.content
        support.run_jobs()
        change = self.site.get(reply.json())
        assert change["status"] == "planned", change["message"]
        return change

    def started(self, **changed):
        change = self.site.do(self.planned(**changed), "approve")
        codes = [each["code"] for each in change["preview"]["acknowledgements"]]
        return self.site.do(change, "apply", acknowledge=codes)

    def progress(self):
        query = {"fabric": self.site.fabric.pk}
        (found,) = self.site.operator.get("/api/v1/wizards/hyperswap/progress/", query).json()
        return found


@pytest.fixture
def estate(lab, site_of):
    return Estate(lab, site_of)


def waiting_for(change):
    assert change["status"] == "waiting", change["message"]
    return change["message"].split(".")[0]


def test_hyperswap_is_built_only_once_confirmed_and_connected(estate, lab):
    site, system = estate.site, estate.system.system
    change = site.do(estate.planned(second_site_hosts=["esx-01"]), "approve")
    assert [each["code"] for each in change["preview"]["acknowledgements"]] == ["no_undo", estate.typed]
    assert site.post(change, "apply", acknowledge=["no_undo"]).status_code == 400
    page = support.browser_for(site.people["operator"]).post(reverse("change_apply", args=[change["id"]]))
    assert page.context["form"].errors == {
        "acknowledge": ["This change runs only once each of these is ticked."],
        "typed_1": ["This field is required."],
    }
    assert site.writes() == []

    change = site.do(change, "apply", acknowledge=["no_undo", estate.typed])
    assert waiting_for(change) == "flash-1: Check the links between the enclosures"
    assert all(switch.saved() == switch.running() for switch in site.built.switches)
    lab.unplug(estate.candidate, "canister2/6")
    change = site.do(change, "resume")
    assert "Connectivity matrix is incomplete, not complete" in change["message"]
    progress = estate.progress()
    assert [each["reached"] for each in progress["milestones"]] == [False, True, False, False, False]
    first = progress["matrices"][1]["rows"][0]
    assert [cell["status"] for cell in first["peers"]] == ["", "connected", "connected", "Unreachable"]
    assert len(system.canisters) == 2

    lab.plug_in(estate.candidate, "canister2/6")
    change = site.do(change, "resume")
    assert waiting_for(change) == "flash-1: Wait for the new canisters to come online"
    system.canisters[3].status = "adding"
    assert "is adding, not online" in site.do(change, "resume")["message"]
    system.canisters[3].status = "online"
    change = site.do(change, "resume")
    assert waiting_for(change) == "flash-1: Run the IP quorum application"
    estate.system.start_quorum_application()
    change = site.do(change, "resume")

    assert change["status"] == "applied", change["message"]
    assert [each.site for each in system.canisters] == [1, 1, 2, 2]
    assert (system.topology, system.hosts["esx-01"].site, lab.outages) == ("hyperswap", 2, [])
    assert [each.ports[6].node_ip.address for each in system.canisters] == [
        f"10.10.6.{n}" for n in (1, 2, 7, 8)
    ]
    assert not [command for command in lab.commands if "-force" in command.line]
    assert all(each["reached"] for each in estate.progress()["milestones"])
    assert site.plan()["status"] == "no_change"
    assert site.operator.get("/api/v1/findings/", {"state": "open"}).json()["results"] == []
    page = support.browser_for(site.people["operator"]).get(site.devices["flash-1"].get_absolute_url())
    assert "online, 4 by iSER, on 2 of 4 canisters" in page.text
    refused = site.post(change, "revert")
    assert (refused.status_code, "can never be taken back" in refused.text) == (409, True)


def test_a_refused_enclosure_leaves_nothing_behind(estate):
    before, intent = estate.site.configurations(), intents.current(estate.site.fabric)
    estate.system.faults.reject(matching="addcontrolenclosure")
    change = estate.site.do(estate.started(), "resume")
    assert change["status"] == "rolled_back", change["message"]
    assert (estate.site.configurations(), intents.current(estate.site.fabric)) == (before, intent)


@pytest.mark.full
def test_a_priority_needs_warm_starts_and_release_8_7_a_feature(lab, site_of):
    estate = Estate(lab, site_of, release="8.7.0.8", switch_platform="nxos")
    change, asked = estate.started(priority=4), []
    while change["status"] == "waiting" and len(asked) < 8:
        asked.append(waiting_for(change).removeprefix("flash-1: "))
        estate.system.system.multiple_io_groups = "Allow a second I/O group" in asked
        if "quorum" in asked[-1]:
            estate.system.start_quorum_application()
        change = estate.site.do(change, "resume")
    assert change["status"] == "applied_unverified", change["message"]
    assert "outage" not in [each["code"] for each in change["preview"]["acknowledgements"]]
    assert asked[:3] == ["Warm-start node1", "Warm-start node2", "Allow a second I/O group"]
    assert (estate.candidate.port_view("canister1/5").pfc >= {4}, lab.outages) == (True, [])
    assert estate.candidate.port_view("canister1/5").storage_priority == 4


def first_link(**changed):
    return {"links": [LINKS[0] | changed, LINKS[1]]}


BAD_ANSWERS = [
    ({"links": LINKS[:1]}, "links", "Give 2 to 4 links"),
    ({"second_site_hosts": ["nobody"]}, "second_site_hosts", "has no host nobody"),
    (first_link(port=1), "links.0.port", "not an RDMA port"),
    (first_link(port=3), "links.0.port", "has host or replication addresses"),
    (first_link(port=6), "links.1.port", "in another link"),
    (first_link(vlan=101), "links.0.vlan", "uses VLAN 101"),
    (first_link(vlan=206), "links.1.vlan", "uses VLAN 206"),
    (first_link(addresses=["192.0.2.200/25"]), "links.0.addresses", "uses 192.0.2.0/24"),
    (first_link(addresses=["10.10.5.11"]), "links.0.addresses", "with a prefix length"),
    (first_link(addresses=["10.10.5.11/255.0.255.0"]), "links.0.addresses", "with a prefix length"),
    (first_link(addresses=["fd00::1/64"]), "links.0.addresses", "not an IPv4 address"),
    (first_link(addresses=["10.10.5.252/24"]), "links.0.addresses", "Not all four"),
    (first_link(addresses=["255.255.255.254/31"]), "links.0.addresses", "Not all four"),
    (first_link(addresses=["10.10.5.1/24"] * 4), "links.0.addresses", "an address of its own"),
    (first_link(addresses=["10.10.5.1/24"] * 2), "links.0.addresses", "or all four"),
]


def test_bad_answers_are_refused_with_their_field(estate):
    devices = estate.site.devices
    swapped = {"system": devices["flash-2"].pk, "enclosure": devices["flash-1"].pk}
    for changed, field, words in (
        *BAD_ANSWERS,
        (swapped, "system", "is a lone enclosure"),
        ({"enclosure": devices["flash-1"].pk}, "enclosure", "belongs to a system already"),
        ({"enclosure": devices["dell-a"].pk}, "enclosure", "is not a FlashSystem"),
    ):
        reply = estate.ask(**changed)
        assert reply.status_code == 400, changed
        assert words in reply.json()["fields"][field][0]
    estate.system.system.release = estate.system.release = (9, 1, 0, 0)
    estate.site.operator.post(f"/api/v1/devices/{devices['flash-1'].pk}/discover/")
    support.run_jobs()
    assert "HyperSwap ends with release 8.7.0" in estate.ask().json()["fields"]["system"][0]
    assert (estate.site.fabric.changes.count(), estate.site.writes()) == (0, [])

    viewer = support.person("viewer", "viewer", estate.site.fabric)
    estate.site.operator = support.api_for(viewer)
    assert estate.ask().status_code == 403
    wizard = reverse("hyperswap_wizard", args=[estate.site.fabric.pk])
    assert support.browser_for(viewer).get(wizard).status_code == 403


def test_links_between_sites_join_the_networks_and_roce_needs_a_priority(lab, transactional_db):
    system, candidate = lab.add("flashsystem", "one"), lab.add("flashsystem", "two", candidate=True)
    switches = {name: lab.add("nxos", name, ports=4) for name in ("a1", "a2", "b1", "b2")}
    for side, number in (("a", 3), ("b", 4)):
        near, far = switches[f"{side}1"], switches[f"{side}2"]
        lab.cable(near, "Ethernet1/3", far, "Ethernet1/3")
        for switch, enclosure in ((near, system), (far, candidate)):
            for canister in enclosure.canisters:
                lab.cable(switch, f"Ethernet1/{canister.slot}", enclosure, canister.ports[number].name)
    fabric = Fabric.objects.create(name="sites")
    support.enrol(fabric, lab.devices.values())
    pair = Pair(snapshots.snapshot_of(fabric), "one", "two")
    links = [NodeLink(port, 200 + port, [f"10.0.{port}.1/24"]) for port in (3, 4)]

    with pytest.raises(ValidationError, match="RoCE needs a lossless priority"):
        Proposal(pair, links, None)
    with pytest.raises(ValidationError, match="No cable to a switch is known on one node1/5"):
        Proposal(pair, [link._replace(port=link.port + 2) for link in links], None)
    proposal = Proposal(pair, links, 4)
    assert [network.side for network in proposal.networks] == ["A", "B"]
    assert [str(each.ref) for each in proposal.networks[0].members[4:]] == [
        f"{switch} Ethernet1/{number}" for switch in ("a1", "a2") for number in (1, 2, 3)
    ]
    assert (proposal.profile.transport, proposal.profile.flow_control, proposal.profile.mtu) == (
        "roce_v2",
        "pfc",
        1500,
    )
