"""Replacing a switch through the API."""

from datetime import timedelta

import pytest
from django.utils import timezone

from inventory.models import Fabric, Port, StateRecord
from provisioning.wizards.adopt import actions as adoption
from telemetry.models import Finding, Maintenance
from tests import support
from tests.provisioning.site import Site
from tests.provisioning.spares import PORTALS, Rack

URL = "/api/v1/replacements/"


class Hall(Site):
    def __init__(self, lab):
        self.lab, self.built = lab, Rack(lab)
        self.fabric = Fabric.objects.create(name="Hall", changes_enabled=True, soak_seconds=0)
        people = {role: support.person(role, role, self.fabric) for role in ("operator", "approver", "admin")}
        self.operator, self.approver, self.admin = map(support.api_for, people.values())
        self.devices = support.enrol(self.fabric, self.built.devices)
        adoption.accept(people["operator"], self.fabric, digest=adoption.find(self.fabric).digest)
        self.built.die()
        self.operator.post(f"/api/v1/fabrics/{self.fabric.pk}/discover/")
        support.run_jobs()

    def start(self, client=None):
        until = timezone.now() + timedelta(hours=1)
        body = {"device": self.devices["sw-a"].pk, "reason": "Dead", "until": until.isoformat()}
        return (client or self.operator).post(URL, body)

    def act(self, verb, client=None, **body):
        reply = (client or self.operator).post(f"{URL}{self.number}/{verb}/", body)
        support.run_jobs()
        return reply

    def checks(self):
        found = self.operator.get(f"{URL}{self.number}/checks/").json()["checks"]
        return {each["code"]: (each["outcome"], *each["details"]) for each in found}

    def carry_out(self, verb):
        change = self.get({"id": self.act(verb).json()["change"]})
        assert self.do(self.do(change, "approve"), "apply")["status"] == "applied"
        self.act("checks")


@pytest.fixture
def hall(lab, transactional_db):
    return Hall(lab)


def test_a_spare_takes_over_a_dead_switch_and_its_history(hall):
    rack, switch = hall.built, hall.devices["sw-a"]
    dead = Finding.objects.unresolved().get(severity="critical")
    assert (dead.code, dead.device_id) == ("unreadable", switch.pk)
    assert dead.summary.endswith("Now on a single path: h1, h2 and t1.")
    ports, states = (set(model.objects.filter(device_id=switch.pk)) for model in (Port, StateRecord))
    disruptive = hall.plan(intent=hall.intent(mtu=4200), scope={"devices": [hall.devices["h1"].pk]})
    assert (disruptive["status"], disruptive["message"][:7]) == ("refused", "Side B:")

    assert hall.start(hall.approver).status_code == 403
    hall.number = hall.start().json()["id"]
    assert (hall.start().status_code, Maintenance.objects.get().device) == (409, switch)
    sheet = hall.operator.get(f"{URL}{hall.number}/sheet/").json()
    assert [(each["port"], each["far_device"]) for each in sheet["cables"]] == [
        ("Ethernet1/1", "h1"),
        ("Ethernet1/2", "h2"),
        ("Ethernet1/3", "t1"),
    ]
    assert [(each["settings"]["PFC"], len(each["ports"])) for each in sheet["settings"]] == [("3", 3)]
    assert sheet["not_restored"][:2] == [
        "VLANs outside the storage networks: 20",
        "Port descriptions: Ethernet1/1",
    ]
    assert {outcome for outcome, *_ in hall.checks().values()} == {"not_checked"}
    assert [hall.act(verb).status_code for verb in ("confirm", "plan", "checks", "end")] == [409] * 4

    hall.act("spare", port=rack.spare.port)
    key = switch.endpoint.presented
    assert hall.act("confirm", fingerprint=key).status_code == 403
    assert hall.act("confirm", hall.admin, fingerprint="SHA256:other").status_code == 400
    assert rack.spare.logins == []
    hall.act("confirm", hall.admin, fingerprint=key)
    assert hall.checks()["cables"][:2] == ("fail", "sw-a Ethernet1/1 has no link. It led to h1 ens1f0np0.")

    # The settings go in before the cables do.
    hall.carry_out("plan")
    rack.cable_spare()
    rack.hosts[0].firmware_lldp.add("ens1f0np0")
    rack.spare.configure("interface Ethernet1/1", "priority-flow-control mode auto", save=False)
    hall.act("checks")
    found = hall.checks()
    assert found["pfc"] == (
        "fail",
        "Ethernet1/1 is not running PFC on priority 3. Two LLDP speakers answer there.",
    )
    assert found["saved"] == ("fail", "A reboot would alter Ethernet1/1. Save the configuration.")
    assert found["paths"] == ("fail", "h2 has 1 of 2 NVMe/RDMA paths to t1. It lacks 192.0.2.13.")

    hall.carry_out("plan")
    hall.carry_out("reconnect")
    assert set(hall.checks().values()) == {("pass",)}
    assert hall.act("end").json()["completed"]
    assert (hall.act("checks").status_code, Maintenance.objects.exists()) == (409, False)
    assert set(Port.objects.filter(device=switch)) == ports
    assert set(StateRecord.objects.filter(device_id=switch.pk)) > states
    assert (rack.live_paths(), rack.spare.saved()) == ([PORTALS, PORTALS], rack.spare.running())
    assert (rack.side_b.writes, hall.lab.outages) == ([], [])
