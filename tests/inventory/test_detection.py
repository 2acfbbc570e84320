import pytest

from core.access import PORTAL
from core.models import AuditRecord
from drivers.registry import DRIVERS
from inventory import devices, fabrics
from inventory.models import Device, Fabric
from lab import platforms
from lab.platforms.nxos import DEVICE as Nexus
from lab.session import Session
from tests.support import add_device, run_jobs

IN_THE_LAB = sorted(DRIVERS.keys() & platforms.names())


class Stranger(Nexus):
    def open_session(self, account):
        return StrangeSession()


class StrangeSession(Session):
    def prompt(self):
        return "router1# "

    def run(self, line):
        return "% Unknown command"


@pytest.fixture
def first_read(db):
    """Adds a lab device under the given platform, and confirms its key."""

    def first_read(lab_device, platform="", before=lambda: None):
        row = add_device(fabrics.save(PORTAL, Fabric(), {"name": "site"}), lab_device)
        devices.save(PORTAL, row, {"platform": platform})
        before()
        devices.test_access(PORTAL, row)
        run_jobs()
        assert lab_device.logins == []
        devices.confirm_identity(PORTAL, row, row.endpoints.get().presented)
        run_jobs()
        return Device.objects.get(pk=row.pk)

    return first_read


@pytest.mark.parametrize("platform", IN_THE_LAB)
def test_each_platform_is_detected_as_itself_without_a_write(lab, first_read, platform):
    device = lab.add(platform, "subject")
    row = first_read(device)
    assert (row.platform, row.error, device.writes) == (platform, "", [])
    assert row.current.state.platform == platform
    assert AuditRecord.objects.get(action="device.platform_detected").after == {"platform": platform}
    if DRIVERS[platform].dialect:
        assert len(device.logins) == 2, "one to detect and one to read"


@pytest.mark.parametrize("chosen", ["", "linux"])
def test_a_rejected_login_is_the_only_one(lab, first_read, chosen):
    device = lab.add("nxos", "subject")
    row = first_read(device, chosen, before=lambda: setattr(device, "password", "another"))
    devices.discover(PORTAL, row)
    run_jobs()
    assert (row.platform, row.error_kind, device.logins) == (chosen, "login", [("admin", False)])


def test_an_unknown_device_asks_for_its_platform(lab, first_read):
    device = lab.add(Stranger, "subject")
    row = first_read(device)
    assert (row.platform, row.error_kind, len(device.logins)) == ("", "platform", 1)
    assert (
        row.error
        == "The device answers like no platform that Dropless knows. Edit it and choose the platform."
    )


def test_a_choice_that_reads_nothing_is_not_kept_as_a_read(lab, first_read):
    row = first_read(lab.add(Stranger, "subject"), "nxos")
    assert row.error == "The device does not answer like Cisco NX-OS. Choose another platform."
    assert row.read_at is None


@pytest.mark.parametrize(("actual", "chosen"), [("nxos", "linux"), ("linux", "nxos"), ("nxos", "onyx")])
def test_a_wrong_choice_names_the_right_one_and_can_be_corrected(lab, first_read, settings, actual, chosen):
    settings.DEVICE_REPLY_SECONDS = 1.5
    device = lab.add(actual, "subject")
    row = first_read(device, chosen)
    assert row.error == (
        f"The device runs {DRIVERS[actual].label}, not {DRIVERS[chosen].label}. Edit it and choose that platform."
    )
    settings.DEVICE_REPLY_SECONDS = 30
    devices.discover(PORTAL, devices.save(PORTAL, row, {"platform": actual}))
    run_jobs()
    row.refresh_from_db()
    assert (row.error, row.current.state.platform, device.writes) == ("", actual, [])
