"""`dropless demo` and `dropless serve` as their users start them."""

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
