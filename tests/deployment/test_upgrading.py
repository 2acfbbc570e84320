"""What the first version stored opens whole, and a start that could do harm is refused."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from core import key_file
from core.key_file import KeySet
from tests.deployment import first_version, hosts
from tests.deployment.hosts import query

# Django's own bookkeeping, and tokens, which moved to another table and are tried below.
NOT_COMPARED = {
    "django_migrations",
    "django_content_type",
    "auth_permission",
    "sqlite_sequence",
    "knox_authtoken",
}


def contents(database):
    with closing(sqlite3.connect(database)) as connection:
        connection.row_factory = sqlite3.Row
        tables = {
            row["name"] for row in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }
        return {
            table: [dict(row) for row in connection.execute(f"SELECT * FROM {table} ORDER BY 1")]
            for table in tables - NOT_COMPARED
        }


def lost(old, new):
    """The columns in which a row is no longer as it was."""
    return {
        f"{table}.{column}"
        for table, rows in old.items()
        for before, after in zip(rows, new.get(table, [])[: len(rows)], strict=True)
        for column, value in before.items()
        if after.get(column, value) != value
    }


@pytest.fixture
def old(host):
    each = host("old")
    first_version.unpack(each.folder)
    return each


@pytest.mark.usefixtures("network")
def test_two_starts_at_once_upgrade_the_first_versions_data_whole_after_copying_it(old):
    database = old.folder / "dropless.sqlite3"
    before = contents(database)
    assert [each.wait(120) for each in (old.start("prepare"), old.start("prepare"))] == [0, 0]
    assert old.log.read_text().count("Upgrading the database.") == 1
    assert contents(old.folder / "before-upgrade.sqlite3") == before
    assert lost(before, contents(database)) == set()

    old.start("web", "--processes", "1")
    hosts.until(lambda: hosts.listens(8000))
    portal = first_version.portal()
    assert [each["status"] for each in portal.api("GET", "changes/")["results"]] == ["scheduled", "applied"]
    assert portal.api("POST", "audit/verify/")["message"] == "All 65 records are intact."
    with hosts.browser() as session:
        assert "Sign out" in hosts.sign_in(session, portal.url, "admin", portal.passwords["admin"]).text
        pages = [
            "fabrics/1",
            "devices/1",
            "devices/3",
            "devices/ports/1",
            "changes/1",
            "changes/2",
            "history/40",
        ]
        assert [page for page in pages if session.get(f"{portal.url}/{page}/").status_code != 200] == []


def test_a_database_from_a_later_version_is_left_alone(old):
    database = old.folder / "dropless.sqlite3"
    query(database, "INSERT INTO django_migrations VALUES (99, 'core', '9999_later', '2099-01-01')")
    before = contents(database)
    assert old.refusal("prepare").endswith("it has the migration core.9999_later. Upgrade the program.")
    assert contents(database) == before


def test_wrong_missing_or_damaged_keys_alter_nothing(old):
    database, right = old.folder / "dropless.sqlite3", json.loads(old.keys.read_text())
    before = contents(database)
    old.keys.write_text(json.dumps(right | {"encryption": KeySet.new().encryption}))
    assert old.refusal("prepare") == f"{old.keys} does not hold the key to a stored secret."
    old.keys.write_text("{")
    assert old.refusal("serve") == f"{old.keys} is damaged. Restore it from a copy."
    assert old.keys.read_text() == "{"
    old.keys.unlink()
    assert old.refusal("serve").startswith(f"{old.keys} is missing")
    assert (old.keys.exists(), contents(database)) == (False, before)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "{}",
        '{"session": 1, "audit": "a", "encryption": []}',
        '{"session": "s", "audit": "a", "encryption": ["short"]}',
    ],
)
def test_a_keys_file_of_the_wrong_shape_is_called_damaged(tmp_path, text):
    (tmp_path / "keys.json").write_text(text)
    with pytest.raises(key_file.WrongKeys, match="is damaged"):
        key_file.read(tmp_path / "keys.json")


def test_a_keys_file_saved_on_windows_is_the_same_keys(tmp_path):
    made = KeySet.new()
    (tmp_path / "keys.json").write_text(key_file.text_of(made), "utf-8-sig", newline="\r\n")
    assert key_file.read(tmp_path / "keys.json") == (made,)


def test_root_may_not_write_to_the_folder_of_a_service(old):
    hosts.require_root()
    os.chown(old.folder, 10_001, 10_001)
    assert old.refusal("keys", "rotate").startswith(f"Run this as the owner of {old.folder}, user 10001.")
