"""Adopting lab fabrics through the API."""

from importlib import import_module

import pytest
from django.urls import reverse

from core.access import PORTAL
from core.models import AuditRecord, Job
from inventory import credentials, intents
from inventory.models import Credential, Device, Fabric
from lab import scenarios
from lab.wire import Lossless
from telemetry.models import Finding
from tests import support
from tests.provisioning.attaching import ArraySite, Built


class Adopter:
    def __init__(self, fabric):
        self.fabric, self.api = fabric, support.api_for(support.person("adopter", "admin"))

    def get(self, tail=""):
        return self.api.get(f"/api/v1/adoption/{self.fabric.pk}/{tail}").json()

    def post(self, verb, **body):
        reply = self.api.post(f"/api/v1/adoption/{self.fabric.pk}/{verb}/", body)
        support.run_jobs()
        return reply

    def odd_ones(self):
        return [f"{each['code']} {each['device']}" for each in self.get()["review"]["odd_ones"]]

    def networks(self):
        return {
            each["network"]["name"]: sorted((m["device"], m["port"]) for m in each["network"]["members"])
            for each in self.get()["proposal"]["networks"]
        }


@pytest.fixture
def adopter(transactional_db):
    return Adopter(Fabric.objects.create(name="Found"))


def test_a_fabric_is_found_from_its_switches_and_only_picked_devices_are_contacted(lab, adopter):
    built = scenarios.dual_sided(lab, "nxos", "linux", hosts=3, lossless=True)
    h1, h2, unpicked = built.hosts
    support.enrol(adopter.fabric, built.switches)
    login = {"fabric": adopter.fabric, "name": "Hosts", "username": h1.username, "password": h1.password}
    credential = credentials.save(PORTAL, Credential(), login)

    def pick(*chosen):
        keys = {each["name"]: each["key"] for each in adopter.get("neighbours/")["results"]}
        reach = [{"address": each.host, "port": each.port, "credential": credential.pk} for each in chosen]
        picks = [{"key": keys[each.name]} | own for each, own in zip(chosen, reach, strict=True)]
        added = Device.objects.filter(pk__in=adopter.post("neighbours", neighbours=picks).json()["devices"])
        assert [each.logins for each in chosen] == [[]] * len(chosen)
        adopter.post(
            "keys", keys=[{"device": each.pk, "fingerprint": each.endpoint.presented} for each in added]
        )

    offered = adopter.get("neighbours/")["results"]
    assert [(each["name"], each["address"], each["heard_on"]) for each in offered] == [
        (f"h{number}", "127.0.0.1", [f"sw-{side} Ethernet1/{number}" for side in "ab"])
        for number in (1, 2, 3)
    ]
    unaddressed = adopter.post(
        "neighbours", neighbours=[{"key": offered[0]["key"], "credential": credential.pk}]
    )
    assert unaddressed.json()["fields"]["0.address"] == ["Enter the address at which to use the credential."]
    assert list(adopter.post("neighbours", neighbours=[{"key": "x"}]).json()["fields"]) == ["0.key"]
    pick(h1)
    early = adopter.get()["digest"]
    pick(h2)
    assert adopter.post("accept", digest=early).status_code == 409

    browser, key = support.browser_for(support.person("clicker", "operator")), offered[2]["key"]
    page, ticked = reverse("adopt_neighbours", args=[adopter.fabric.pk]), {f"{key}_pick": "on"}
    assert list(browser.post(page, ticked | {f"{key}_name": "h1"}).context["form"].errors) == [f"{key}_name"]
    browser.post(page, ticked | {f"{key}_address": unpicked.host, f"{key}_protocol": "ssh"})
    adopter.post("read")
    record = Device.objects.get(name="h3")
    assert (record.managed, record.endpoint, adopter.get("neighbours/")["count"]) == (False, None, 0)
    assert not Job.objects.filter(kind__in=["test_access", "discover"], subject_id=record.pk).exists()

    digest = adopter.get()["digest"]
    viewer = support.api_for(support.person("guest", "viewer"))
    for verb, body in {
        "accept": {"digest": digest},
        "read": {},
        "neighbours": {"neighbours": [{"key": "x"}]},
    }.items():
        assert viewer.post(f"/api/v1/adoption/{adopter.fabric.pk}/{verb}/", body).status_code == 403
    adopter.post("accept", digest=digest, skip=["Storage B"])
    assert list(adopter.networks()) == ["Storage B"]
    adopter.post("accept", digest=adopter.get()["digest"])
    intent = intents.current(adopter.fabric)
    assert [(each.name, each.profile) for each in intent.networks] == [
        ("Storage A", "RoCE v2, priority 3"),
        ("Storage B", "RoCE v2, priority 3"),
    ]
    assert (
        adopter.post("accept", digest=adopter.get()["digest"]).json()["detail"]
        == "There is nothing to accept."
    )
    assert AuditRecord.objects.filter(action="fabric.adopted", actor="adopter").count() == 2
    assert (list(Finding.objects.unresolved()), adopter.fabric.planned_cables.count()) == ([], 4)
    assert [command for command in lab.commands if command.kind == "write"] == []
    assert (unpicked.logins, unpicked.commands) == ([], [])


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "odd"),
    [
        ("faults", ["pfc leaf-a", "trust leaf-b", "pfc linux-01", "willing win-02", "ets linux-02"]),
        ("hyperswap", []),
        ("fseries", []),
        ("s2d", []),
    ],
)
def test_each_demo_fabric_is_found_as_it_was_built(lab, adopter, name, odd):
    described = import_module(f"portal.commands.demo_fabrics.{name}").build(lab)
    support.enrol(adopter.fabric, [lab.devices[each["name"]] for each in described["devices"]])
    assert adopter.networks() == {each["name"]: sorted(each["members"]) for each in described["networks"]}
    assert adopter.odd_ones() == odd


@pytest.mark.full
@pytest.mark.parametrize("platform", ["nxos", "eos", "onyx", "mlnxos", "sonic", "cumulus", "os9", "os10"])
def test_a_sound_fabric_on_any_switch_has_no_odd_one(lab, adopter, platform):
    built = scenarios.dual_sided(
        lab, platform, ["linux", "windows", "esxi"], lossless=Lossless(share_percent=60)
    )
    support.enrol(adopter.fabric, built.devices)
    [found] = adopter.get()["proposal"]["profiles"]
    assert [(each["priority"], each["percent"]) for each in found["profile"]["classes"]] == [(3, 60), (0, 40)]
    assert adopter.odd_ones() == []


@pytest.mark.full
def test_the_ports_of_an_array_that_cannot_be_read_are_placed_by_their_cables(lab, transactional_db):
    site = ArraySite(lab, Built(lab))
    site.attach()
    built = [sorted(member.ref for member in each.members) for each in intents.current(site.fabric).networks]
    site.fabric.revisions.all().delete()
    adopter = Adopter(site.fabric)
    assert (list(adopter.networks().values()), adopter.odd_ones()) == (built, [])
