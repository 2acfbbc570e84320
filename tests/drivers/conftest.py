import pytest

from drivers.access import Reply
from drivers.registry import DRIVERS
from lossless.steps import undo_order
from tests.drivers import reach


@pytest.fixture(scope="session")
def access_to():
    return reach.access_to


class Connection:
    """A lab device, driven by its platform's driver over the real transport."""

    def __init__(self, device, access):
        self.device = device
        self.driver = DRIVERS[device.platform]
        self._access = access
        self.channel = self.driver.connect(access)

    def read(self):
        return self.driver.read(self.channel)

    def run(self, step, edits=None):
        if step.kind == "reboot":
            self.reboot()
        elif step.kind != "manual":
            for line in step.script(edits):
                self.driver.send(self.channel, line.text)

    def apply(self, steps):
        for step in steps:
            self.run(step)

    def undo(self, steps):
        self.apply(step.inverse() for step in undo_order(steps))

    def reboot(self):
        self.channel.close()
        self.device.reboot()
        self.channel = self.driver.connect(self._access)


@pytest.fixture
def connect(lab, access_to):
    opened = []

    def connect(device, **changes):
        opened.append(Connection(device, access_to(device, **changes)))
        return opened[-1]

    yield connect
    for connection in opened:
        connection.channel.close()


class Replay:
    """A channel whose replies come from a function of the command."""

    def __init__(self, answer):
        self._answer = answer

    def run(self, command, **options):
        reply = self._answer(command, **options)
        return reply if isinstance(reply, Reply) else Reply(reply)

    def close(self):
        pass


@pytest.fixture(scope="session")
def replay():
    return Replay


@pytest.fixture
def account_for_captures(captures):
    """Checks that each of a platform's captures is asserted on or, with a reason, not used."""

    def check(platform, *, asserted, not_used):
        present = {path.name for path in (captures / platform).iterdir()} - {"SOURCES.tsv"}
        assert sorted([*asserted, *not_used]) == sorted(present)
        assert all(reason.strip() for reason in not_used.values())

    return check
