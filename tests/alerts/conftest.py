import threading

import pytest
from django.utils import timezone

from inventory.models import Device, Fabric
from telemetry.models import Finding
from tests.alerts import receivers
from tests.telemetry.conftest import clock, rig  # noqa: F401


@pytest.fixture
def serving():
    """Runs servers until the test ends."""
    servers = []

    def serve(server):
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def web(serving):
    return serving(receivers.Web())


@pytest.fixture
def fabric(db, clock):  # noqa: F811
    return Fabric.objects.create(name="Main")


@pytest.fixture
def found(fabric):
    """Opens a finding as an evaluation would."""

    def open_finding(device="h1", port="p1", *, fabric=fabric, **values):
        usual = {
            "code": "pause_storm",
            "severity": "critical",
            "summary": f"{device} is pausing.",
            "fix": "Reset it.",
        }
        return Finding.objects.create(
            fabric=fabric,
            device=Device.objects.get_or_create(fabric=fabric, name=device)[0],
            port_name=port,
            opened_at=timezone.now(),
            **usual | values,
        )

    return open_finding
