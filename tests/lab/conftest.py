import pytest


@pytest.fixture
def switch(lab):
    return lab.add("nxos", "sw1")
