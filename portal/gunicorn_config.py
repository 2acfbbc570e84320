"""gunicorn reads these names as its settings."""

from pathlib import Path
from typing import Any

from portal import logs

# Otherwise gunicorn puts the current folder first among those that code is imported from.
chdir = str(Path(__file__).resolve().parents[1])
threads = 8
timeout = 120
graceful_timeout = 3
control_socket_disable = True
logconfig_dict = logs.configuration()
# Without the query, which may hold a sign-in code.
access_log_format = "%(h)s %(m)s %(U)s %(s)s %(B)s bytes %(M)s ms"


def worker_exit(server: Any, worker: Any) -> None:
    if leave := getattr(getattr(worker, "wsgi", None), "leave", None):
        leave()
