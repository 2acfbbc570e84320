import csv
import io
import json
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.urls import reverse

from core import audit, audit_verify
from core.access import PORTAL, Actor
from core.models import AuditHead, AuditRecord, User
from tests.support import api_for, browser_for, person


@pytest.fixture
def append(db, settings, tmp_path, django_capture_on_commit_callbacks):
    settings.AUDIT_HEAD_FILE = tmp_path / "audit-head"

    def append(count):
        with django_capture_on_commit_callbacks(execute=True):
            for number in range(count):
                audit.record(PORTAL, "thing.done", after={"n": number, "share": 0.1, "text": "é\0"})

    return append


def tamper(*statements):
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement.replace("LOG", AuditRecord._meta.db_table))


def forged(number, source):
    columns = ", ".join(f'"{field.column}"' for field in AuditRecord._meta.fields[1:])
    return f"INSERT INTO LOG (id, {columns}) SELECT {number}, {columns} FROM LOG WHERE id = {source}"


MAKE_ROOM_AT_3 = ("UPDATE LOG SET id = id + 100 WHERE id >= 3", "UPDATE LOG SET id = id - 99 WHERE id > 100")


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ((), "All 5 records are intact."),
        (("UPDATE LOG SET actor = 'else' WHERE id = 3",), "Record 3 was altered."),
        (("""UPDATE LOG SET "after" = '{}' WHERE id = 5""",), "Record 5 was altered."),
        (("UPDATE LOG SET fabric_id = 9 WHERE id IN (2, 4)",), "Record 2 was altered."),
        (("UPDATE LOG SET mac = 'x' WHERE id = 1",), "Record 1 was altered."),
        (("DELETE FROM LOG WHERE id = 1",), "Record 1 was removed."),
        (("DELETE FROM LOG WHERE id = 3",), "Record 3 was removed."),
        (("DELETE FROM LOG WHERE id = 4", "UPDATE LOG SET id = 4 WHERE id = 5"), "Record 4 was removed."),
        ((*MAKE_ROOM_AT_3, forged(3, 1)), "Record 3 was inserted."),
        ((forged(6, 2),), "Record 6 was inserted."),
        (("DELETE FROM LOG WHERE id > 3",), "Record 4 was removed: the log ends early, and had reached 5."),
    ],
)
def test_verification_names_the_first_record_tampered_with(append, statements, message):
    append(5)
    tamper(*statements)
    assert audit_verify.verify() == audit_verify.Verdict(not statements, message)


@pytest.mark.parametrize("added", [0, 1, 4])
def test_a_cut_off_tail_shows_even_if_the_head_is_wound_back_and_the_log_goes_on(append, added):
    append(5)
    tamper("DELETE FROM LOG WHERE id > 3")
    AuditHead.objects.update(last_id=3, mac=AuditRecord.objects.get(id=3).mac)
    append(added)
    verdict = audit_verify.verify()
    assert not verdict.intact
    assert "was removed" in verdict.message


def test_a_damaged_head_file_is_named(append, settings):
    append(1)
    settings.AUDIT_HEAD_FILE.write_text("")
    assert audit_verify.verify() == audit_verify.Verdict(
        False, "The audit-head file is damaged, so a cut-off tail cannot be ruled out."
    )


def test_the_product_cannot_alter_a_record(append):
    append(1)
    record = AuditRecord.objects.get()
    for attempt in (record.save, record.delete, AuditRecord.objects.all().delete):
        with pytest.raises(TypeError):
            attempt()


def test_the_page_and_the_api_verify_for_those_who_see_every_fabric(append):
    append(2)
    auditor, local = person("auditor", "viewer"), person("local")
    local.user.grants.create(role="admin", fabric_id=1)
    tamper("UPDATE LOG SET actor = 'else' WHERE id = 2")
    assert "Record 2 was altered." in browser_for(auditor).post(reverse("audit_verify"), follow=True).text
    assert api_for(auditor).post("/api/v1/audit/verify/").json()["intact"] is False
    assert browser_for(local).post(reverse("audit_verify")).status_code == 403
    assert api_for(local).post("/api/v1/audit/verify/").status_code == 403


def test_exports_follow_the_filters_and_hold_no_formula(db):
    browser = browser_for(person("auditor", "viewer"))
    audit.record(Actor(User(username="@name")), "thing.done", after={"é": 1}, detail='=SUM(1)\n"two"')

    def exported(kind):
        return browser.get(reverse("audit_export", args=[kind]), {"action": "thing."}).getvalue()

    [row] = csv.DictReader(io.StringIO(exported("csv").decode("utf-8-sig")))
    assert (row["actor"], row["detail"], row["after"]) == ("'@name", '\'=SUM(1)\n"two"', '{"é": 1}')
    [row] = json.loads(exported("json"))
    assert (row["actor"], row["after"]) == ("@name", {"é": 1})


def test_times_are_shown_and_filtered_in_the_viewers_zone(db, monkeypatch):
    browser = browser_for(person("auditor", "viewer"))
    with monkeypatch.context() as patched:
        patched.setattr(audit.timezone, "now", lambda: datetime(2020, 1, 1, 20, tzinfo=UTC))
        audit.record(PORTAL, "thing.done")
    day = {"since": "2020-01-02T00:00", "until": "2020-01-03T00:00"}
    browser.cookies["zone"] = "Asia/Tokyo"
    assert "2020-01-02 05:00:00 JST" in browser.get(reverse("audit"), day).text
    browser.cookies["zone"] = "Nowhere/Known"
    assert "Nothing matches" in browser.get(reverse("audit"), day).text


def test_many_records_at_once_continue_the_chain(append, monkeypatch, django_capture_on_commit_callbacks):
    monkeypatch.setattr(audit, "_AT_ONCE", 2)
    append(1)
    with django_capture_on_commit_callbacks(execute=True):
        audit.record_many(PORTAL, (audit.Event("thing.done", after={"n": number}) for number in range(5)))
    assert audit.noted_head()[0] == 6
    append(1)
    assert audit_verify.verify().message == "All 7 records are intact."
