import pytest

from tests import estate as estates


@pytest.fixture
def estate(db):
    return estates.build()
