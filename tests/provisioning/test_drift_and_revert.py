"""Changes made outside the portal, changes put back, and steps that are the operator's."""

from dataclasses import replace

from django.utils import timezone

from core.access import PORTAL
from core.models import AuditRecord
from drivers.registry import DRIVERS
from inventory import designs, tasks
from inventory.models import Device, Network
from lab import scenarios
from lab.session import Account
from lossless.steps import Impact, Step
from telemetry.models import Finding
from tests import support
from tests.provisioning.site import share

QUEUE = ("policy-map type queuing STORAGE_OUT", "class type queuing c-out-8q-q3")


def read_on_schedule():
    Device.objects.update(next_read_at=timezone.now())
    tasks.read_due_devices()
    support.run_jobs()


def open_findings(site):
    return site.operator.get("/api/v1/findings/?state=open").json()["results"]


def test_a_scheduled_read_records_drift_and_a_change_for_its_finding_restores_it(site):
    start, then = site.configurations(), timezone.now()
    site.lab.devices["sw-a"].configure("interface Ethernet1/2", "no priority-flow-control mode on")
    read_on_schedule()
    record = AuditRecord.objects.get(action="device.changed_outside")
    assert (record.before["Ethernet1/2 PFC"], record.after["Ethernet1/2 PFC"]) == ("3", "off")
    assert site.writes() == []
    past = site.operator.get(f"/api/v1/devices/{record.device_id}/state/", {"at": then.isoformat()}).json()
    assert {port["name"]: port for port in past["state"]["ports"]}["Ethernet1/2"]["in_force"][
        "pfc_priorities"
    ] == [3]

    [finding] = open_findings(site)
    change = site.run(scope={"finding": finding["id"]})
    assert [each["summary"] for each in change["preview"]["clears"]] == [finding["summary"]]
    assert (change["status"], site.written_to(), site.configurations()) == ("applied", ["sw-a"], start)
    assert open_findings(site) == []


def test_an_adopted_value_is_left_alone_for_as_long_as_it_lasts(site):
    switch, row = site.lab.devices["sw-a"], site.devices["sw-a"]
    switch.configure(*QUEUE, "bandwidth remaining percent 45")
    read_on_schedule()
    assert open_findings(site)
    asked = {"device": row.pk, "setting": "ets_percent"}
    assert site.approver.post("/api/v1/drift/adopt/", asked).status_code == 403
    assert site.operator.post("/api/v1/drift/adopt/", asked | {"setting": "mtu"}).status_code == 400
    rows = site.operator.post("/api/v1/drift/adopt/", asked).json()["results"]
    assert [(each["port"], each["adopted"]) for each in rows] == [
        ("Ethernet1/1", True),
        ("Ethernet1/2", True),
    ]
    assert (site.plan()["status"], open_findings(site), site.writes()) == ("no_change", [], [])

    switch.configure(*QUEUE, "bandwidth remaining percent 40")
    assert site.plan()["status"] == "planned"
    assert Finding.objects.filter(resolved_at=None).exists()


def test_an_earlier_change_is_reverted_exactly_and_keeps_what_came_after(site):
    start = site.configurations()["sw-a"]
    earlier = site.run(intent=site.intent(**share(60)))
    site.lab.devices["sw-b"].configure("vlan 900")
    back = site.do(earlier, "revert")
    assert (back["status"], back["reverts"], site.share_of()) == ("planned", earlier["id"], 60)
    assert site.post(back, "apply").status_code == 409
    assert site.do(site.do(back, "approve"), "apply")["status"] == "applied"
    assert (site.configurations()["sw-a"], site.share_of(), site.plan()["status"]) == (start, 50, "no_change")
    assert "vlan 1,102,900" in site.lab.devices["sw-b"].running()


def test_a_change_whose_settings_have_moved_on_is_reverted_by_planning_afresh(site):
    earlier = site.run(intent=site.intent(**share(60)))
    site.run(intent=site.intent(**share(70)))
    back = site.do(site.do(site.do(earlier, "revert"), "approve"), "apply")
    assert (back["status"], site.share_of(), site.plan()["status"]) == ("applied", 50, "no_change")
    assert any("planned afresh" in note for note in back["preview"]["notes"])


def test_reverting_a_fix_needs_the_returning_fault_acknowledged(site):
    site.lab.devices["sw-a"].configure("interface Ethernet1/2", "no priority-flow-control mode on")
    back = site.do(site.run(), "revert")
    assert [each["code"] for each in back["preview"]["acknowledgements"]] == ["restores_fault"]


def test_a_design_that_needs_no_command_is_adopted_without_a_run(site):
    change = site.plan(intent=site.intent(name="Storage Spaces Direct", mtu=9000) | {"networks": []})
    assert (change["status"], site.fabric.networks.count()) == ("no_change", 2)
    assert site.do(change, "apply")["status"] == "no_change"
    assert (site.fabric.networks.count(), site.writes()) == (0, [])


def test_a_manual_step_waits_until_a_read_shows_it_done(lab, site_of):
    site = site_of(scenarios.dual_sided(lab, "nxos", "linux", lossless=True))
    host, side = site.built.hosts[0], site.built.sides[0]
    working = scenarios.StoragePort(vlan=side.vlan, lossless=site.built.lossless, address=side.addresses[0])
    with host.arranging():
        for kernel in (host.kernel, host.setup.initial):
            del kernel.links[f"{host.data_ports[0]}.101"]
    host.set_up_storage(host.data_ports[0], replace(working, tagged=False))
    change = site.run(scope={"devices": [site.devices["h1"].pk]})
    assert change["status"] == "waiting" and "VLAN 101" in change["message"]
    assert site.post(site.approved(intent=site.intent(**share(60))), "apply").status_code == 409
    change = site.do(change, "resume")
    assert change["status"] == "waiting" and "does not show the step as done" in change["message"]
    host.set_up_storage(host.data_ports[0], working)
    change = site.do(change, "resume")
    assert change["status"] == "applied", change["message"]


def test_a_reboot_waits_for_the_operator_and_for_the_device_to_need_none(site, monkeypatch):
    driver, host = DRIVERS["linux"], site.lab.devices["h1"]
    plan, read = driver.plan, driver.read
    pending = {"h1"}

    def needing_a_reboot(state, wanted):
        reboot = Step(
            title="Reboot",
            kind="reboot",
            impact=Impact.REBOOT,
            ports=tuple(wanted),
            instructions="Reboot it.",
        )
        return plan(state, wanted).replace(steps=(reboot,) if state.reboot_pending else ())

    monkeypatch.setattr(
        driver, "read", lambda channel: (s := read(channel)).replace(reboot_pending=s.hostname in pending)
    )
    monkeypatch.setattr(driver, "plan", needing_a_reboot)
    change = site.do(site.approved(), "apply", acknowledge=["outage"])
    assert (change["status"], site.do(change, "resume")["status"]) == ("waiting", "waiting")
    host.reboot()
    pending.clear()
    assert site.do(change, "resume")["status"] == "applied"


def test_the_real_s2d_switch_goes_to_60_percent_and_back_with_every_other_line_intact(lab, site_of, captures):
    config = (captures / "nxos/show_running-config_n3132_6.0_s2d.txt").read_text()
    switch = lab.add("nxos", "TOR1", config=config)
    site = site_of(scenarios.Fabric(hosts=(), sides=(), tagged=True, mtu=2000, lossless=None))
    site.devices |= support.enrol(site.fabric, [switch])
    network = {"fabric": site.fabric, "name": "Storage1", "profile": site.profile, "subnets": [{"vlan": 8}]}
    designs.save_network(
        PORTAL, Network(), network | {"ports": [site.port("TOR1", f"Ethernet1/3/{n}") for n in (1, 2)]}
    )
    start = switch.running()
    assert site.plan()["status"] == "no_change"

    def run(change):
        risks = [each["code"] for each in change["preview"]["acknowledgements"]]
        return site.do(site.do(change, "approve"), "apply", acknowledge=risks)

    change = run(site.plan(intent=site.intent(**share(60))))
    assert change["status"] == "applied", change["message"]
    policy = "policy-map type queuing QOS_QUEUEING > class type queuing {} > bandwidth percent {}"
    assert set(start) - set(switch.running()) == {
        policy.format("RDMA", 50),
        policy.format("class-default", 50),
    }
    assert set(switch.running()) - set(start) == {
        policy.format("RDMA", 60),
        policy.format("class-default", 40),
    }
    assert site.plan()["status"] == "no_change"
    assert run(site.do(change, "revert"))["status"] == "applied"
    assert switch.running() == switch.saved() == start


def test_a_switch_without_a_login_is_fed_by_upload_and_changed_by_script(site):
    switch, path = site.lab.devices["sw-a"], f"/api/v1/devices/{site.devices['sw-a'].pk}/"

    def upload():
        console = switch.open_session(Account(switch.username))
        console.run("terminal length 0")
        text = console.run("show running-config")
        assert site.operator.post(f"{path}configuration/", {"configuration": text}).status_code == 200

    assert site.operator.patch(path, {"address": ""}).status_code == 200
    upload()
    change = site.run(intent=site.intent(**share(60)))
    assert change["status"] == "waiting", change["message"]
    script = site.operator.get(f"/api/v1/changes/{change['id']}/script/?device={site.devices['sw-a'].pk}")
    lines = [line.strip() for line in script.content.decode().splitlines()]
    assert (lines[0], lines[-1], switch.writes) == (
        "configure terminal",
        "copy running-config startup-config",
        [],
    )
    switch.configure(*lines[1 : lines.index("end")])
    upload()
    change = site.do(change, "resume")
    assert change["status"] == "waiting" and "Save" in change["message"], change["message"]
    change = site.do(change, "resume")
    assert change["status"] == "applied_unverified", change["message"]
    assert site.plan()["status"] == "no_change"
