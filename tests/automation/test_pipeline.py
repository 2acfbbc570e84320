"""A design under version control, planned and applied from CI against the lab."""

import subprocess
import sys
from itertools import count

import pytest
from django import db
from django.utils import timezone

from core import jobs
from core.models import Job, Lease
from drivers.registry import DRIVERS
from inventory.models import Fabric, Revision
from lossless.steps import Edit, Step
from provisioning.files import exporting
from provisioning.models import Change
from tests import estate as estates
from tests.provisioning.rehearsal import notice_dead_worker
from tests.support import person, run_jobs


@pytest.fixture
def ci(site, pipeline_of):
    pipeline = pipeline_of(site.people["operator"], fabric_ids=[site.fabric.pk])
    pipeline.export()
    return pipeline


def to_sixty(pipeline):
    pipeline.edit("priority: 3, percent: 50", "priority: 3, percent: 60")
    pipeline.edit("priority: 0, percent: 50", "priority: 0, percent: 40")


def without_second_approver():
    Fabric.objects.update(second_approver=False)


def test_a_pull_request_plans_and_its_merge_applies_once_approved(site, ci, server):
    assert ci.ask("plan")[0] == 0
    to_sixty(ci)
    ci.edit("- name: sw-a\n", "- name: sw-a\n  rack: R7\n")
    before = exporting.describe(site.fabric), Revision.objects.count()

    code, plan = ci.ask("plan")
    assert (code, plan["result"], plan["change"]["status"]) == (3, "changes", "planned")
    assert [(each["kind"], each["before"], each["after"]) for each in plan["differences"]] == [
        ("device", {}, {"rack": "R7"}),
        (
            "intent",
            {"Storage class": "priority 3, 50%", "Default class": "priority 0, 50%"},
            {"Storage class": "priority 3, 60%", "Default class": "priority 0, 40%"},
        ),
    ]
    assert ((exporting.describe(site.fabric), Revision.objects.count()), site.writes()) == (before, [])

    waiting = ci.run("apply", str(ci.file), "--key", "merge-1")
    assert (waiting.exit_code, site.writes(), site.share_of()) == (6, [], 50)
    assert "    rack: (none) -> R7\n" in waiting.stdout and "bandwidth remaining percent 60" in waiting.stdout
    assert waiting.stdout.endswith(
        "Waiting. Another person must approve the change. Then apply the file again.\n"
    )
    assert site.operator.post(f"/api/v1/changes/{plan['change']['id']}/approve/").status_code == 403

    site.do(plan["change"], "approve")
    lost = {"/api/v1/fabric-files/apply/", f"/api/v1/changes/{plan['change']['id']}/apply/"}
    server.loses_reply = lambda path: path in lost and not lost.remove(path)
    code, done = ci.ask("apply", "--key", "merge-1")
    assert (code, done["result"], done["change"]["id"]) == (3, "applied", plan["change"]["id"])
    assert (lost, site.share_of()) == (set(), 60)
    assert Job.objects.filter(kind="run_change", subject_id=plan["change"]["id"]).count() == 1

    written = site.writes()
    assert ci.ask("apply", "--key", "merge-1")[1]["change"]["id"] == plan["change"]["id"]
    code, again = ci.ask("apply")
    assert (code, again["result"], again["differences"], site.writes()) == (0, "no_change", [], written)


def test_drift_is_planned_with_the_codes_of_the_findings_that_it_clears(site, ci):
    site.lab.devices["sw-a"].configure("interface Ethernet1/1", "no priority-flow-control mode on")
    code, plan = ci.ask("plan")
    assert (code, plan["differences"]) == (3, [])
    assert {(each["code"], each["device"]) for each in plan["change"]["preview"]["clears"]} == {
        ("pfc", "sw-a")
    }
    assert ci.ask("plan", "--device", "sw-b")[0] == 0


def test_a_killed_worker_leaves_the_change_interrupted_and_holding_off_other_pipelines(
    site, ci, server, pipeline_of
):
    other = pipeline_of(person("other", "operator", site.fabric))
    other.export()
    for pipeline in (ci, other):
        pipeline.edit("second_approver: true", "second_approver: false")
    without_second_approver()
    to_sixty(ci)

    def die():
        Lease.objects.update(expires_at=timezone.now())
        db.connections.close_all()

    def worker():
        if job := Job.objects.filter(kind="run_change", status="queued").first():
            jobs.run(job.pk)
            notice_dead_worker()
        run_jobs()

    site.lab.devices["sw-a"].faults.call(die, matching="bandwidth")
    server.between = worker
    code, result = ci.ask("apply")
    change = result["change"]
    assert (code, result["result"], change["status"]) == (5, "partly_applied", "interrupted")
    conditions = {each["name"]: each["condition"] for each in change["devices"]}
    assert conditions["sw-a"].startswith("Partly changed") and all(conditions.values())

    written = site.writes()
    code, rerun = ci.ask("apply")
    assert (code, rerun["change"]["id"]) == (5, change["id"])
    code, refused = other.ask("apply")
    assert (code, refused["result"], site.writes()) == (4, "refused", written)
    assert f"Change {change['id']} holds this fabric" in refused["message"]


def test_waiting_ends_with_the_time_allowed_or_follows_an_approval_to_its_rollback(site, ci, server):
    to_sixty(ci)
    start = site.configurations()
    code, late = ci.ask("apply", "--wait", "--timeout", "0")
    assert (code, late["result"], late["change"]["status"]) == (6, "waiting", "planning")

    looks = count(1)

    def approve_after_a_while():
        if next(looks) == 3:
            site.post(late["change"], "approve")
        run_jobs()

    server.between = approve_after_a_while
    site.lab.devices["sw-b"].faults.reject()
    code, done = ci.ask("apply", "--wait")
    assert (code, done["result"], done["change"]["id"]) == (7, "rolled_back", late["change"]["id"])
    assert (site.configurations(), site.share_of()) == (start, 50)


def test_a_step_with_no_read_back_runs_only_when_acknowledged_and_ends_unverified(site, ci, monkeypatch):
    plan = DRIVERS["nxos"].plan
    edit = Edit(enter=("interface Ethernet1/9",), do=("description unseen",), undo=("no description",))
    step = Step(
        title="Label", opening=("configure terminal",), edits=(edit,), closing=("end",), can_read_back=False
    )
    monkeypatch.setattr(DRIVERS["nxos"], "plan", lambda *given: plan(*given).replace(steps=(step,)))
    without_second_approver()
    ci.export()
    code, refused = ci.ask("apply", "--device", "sw-a", "--acknowledge", "outage")
    assert (code, list(refused["errors"]), site.writes()) == (4, ["acknowledge"], [])
    code, done = ci.ask(
        "apply", "--device", "sw-a", "--acknowledge", "outage", "--acknowledge", "no_read_back"
    )
    assert (code, done["result"], done["change"]["id"]) == (8, "unverified", refused["change"]["id"])
    assert (Change.objects.get(pk=done["change"]["id"]).acknowledged, site.written_to()) == (
        ["no_read_back"],
        ["sw-a"],
    )


def test_a_token_skips_neither_approval_nor_the_two_path_check(site, ci, pipeline_of):
    to_sixty(ci)
    ci.edit("second_approver: true", "second_approver: false")
    code, refused = ci.ask("apply")
    assert (code, refused["message"]) == (4, "This needs the admin role on this fabric.")

    admin = pipeline_of(person("root", "admin", site.fabric))
    admin.file = ci.file
    assert (admin.ask("apply")[0], Fabric.objects.get().second_approver) == (6, False)

    ci.edit("mtu: 9000", "mtu: 4200")
    switch, port = site.built.sides[1].members[0]
    site.lab.unplug(site.lab.devices[switch], port)
    code, refused = ci.ask("apply")
    assert (code, refused["change"]["status"], site.writes()) == (4, "refused", [])
    assert "would lose the last working path" in refused["message"]


def test_a_token_reaches_no_other_fabric_and_no_secret(pipeline_of):
    own, others = estates.build(), estates.build("Other")
    admin, ci = (
        pipeline_of(person("root", "admin")),
        pipeline_of(person("ci", "admin"), fabric_ids=[own.fabric.pk]),
    )
    assert not any(secret in ci.export() for secret in estates.SECRETS.values())
    assert (
        ci.run("export", "Other").stderr == "Error: Name one of the fabrics that this token can see: Main.\n"
    )
    ci.file.write_text(admin.export("Other"))
    ci.edit("- name: sw-a\n", "- name: sw-a\n  rack: R7\n")
    for verb in ("plan", "apply"):
        code, refused = ci.ask(verb)
        assert (code, refused["message"]) == (
            4,
            "This needs the operator or admin role on every fabric, and a token that allows it.",
        )
    assert (others.fabric.devices.get(name="sw-a").rack, Change.objects.count()) == ("", 0)


def test_a_bad_file_token_or_address_has_its_own_message_and_code(pipeline_of, server):
    ci = pipeline_of(person("root", "admin"))
    ci.file.write_text("fabric:\n  name: New\ndevices:\n- name: a\n  platfrom: nxos\n")
    done = ci.run("plan", str(ci.file))
    assert (done.exit_code, done.stderr) == (
        2,
        f"{ci.file}: Line 5, devices[0].platfrom: There is no such field.\n",
    )
    ci.file.write_text("fabric: {name: New}", encoding="utf-16")
    assert ci.ask("plan")[1]["errors"] == {
        "file": ["Line 1: This is not UTF-8 text. Save the file as UTF-8."]
    }
    done = ci.run("plan", str(ci.file), "--token", "wrong")
    assert (done.exit_code, done.stderr) == (1, "Error: Invalid token.\n")
    done = ci.run("export", "--url", f"{server.url}/elsewhere")
    assert (done.exit_code, "did not answer as a portal does (HTTP 404)" in done.stderr) == (1, True)


def test_the_commands_load_neither_django_nor_the_domain():
    code = (
        "import sys, portal.cli, portal.commands.plan, portal.commands.apply, portal.commands.export;"
        "print([name for name in ('django.db', 'django.conf', 'pydantic', 'celery') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
