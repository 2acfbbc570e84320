"""The real settings on a throw-away data folder. With DATABASE_URL set, tests run on PostgreSQL."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from portal import installation

_data_dir = Path(tempfile.mkdtemp(prefix="dropless-tests-"))
atexit.register(shutil.rmtree, _data_dir, ignore_errors=True)
_umask = os.umask(0)
installation.select(_data_dir)
os.umask(_umask)

from portal.settings import *  # noqa: E402, F403
from portal.settings import DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, not memory, so that threads and real workers share it as they do in production.
    DATABASES["default"]["TEST"] = {"NAME": str(_data_dir / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
ALLOWED_HOSTS = ["*"]
CELERY_BROKER_URL = "memory://localhost/"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
