"""The data folder and its keys."""

import json
from pathlib import Path

import django_stubs_ext
import environ

from portal.installation import KEYS_FILE, default_data_dir

# Lets annotations such as QuerySet[Device] be written on Django's classes.
django_stubs_ext.monkeypatch()

env = environ.Env()
ROOT = Path(__file__).resolve().parents[2]
DATA_DIR = default_data_dir()

_keys = json.loads((DATA_DIR / KEYS_FILE).read_text())
SECRET_KEY = _keys["session"]
AUDIT_KEY: str = _keys["audit"]
ENCRYPTION_KEYS: list[str] = _keys["encryption"]
AUDIT_HEAD_FILE = DATA_DIR / "audit-head"
