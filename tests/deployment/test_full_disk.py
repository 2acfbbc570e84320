"""An embedded installation on a small tmpfs that fills up."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from lab.lab import Lab
from tests.deployment import changing, hosts

MEGABYTE = 2**20


def on_small_disk(host):
    """Mounts the disk in a namespace that only the host's commands enter. Returns the way in from here."""
    hosts.require_root()
    host.folder.mkdir()
    mount = 'mount -t tmpfs -o size=40m tmpfs "$0" && echo mounted && exec cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    keeper = host.stack.enter_context(
        hosts.started("unshare", "--mount", "sh", "-c", mount, host.folder, **pipes)
    )
    assert keeper.stdout.readline() == "mounted\n"
    host.command = ["nsenter", f"--mount=/proc/{keeper.pid}/ns/mnt", f"--wdns={host.cwd}", *host.command]
    return Path(f"/proc/{keeper.pid}/root{host.folder}")


def fill(folder, *, leaving=0):
    with (folder / "ballast").open("ab", buffering=0) as ballast, suppress(OSError):
        while os.statvfs(folder).f_bavail * os.statvfs(folder).f_frsize > leaving:
            ballast.write(bytes(MEGABYTE // 16))


def test_a_full_disk_is_named_stops_changes_before_they_write_and_corrupts_nothing(stack, host):
    small = host("small", DROPLESS_DISK_RESERVE_MEGABYTES="15", DROPLESS_LEASE_SECONDS="6")
    disk = on_small_disk(small)
    lab = stack.enter_context(Lab())
    portal = small.portal(changing.small_fabric(lab))
    portal.url = small.start("serve", "--port", "0").stdout.readline().split()[-1]
    portal.api("PATCH", "fabrics/1/", {"soak_seconds": 0})

    change = changing.approved(portal, 60)
    fill(disk, leaving=10 * MEGABYTE)
    assert hosts.get(f"{portal.url}/readyz").json()["disk"] is False
    refused = changing.settled(portal, changing.act(portal, change, "apply"))
    assert (refused["status"], refused["message"][:51]) == (
        "refused",
        "The disk of the portal's data folder is nearly full",
    )
    assert not changing.edits_received(lab)

    # This time it fills to the last byte just after the change has passed that check.
    (disk / "ballast").unlink()
    change = changing.approved(portal, 60)
    hang = lab.devices["sw-a"].faults.hang(matching="percent", after=True)
    changing.act(portal, change, "apply")
    assert hang.struck.wait(90)
    fill(disk)
    with hosts.browser() as session:
        session.headers["Authorization"] = f"Token {portal.tokens['admin']}"
        accepted = []
        # SQLite first uses up the room that its files already have.
        while (reply := session.post(f"{portal.url}/api/v1/fabrics/", json={"name": f"n{len(accepted)}"})).ok:
            accepted.append(reply.json()["name"])
        assert (reply.status_code, reply.json()["detail"][:25]) == (503, "The portal's disk is full")
        assert session.get(f"{portal.url}/api/v1/devices/").json()["count"] == 4
    hang.release()
    hosts.until(lambda: "run_change job" in small.log.read_text())

    (disk / "ballast").unlink()
    stopped = changing.settled(portal, change)
    recorded = changing.edits(
        (step["device_name"], line.removeprefix("> "))
        for step in stopped["steps"]
        for line in step["transcript"].splitlines()
    )
    assert (stopped["status"], changing.edits_received(lab)) == ("interrupted", recorded)
    assert changing.settled(portal, changing.act(portal, change, "resume"))["status"] == "applied"
    assert changing.edits_received(lab) == changing.edits_planned(change)
    assert {each["name"] for each in portal.api("GET", "fabrics/?limit=1000")["results"]} == {
        "Main",
        *accepted,
    }
    assert portal.api("POST", "audit/verify/")["intact"]
    check = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('PRAGMA integrity_check'))"
    for name in ("dropless.sqlite3", "broker.sqlite3"):
        assert hosts.run(*small.command[:-2], "-c", check, small.folder / name) == "('ok',)\n"
