import json

import pytest

from core.models import AuditRecord
from inventory.models import Fabric
from lossless.snapshot_file import load_snapshot
from tests.support import api_for, person

UNTIL = {"reason": "Waiting for a window.", "until": "2027-03-02T00:00:00Z"}


@pytest.fixture
def api(rig):
    return api_for(person("olive", "operator", rig.fabric))


def get(api, path):
    reply = api.get(f"/api/v1/{path}")
    assert reply.status_code == 200, reply.content
    return reply.json()


def test_findings_are_filtered(api, rig, finding):
    switch, host = finding.device_id, rig.device("h1").pk
    matching = ["state=open", "severity=critical", "code=pfc", f"device={switch}", f"fabric={rig.fabric.pk}"]
    others = ["state=resolved", "severity=info", "code=mtu", f"device={host}", f"fabric={rig.fabric.pk + 1}"]
    assert [get(api, f"findings/?{query}")["count"] for query in matching + others] == [1] * 5 + [0] * 5
    assert [api.get(f"/api/v1/findings/?{query}").status_code for query in ("state=x", "device=x")] == [
        400
    ] * 2


def test_an_acknowledgement_keeps_its_note_until_it_is_withdrawn(api, finding):
    def note_after(verb, body=None):
        return api.post(f"/api/v1/findings/{finding.pk}/{verb}/", body).json()["acknowledged_note"]

    assert note_after("acknowledge", {"note": "INC-42"}) == note_after("acknowledge") == "INC-42"
    assert AuditRecord.objects.get(action="finding.acknowledged").after == {"note": "INC-42"}
    assert note_after("reopen") == ""


def test_triage_is_audited(api, finding):
    def act(verb, body=None):
        reply = api.post(f"/api/v1/findings/{finding.pk}/{verb}/", body).json()
        return reply["state"], reply["acknowledged_by"], reply["accepted_reason"]

    assert act("acknowledge") == ("open", "olive", "")
    assert act("accept", UNTIL) == ("accepted", "olive", UNTIL["reason"])
    assert act("reopen") == ("open", "", "")
    period = api.post("/api/v1/maintenance/", UNTIL | {"device": finding.device_id}).json()
    assert get(api, f"findings/{finding.pk}/")["state"] == "maintenance"
    assert api.delete(f"/api/v1/maintenance/{period['id']}/").status_code == 204
    assert get(api, f"findings/{finding.pk}/")["state"] == "open"
    records = AuditRecord.objects.filter(actor="olive", device_id=finding.device_id).order_by("id")
    assert [record.action for record in records] == [
        "finding.acknowledged",
        "finding.accepted",
        "finding.reopened",
        "device.maintenance_started",
        "device.maintenance_ended",
    ]


def test_an_acceptance_needs_a_reason_a_near_expiry_and_an_unresolved_finding(api, rig, finding):
    url = f"/api/v1/findings/{finding.pk}/accept/"
    reasons = ["", " ", "a\x00b", "x" * 501, None]
    times = ["2020-01-01T00:00Z", "2029-01-01T00:00Z", "9999-12-31T23:59:59-12:00", "soon", 5]
    for field, value in [*(("reason", each) for each in reasons), *(("until", each) for each in times)]:
        reply = api.post(url, UNTIL | {field: value})
        assert (reply.status_code, list(reply.json()["fields"])) == (400, [field])
    rig.design.set("sw-a e1", pfc_priorities=(3,))
    rig.read()
    assert api.post(url, UNTIL).status_code == 409


def test_only_operators_and_admins_of_the_fabric_may_act(rig, finding):
    elsewhere = Fabric.objects.create(name="Elsewhere")
    people = {role: person(role, role, rig.fabric) for role in ("viewer", "approver", "operator", "admin")}
    people["stranger"] = person("stranger", "admin", elsewhere)
    statuses = {}
    for name, actor in people.items():
        api = api_for(actor)
        verbs = ("acknowledge", "accept", "reopen")
        replies = [api.post(f"/api/v1/findings/{finding.pk}/{verb}/", UNTIL) for verb in verbs]
        replies.append(api.post("/api/v1/maintenance/", UNTIL | {"device": finding.device_id}))
        statuses[name] = [reply.status_code for reply in replies]
    allowed = [200, 200, 200, 201]
    assert statuses == {
        "viewer": [403] * 4,
        "approver": [403] * 4,
        "operator": allowed,
        "admin": allowed,
        "stranger": [404, 404, 404, 400],
    }


def test_a_viewer_reads_everything_and_another_fabric_s_admin_nothing(api, client, rig, finding):
    rig.poll(), rig.poll()
    api.post("/api/v1/maintenance/", UNTIL | {"device": finding.device_id})
    viewer = api_for(person("vic", "viewer", rig.fabric))
    stranger = api_for(person("sam", "admin", Fabric.objects.create(name="Elsewhere")))
    for path, count in {"findings/": 1, "checks/": 4, "rates/": 8, "maintenance/": 1}.items():
        assert (get(viewer, path)["count"], get(stranger, path)["count"]) == (count, 0)
    ends = f"source={rig.device('h1').pk}&destination={rig.device('h2').pk}"
    for path in (
        f"findings/{finding.pk}/",
        f"findings/{finding.pk}/events/",
        f"checks/{finding.device_id}/",
        f"fabrics/{rig.fabric.pk}/health/",
        f"fabrics/{rig.fabric.pk}/snapshot/",
        f"ports/{finding.port_id}/rates/",
        f"ports/{finding.port_id}/series/",
        f"networks/{rig.fabric.networks.first().pk}/path/?{ends}",
    ):
        statuses = [each.get(f"/api/v1/{path}").status_code for each in (viewer, stranger, client)]
        assert statuses == [200, 404, 401], path


def test_a_series_is_the_same_as_json_and_as_csv(api, rig):
    rig.poll(), rig.poll({"h1 p1": {"rx_bytes": 600}})
    path = f"ports/{rig.port('h1 p1').pk}/series/?counters=rx_bytes,cnp_sent"
    assert get(api, path)["counters"] == {
        "rx_bytes": {"rates": [None, 20], "peaks": [None, 20], "totals": [None, 600]}
    }
    assert api.get(f"/api/v1/{path}&type=csv").text.splitlines() == [
        "time,seconds,note,rx_bytes per_second,rx_bytes peak,rx_bytes total",
        "2027-03-01T00:00:30.000+00:00,0.0,baseline,,,",
        "2027-03-01T00:01:00.000+00:00,30.0,,20.0,20.0,600",
    ]


def test_a_bad_series_request_names_its_field(api, rig):
    for query in (
        "since=2028-01-01T00:00Z",
        "since=2020-01-01T00:00Z&period=0",
        "since=yesterday",
        "until=0001-01-01T00:00Z",
        "until=9999-12-31T23:59Z",
        "period=7",
        "counters=rx_bytes.9",
        "type=xml",
    ):
        reply = api.get(f"/api/v1/ports/{rig.port('h1 p1').pk}/series/?{query}")
        assert (reply.status_code, list(reply.json()["fields"])) == (400, [query.split("=")[0]])


def test_ports_are_ranked_by_a_rate_and_old_rates_say_so(api, rig):
    rig.poll(), rig.poll({"h1 p1": {"tx_drops.3": 30}, "sw-b e2": {"tx_drops.3": 90}})
    rig.poll({"sw-b e2": {"tx_drops.3": 500}}, seconds=100, only=["sw-b"])
    rows = get(api, "rates/?highest=drops&limit=2")["results"]
    shown = [(row["device_name"], row["drops"], row["cnp"], row["stale"]) for row in rows]
    assert shown == [("sw-b", 5, None, False), ("h1", 1, None, True)]


def test_a_finding_lists_the_changes_and_reboots_of_the_hour_before_it(api, rig):
    rig.design.set("h2 p2", headroom_bytes=1)
    rig.read()
    rig.poll(seconds=4000, uptime=10**6, only=["h1"]), rig.poll(uptime=10, only=["h1"])
    rig.design.set("sw-a e1", pfc_priorities=())
    rig.read(change_id=12)
    listed = get(api, f"findings/{rig.fabric.findings.get(code='pfc').pk}/events/")
    assert [event["summary"] for event in listed] == ["sw-a was changed by change 12", "h1 rebooted"]


def test_a_path_names_the_hop_that_differs(api, rig, finding):
    path = f"networks/{rig.fabric.networks.get(name='A').pk}/path/?source={rig.device('h1').pk}&destination="
    hops = get(api, f"{path}{rig.device('h2').pk}")
    assert [(hop["device_name"], hop["port_name"], hop["differences"]) for hop in hops] == [
        ("h1", "p1", []),
        ("sw-a", "e1", ["pfc_priorities"]),
        ("sw-a", "e2", []),
        ("h2", "p1", []),
    ]
    for wrong in (rig.device("h1").pk, finding.device_id, "x", ""):
        assert list(api.get(f"/api/v1/{path}{wrong}").json()["fields"]) == ["destination"]


def test_the_snapshot_holds_counters_and_no_login(live):
    live.lab.set_load(0.2)
    live.poll(), live.poll()
    text = api_for(person("vic", "viewer")).get(f"/api/v1/fabrics/{live.fabric.pk}/snapshot/").text
    assert load_snapshot(text).activity["sw-a"].ports["Ethernet1/1"]["tx_bytes"] == 18_750_000_000
    assert [each.name for each in live.lab.devices.values() if each.password in text] == []
    assert ["native" in state for state in json.loads(text)["states"].values()] == [False] * 3
