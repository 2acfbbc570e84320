"""The Celery application. Messages only wake workers: `core.jobs` keeps the truth in the database."""

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES

TRANSPORT_ALIASES["embedded"] = "portal.embedded_broker:Transport"


def new_app() -> Celery:
    """Which queue a worker reads is a property of its app, so each worker in a process needs one."""
    app = Celery("dropless", set_as_current=False)
    app.config_from_object("django.conf:settings", namespace="CELERY")
    return app


app = new_app()
app.set_default()
