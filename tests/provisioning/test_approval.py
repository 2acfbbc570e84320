"""Who may do what to a change, and what an approval is bound to."""

from core.models import AuditRecord
from inventory.models import Fabric
from provisioning.models import Change, Step
from tests import support
from tests.provisioning.site import share, sixty

VERBS = ("approve", "apply", "cancel", "resume", "undo", "revert", "plan-again")


def test_planning_reads_only_and_alters_no_intent(site):
    change = site.plan(**sixty(site), reason="More for storage", ticket="CHG-1")
    assert (change["status"], site.writes(), site.share_of()) == ("planned", [], 50)
    step = change["steps"][0]
    assert (step["device_name"], step["impact"]) == ("sw-a", "switch_wide")
    assert "    bandwidth remaining percent 60" in step["commands"]
    assert "    bandwidth remaining percent 50" in step["undo"]
    assert site.post(change, "apply").status_code == 409


def test_nobody_approves_their_own_change_unless_the_fabric_allows_it(site):
    admin = support.api_for(support.person("admin", "admin"))
    change = admin.post("/api/v1/changes/", {"fabric": site.fabric.pk, **sixty(site)}).json()
    support.run_jobs()
    approve = f"/api/v1/changes/{change['id']}/approve/"
    assert (admin.post(approve).status_code, site.operator.post(approve).status_code) == (403, 403)
    Fabric.objects.update(second_approver=False)
    assert admin.post(approve).json()["status"] == "approved"
    Fabric.objects.update(second_approver=True)
    assert site.post(change, "apply").status_code == 409


def test_viewers_change_nothing_and_other_fabrics_people_see_nothing(site):
    change = site.plan(**sixty(site))
    other = Fabric.objects.create(name="other")
    path, device = f"/api/v1/changes/{change['id']}/", site.devices["sw-a"].pk
    for actor, seen, code in (
        (support.person("viewer", "viewer", site.fabric), 200, 403),
        (support.person("stranger", "admin", other), 404, 404),
    ):
        api, browser = support.api_for(actor), support.browser_for(actor)
        assert {api.post(f"{path}{verb}/").status_code for verb in VERBS} == {code}
        pages = [f"/changes/{change['id']}/{verb}/" for verb in VERBS] + [
            f"/changes/new/{site.fabric.pk}/scope/"
        ]
        assert {browser.post(page).status_code for page in pages} == {code}
        readable = (
            api.get(path),
            api.get(f"{path}script/?device={device}"),
            browser.get(f"/devices/{device}/drift/"),
        )
        assert {reply.status_code for reply in readable} == {seen}
        assert api.post("/api/v1/changes/", {"fabric": site.fabric.pk}).status_code in (400, 403)
    assert api.get("/api/v1/changes/").json()["count"] == 0
    assert site.approver.post(f"{path}apply/").status_code == 403
    assert site.get(change)["status"] == "planned"


def test_a_read_only_fabric_plans_but_never_writes(site):
    change = site.approved(**sixty(site))
    Fabric.objects.update(changes_enabled=False)
    assert site.post(change, "apply").status_code == 409
    Fabric.objects.update(changes_enabled=True)
    assert site.post(change, "apply").status_code == 202
    Fabric.objects.update(changes_enabled=False)
    support.run_jobs()
    assert (site.get(change)["status"], site.writes()) == ("refused", [])


def test_a_value_that_the_plan_depends_on_makes_it_stale_and_an_unrelated_one_does_not(site):
    change = site.approved(**sixty(site))
    queue = ("policy-map type queuing STORAGE_OUT", "class type queuing c-out-8q-q3")
    site.lab.devices["sw-b"].configure(*queue, "bandwidth remaining percent 45")
    change = site.do(change, "apply")
    assert (change["status"], site.writes(), site.share_of()) == ("stale", [], 50)
    assert "sw-b" in change["message"]

    again = site.do(site.do(change, "plan-again"), "approve")
    site.lab.devices["sw-b"].configure("interface Ethernet1/9", "mtu 9000")
    assert (site.do(again, "apply")["status"], site.share_of()) == ("applied", 60)


def test_an_edit_to_the_intent_makes_a_plan_stale(site):
    planned, approved = site.plan(**sixty(site)), site.approved(**sixty(site))
    assert site.operator.patch(f"/api/v1/profiles/{site.profile.pk}/", {"mtu": 4200}).status_code == 200
    assert site.do(planned, "approve")["status"] == site.do(approved, "apply")["status"] == "stale"
    assert site.writes() == []


def test_only_the_approved_commands_run(site):
    change = site.plan(**sixty(site))
    assert site.post(change, "approve", digest="0" * 64).status_code == 409
    site.do(change, "approve", digest=change["digest"])
    step = Step.objects.filter(change=change["id"]).first()
    step.document["edits"][0]["do"] = ["shutdown"]
    step.save()
    assert (site.do(change, "apply")["status"], site.writes()) == ("refused", [])


def test_a_repeated_request_with_its_key_returns_the_same_change(site):
    def post(path, body, key):
        return site.operator.post(f"/api/v1/changes/{path}", body, headers={"Idempotency-Key": key})

    body, before = {"fabric": site.fabric.pk, **sixty(site)}, Change.objects.count()
    first, second = post("", body, "k1").json(), post("", body, "k1").json()
    assert (first["id"], Change.objects.count()) == (second["id"], before + 1)
    assert post("", {"fabric": site.fabric.pk}, "k1").status_code == 409
    support.run_jobs()
    site.do(first, "approve")
    assert [post(f"{first['id']}/apply/", {}, "k2").status_code for _ in range(2)] == [202, 202]
    assert site.post(first, "apply").status_code == 409


def test_two_changes_never_hold_one_fabric(site):
    first, second = site.approved(**sixty(site)), site.approved(intent=site.intent(**share(55)))
    assert site.post(first, "apply").status_code == 202
    refused = site.post(second, "apply")
    assert refused.status_code == 409 and f"Change {first['id']}" in refused.json()["detail"]
    assert site.operator.delete(f"/api/v1/devices/{site.devices['h1'].pk}/").status_code == 409
    support.run_jobs()
    assert site.do(second, "apply")["status"] == "stale"


def test_the_history_holds_the_request_the_approval_the_transcript_and_both_values(site):
    change = site.plan(**sixty(site), reason="More for storage", ticket="CHG-1")
    site.do(site.do(change, "approve", reason="Checked"), "apply")
    site.people["approver"].user.delete()
    assert site.operator.delete(f"/api/v1/devices/{site.devices['sw-a'].pk}/").status_code == 204
    records = list(AuditRecord.objects.filter(change_id=change["id"]).order_by("id"))
    first = {record.action: record for record in reversed(records)}
    assert (first["change.proposed"].actor, first["change.proposed"].after["ticket"]) == (
        "fabric-operator",
        "CHG-1",
    )
    approval = first["change.approved"]
    assert (approval.actor, approval.after["approved_digest"]) == ("fabric-approver", change["digest"])
    assert "> bandwidth remaining percent 60" in first["step.sent"].detail
    assert "3: 50%" in first["device.changed"].before["Ethernet1/1 ETS"].replace("0,3", "3")
    assert "3: 60%" in first["device.changed"].after["Ethernet1/1 ETS"]
    assert records[-1].action == "change.applied"
    assert not AuditRecord.objects.filter(action="device.changed_outside").exists()
    assert site.get(change)["steps"][0]["device_name"] == "sw-a"
    everything = str(list(AuditRecord.objects.values())) + str(site.get(change))
    switch = site.lab.devices["sw-a"]
    assert [secret for secret in (*switch.secrets, switch.password) if secret in everything] == []


BAD_PROPOSALS = [
    ({"scope": {"devices": []}}, "scope"),
    ({"scope": {"devices": [10**30]}}, "scope"),
    ({"scope": {"ports": [0]}}, "scope"),
    ({"scope": {"finding": 10**30}}, "scope"),
    ({"scope": {"device": [1]}}, "scope.device"),
    ({"scope": "all"}, "scope"),
    ({"scoep": {"devices": [1]}}, "scoep"),
    ({"intent": []}, "intent"),
    ({"intent": {"profiles": [{"name": "x"}]}}, "intent.profiles.0.transport"),
    ({"intent": {"networks": [{"name": "x", "profile": "none"}]}}, "intent.networks.0.profile"),
    ({"reason": "a\x00b"}, "reason"),
    ({"fabric": "one"}, "fabric"),
]


def test_bad_proposals_name_their_field_and_leave_nothing(site):
    before = Change.objects.count()
    ninety = share(60)
    ninety["classes"][1]["percent"] = 30
    for body, field in [*BAD_PROPOSALS, ({"intent": site.intent(**ninety)}, "intent.profiles.0.classes")]:
        reply = site.operator.post("/api/v1/changes/", {"fabric": site.fabric.pk} | body)
        assert (reply.status_code, field in reply.json()["fields"]) == (400, True), (body, reply.json())
    assert Change.objects.count() == before


def test_a_bad_window_starts_nothing(site):
    change = site.approved(**sixty(site))
    for window in ({"window_end": "2001-01-01T00:00:00Z"}, {"window_start": "tonight"}, {"start": "tonight"}):
        assert site.post(change, "apply", **window).status_code == 400
    assert site.get(change)["status"] == "approved"
