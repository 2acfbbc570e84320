import pytest

from inventory.models import Fabric
from lab.lab import Lab
from tests.support import api_for, browser_for, person


@pytest.fixture
def lab():
    with Lab() as running:
        yield running


@pytest.fixture
def switch(lab):
    return lab.add("nxos", "sw1")


@pytest.fixture
def fabric(db):
    return Fabric.objects.create(name="Main")


@pytest.fixture
def admin(db):
    return person("root", "admin")


@pytest.fixture
def browser(admin):
    return browser_for(admin)


@pytest.fixture
def api(admin):
    return api_for(admin)
