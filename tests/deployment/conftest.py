from contextlib import ExitStack

import pytest

from tests.deployment.hosts import Host, own_network


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def network(stack):
    stack.enter_context(own_network())


@pytest.fixture
def host(stack, tmp_path):
    return lambda name, **variables: Host(stack, tmp_path / name, **variables)
