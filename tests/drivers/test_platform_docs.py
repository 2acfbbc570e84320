import re

import pytest

from drivers.registry import DRIVERS
from tests.platform_docs import commands_of, generated_part, support_tables

STALE = "Run `python -m tests.platform_docs`."


def test_the_support_table_is_current():
    assert generated_part("platforms.md")[1] == support_tables(), STALE


@pytest.mark.parametrize("platform", DRIVERS)
def test_the_list_of_commands_is_current(platform):
    sections = re.split(r"\n\n(?=## )", generated_part("commands.md")[1])
    listed = [each for each in sections if each.startswith(f"## {DRIVERS[platform].label}\n")]
    assert listed == [commands_of(platform)], STALE
