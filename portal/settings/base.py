"""The data folder and its keys."""

import gc
from pathlib import Path

import django_stubs_ext
import environ

from core import key_file
from portal.installation import default_data_dir, keys_file

# At the default of 700, collections take a quarter of the time that a process needs to start.
gc.set_threshold(50_000)
# Lets annotations such as QuerySet[Device] be written on Django's classes.
django_stubs_ext.monkeypatch()

env = environ.Env()
ROOT = Path(__file__).resolve().parents[2]
# A wheel keeps the templates and static files inside this package.
ASSETS = ROOT / "portal" if (ROOT / "portal/templates").is_dir() else ROOT
VERSION = "0.1.0"
DATA_DIR = default_data_dir()

KEYS_FILE = keys_file(DATA_DIR)
_sets = key_file.read(KEYS_FILE)
# Until `core.keys` has asked the database which set is in use.
SECRET_KEY, *SECRET_KEY_FALLBACKS = (each.session for each in _sets if not each.retired)
AUDIT_HEAD_FILE = DATA_DIR / "audit-head"
DISK_RESERVE_MEGABYTES: int = env.int("DROPLESS_DISK_RESERVE_MEGABYTES", default=100)
