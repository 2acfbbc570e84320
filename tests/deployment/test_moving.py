"""An embedded installation is backed up while it runs, moves to PostgreSQL on two hosts, and changes its keys."""

import json
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from cryptography.fernet import Fernet

from core import key_file
from core.key_file import KeySet
from portal.backups import archive
from tests.deployment import first_version, hosts
from tests.deployment.hosts import query, until

SERVERS = {
    "DATABASE_URL": "postgres://dropless@127.0.0.1/dropless",
    "REDIS_URL": "redis://127.0.0.1/0",
    "DROPLESS_LEASE_SECONDS": "6",
}
pytestmark = pytest.mark.usefixtures("network")


@contextmanager
def busy(portal):
    """Keeps making fabrics, each with its audit record. A request that fails, fails the test."""
    done = threading.Event()

    def work():
        while not done.wait(0.1):
            portal.api("POST", "fabrics/", {"name": KeySet.new().fingerprint})

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        try:
            yield
        finally:
            done.set()
        working.result()


def tables_in(backup):
    with zipfile.ZipFile(backup) as file:
        labels = json.loads(file.read(archive.MANIFEST))["tables"]
        return {label: [json.loads(row) for row in file.open(archive.member(label))] for label in labels}


def on_server(statement):
    with psycopg.connect(SERVERS["DATABASE_URL"]) as connection:
        return connection.execute(statement).fetchall()


def test_a_running_installation_moves_to_postgresql_and_rotates_its_keys_across_hosts(stack, host, tmp_path):
    embedded, portal = host("embedded"), first_version.portal()
    first_version.unpack(embedded.folder)
    # As if devices up to this id had been added and removed. Their history stays, under those ids.
    query(
        embedded.folder / "dropless.sqlite3",
        "UPDATE sqlite_sequence SET seq = 70 WHERE name = 'inventory_device'",
    )
    serving = embedded.start("serve")
    serving.stdout.readline()
    with busy(portal):
        embedded.run("backup", tmp_path / "running.zip")
    serving.terminate()
    serving.wait()
    taken = tables_in(tmp_path / "running.zip")
    made = [row for row in taken["core.auditrecord"] if "fabric.created" in row]
    assert len(taken["inventory.fabric"]) == len(made) > 1
    assert (tmp_path / "running.zip").stat().st_mode & 0o777 == 0o600

    hosts.postgresql(stack)
    hosts.redis(stack, "--save", "")
    first, second = host("first", **SERVERS).take_keys_of(embedded), host("second", **SERVERS)
    assert "records are intact." in first.run("restore", tmp_path / "running.zip")
    assert on_server("SELECT status FROM provisioning_change ORDER BY id") == [("applied",), ("failed",)]
    assert on_server("SELECT kind FROM core_job WHERE status IN ('queued', 'running')") in (
        [],
        [("evaluate",)],
    )
    assert on_server("SELECT nextval(pg_get_serial_sequence('inventory_device', 'id'))") == [(71,)]
    assert first.refusal("restore", tmp_path / "running.zip").startswith("The database is in use.")
    first.run("backup", tmp_path / "moved.zip")
    moved = tables_in(tmp_path / "moved.zip")
    with zipfile.ZipFile(tmp_path / "moved.zip") as file:
        assert json.loads(file.read(archive.MANIFEST))["last_ids"]["inventory_device"] == 71
    # Calling off the scheduled change alters these.
    altered = {"core.auditrecord", "core.audithead", "core.job", "provisioning.change"}
    assert {label for label in taken if any(row not in moved[label] for row in taken[label])} <= altered
    assert all(row in moved["core.auditrecord"] for row in taken["core.auditrecord"])

    assert second.refusal("serve").startswith(f"{second.keys} is missing")
    assert not second.keys.exists()
    second.take_keys_of(first).start("web", "--processes", "1")
    until(lambda: hosts.listens(8000))
    session = stack.enter_context(hosts.browser())
    hosts.sign_in(session, portal.url, "admin", portal.passwords["admin"])
    with busy(portal):
        assert "The new keys are not in use yet. Copy" in first.refusal("keys", "rotate")
        second.take_keys_of(first)
        assert first.run("keys", "rotate").startswith("Key set 2 is in use. Rows encrypted again: 2.")
        cookie = session.cookies["sessionid"]
        until(lambda: "Sign out" in session.get(portal.url).text and session.cookies["sessionid"] != cookie)
        first.run("keys", "retire", "--yes")
        second.take_keys_of(first)
    assert "Sign out" in session.get(portal.url).text
    assert portal.api("POST", "audit/verify/")["intact"]
    (old,), (retired, new) = key_file.read(embedded.keys), key_file.read(first.keys)
    assert retired == KeySet(audit=old.audit)
    [(secrets,)] = on_server("SELECT secrets FROM inventory_credential WHERE id = 1")
    assert json.loads(Fernet(new.encryption[0]).decrypt(secrets))["password"] == first_version.DEVICE_PASSWORD
    stale = host("stale", **SERVERS).take_keys_of(embedded)
    assert (
        stale.refusal("worker") == f"{stale.keys} does not hold this database's keys. Restore the right one."
    )


@pytest.mark.full
def test_an_older_backup_is_restored_whole_or_not_at_all_and_overwrites_nothing(host, tmp_path):
    old, new, backup = host("old"), host("new"), tmp_path / "old.zip"
    first_version.unpack(old.folder)
    query(old.folder / "dropless.sqlite3", "UPDATE sqlite_sequence SET seq = 70")
    old.run("backup", backup)

    new.folder.mkdir()
    new.keys.write_text(key_file.text_of(KeySet.new()))
    assert "does not hold the keys that were in use" in new.refusal("restore", backup)

    with zipfile.ZipFile(backup) as whole, zipfile.ZipFile(tmp_path / "short.zip", "w") as short:
        for name in whole.namelist():
            short.writestr(name, b"" if name == archive.member("inventory.port") else whole.read(name))
    assert "is damaged, or is not a backup" in new.take_keys_of(old).refusal(
        "restore", tmp_path / "short.zip"
    )
    database = new.folder / "dropless.sqlite3"
    assert query(database, "SELECT count(*) FROM core_auditrecord") == [(0,)]

    # As in a container, where `prepare` always runs first.
    new.run("prepare")
    assert new.run("restore", backup).endswith("records are intact.\n")
    ports = "SELECT id, name, document FROM inventory_port"
    assert query(database, ports) == query(old.folder / "dropless.sqlite3", ports)
    assert query(database, "SELECT status FROM provisioning_change") == [("applied",), ("failed",)]
    last_ids = "SELECT seq FROM sqlite_sequence WHERE name IN ('inventory_fabric', 'inventory_device')"
    assert query(database, last_ids) == [(70,), (70,)]
