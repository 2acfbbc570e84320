"""The demo, and a data folder's keys, through the commands that users run."""

import json
import signal
import stat
import subprocess
from pathlib import Path

from django.conf import settings

from tests.browser.conftest import DROPLESS, Portal


def test_the_demo_starts_with_findings_that_one_change_fixes(installation):
    folder = Path(installation["DROPLESS_DATA_DIR"])
    command = [*DROPLESS, "demo", "--data-dir", str(folder), "--port", "0"]
    with subprocess.Popen(
        command, env=installation, cwd=settings.ROOT, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            announced = demo.stdout.readline()
            sign_ins = json.loads((folder / "demo.json").read_text())
            assert sign_ins["url"] in announced
            assert stat.S_IMODE((folder / "demo.json").stat().st_mode) == 0o600
            assert (
                {*sign_ins["tokens"]}
                == {*sign_ins["passwords"]}
                == {"admin", "operator", "approver", "viewer"}
            )
            portal = Portal(sign_ins["url"], sign_ins)
            fabric = portal.api("GET", "fabrics/", role="viewer")["results"][0]
            devices = portal.api("GET", f"devices/?fabric={fabric['id']}")["results"]
            assert (fabric["id"], fabric["changes_enabled"]) == (1, True)
            assert sorted(each["platform"] for each in devices) == sorted(["linux", "nxos", "windows"] * 2)
            assert portal.api("GET", "findings/?state=open&fabric=1")["count"] == 5

            portal.api("PATCH", "fabrics/1/", {"soak_seconds": 0})
            path = f"changes/{portal.api('POST', 'changes/', {'fabric': 1}, role='operator')['id']}/"
            assert portal.wait_for(path, lambda change: change["status"] != "planning")["status"] == "planned"
            portal.api("POST", f"{path}approve/", role="approver")
            portal.api("POST", f"{path}apply/", role="operator")
            assert portal.wait_for(path, lambda change: change["status"] != "running")["status"] == "applied"
            portal.wait_for("findings/?state=open&fabric=1", lambda found: found["count"] == 0)
            assert portal.api("POST", "audit/verify/")["intact"]
        finally:
            demo.send_signal(signal.SIGTERM)
    assert demo.returncode == 0


def test_a_missing_or_wrong_key_is_an_error_that_overwrites_nothing(installation):
    def run(*arguments, typed=""):
        options = {"env": installation, "cwd": settings.ROOT, "capture_output": True, "text": True}
        return subprocess.run([*DROPLESS, *arguments], input=typed, start_new_session=True, **options)

    keys = Path(installation["DROPLESS_DATA_DIR"]) / "keys.json"
    assert "not a Dropless data folder" in run("audit", "verify").stderr
    assert not keys.parent.exists()
    assert run("create-admin", "root", typed="a-long-Password-9\n" * 2).returncode == 0
    assert {
        stat.S_IMODE(file.stat().st_mode) & 0o077 for file in keys.parent.iterdir() if file.stat().st_size
    } == {0}
    wrong = json.dumps(json.loads(keys.read_text()) | {"audit": "another"})
    keys.write_text(wrong)
    assert "does not hold this database's keys" in run("serve", "--port", "0").stderr
    assert keys.read_text() == wrong
