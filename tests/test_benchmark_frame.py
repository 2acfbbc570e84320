import subprocess
import sys

import pytest
from click.testing import CliRunner

from benchmarks.__main__ import main
from benchmarks.versus.measuring import Figures, Side, alternate, measure
from benchmarks.versus.table import Goal, Row, line


def test_sides_take_turns_and_every_run_is_checked():
    checked = []
    sides = [Side(name=name, work=lambda name=name: name, check=checked.append) for name in "ab"]
    alternate(sides, runs=3, warm_ups=1)
    assert "".join(checked) == "ab" + "ab" + "ba" + "ab"


def test_a_process_that_the_work_starts_is_counted():
    burn = [sys.executable, "-S", "-c", "import time\nwhile time.process_time() < 0.05: pass"]
    figures = measure(Side(name="a", work=lambda: subprocess.run(burn, check=True), check=lambda _: 7))
    assert figures.cpu_seconds >= 0.05
    assert figures.body_bytes == 7


def test_a_row_shows_ratios_and_says_which_goals_are_missed():
    row = Row(
        "Work", 1000, "Peer", Figures(0.01, 0.02, 4e8, 500), Figures(0.1, 0.1, 1.2e9, 2000), Goal(10, 10)
    )
    assert [cell.strip() for cell in line(row).split("|")[4:-1]] == [
        "10.0 / 100 (10.0x)",
        "20.0 / 100 (5.0x)",
        "400 / 1,200 (3.0x)",
        "0.5 / 2.0",
        "wall 10x met, CPU 10x MISSED",
    ]


@pytest.mark.parametrize(
    ("option", "message"), [("--sizes=10,5", "the smallest size is 10"), ("--only=rest,x", "choose from")]
)
def test_bad_options_are_refused_before_anything_starts(option, message):
    result = CliRunner().invoke(main, ["--seed=1", option])
    assert result.exit_code == 2
    assert message in result.output
