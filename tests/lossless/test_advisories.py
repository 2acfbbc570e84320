import re
from pathlib import Path

import pytest

from lossless.checks import CHECKS, evaluate
from lossless.state import Advisory
from tests.lossless.fabrics import findings, two_sided


@pytest.mark.parametrize(
    ("profile", "ports", "expected"),
    [
        ("s2d", (), ["warning teaming h1"]),
        ("s2d", ("p1",), ["warning teaming h1 p1"]),
        ("s2d", ("p1", "spare"), ["warning teaming h1"]),
        ("s2d", ("spare",), []),
        ("tcp", (), []),
    ],
)
def test_a_drivers_advice_counts_only_where_rdma_storage_runs(profile, ports, expected):
    advisory = Advisory(
        code="teaming", subject="mode", problem="the team is wrong.", fix="Mend it.", ports=ports
    )
    assert findings(two_sided(profile).device("h1", advisories=(advisory,))) == expected


def test_a_rule_that_could_not_be_applied_is_not_a_pass():
    fabric = two_sided().device("h1", advised={"teaming": "", "smb": "No reply."})
    outcomes = {
        each.code: each.outcome for each in evaluate(fabric.snapshot()).results if each.device == "h1"
    }
    assert [outcomes[code] for code in ("teaming", "smb", "sr_iov")] == [
        "pass",
        "not_checked",
        "not_applicable",
    ]


def test_the_table_for_validate_dcb_has_every_rule_once_and_only_real_checks():
    text = (Path(__file__).parents[2] / "docs/validate-dcb.md").read_text()
    rows = re.findall(r"^\| ([0-9, -]+) \|.*\|(.*)\|$", text, re.MULTILINE)
    spans = [span.split("-") for rules, _ in rows for span in rules.split(", ")]
    assert sorted(n for span in spans for n in range(int(span[0]), int(span[-1]) + 1)) == list(range(1, 131))
    assert {code for _, cell in rows for code in re.findall(r"`(\w+)`", cell)} - CHECKS.keys() == {"s2d"}
