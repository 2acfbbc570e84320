"""An installation as the first version left it, at the 0001 migrations. Never make it again.

It has four lab devices, one change that was applied and one that is scheduled.
"""

import json
import lzma
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.browser.conftest import Portal

HERE = Path(__file__).parent
DEVICE_PASSWORD = "lab-Admin-pw1"


def unpack(folder):
    """Its devices are at loopback ports, so run a worker on it only in a network of the test's own."""
    folder.mkdir(exist_ok=True)
    for name in ("keys.json", "audit-head"):
        shutil.copy(HERE / name, folder)
    with closing(sqlite3.connect(folder / "dropless.sqlite3")) as database:
        database.executescript(lzma.decompress((HERE / "database.sql.xz").read_bytes()).decode())


def portal(url="http://127.0.0.1:8000"):
    return Portal(url, json.loads((HERE / "sign-ins.json").read_text()))
