import json

import pytest
from click.testing import CliRunner

from lossless.snapshot import Snapshot
from lossless.snapshot_file import dump_snapshot
from portal.cli import main
from tests.lossless.fabrics import two_sided


def diagnose(content, *options):
    return CliRunner().invoke(main, ["diagnose", "-", *options], input=content)


def with_pfc(priorities):
    return dump_snapshot(two_sided().set("sw-a e1", pfc_priorities=priorities).snapshot())


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        pytest.param(with_pfc((3,)), 0, "Findings: 0.", id="clean"),
        pytest.param(
            "\ufeff" + with_pfc((3,)).replace("\n", "\r\n"), 0, "Findings: 0.", id="saved on Windows"
        ),
        pytest.param(with_pfc(()), 1, "CRITICAL pfc sw-a e1", id="findings"),
        pytest.param("states:\n  h1: {platform: linux, role: hots}\n", 2, "states.h1.role", id="bad field"),
        pytest.param(b"\xff\x00\x1b[2J", 2, "Error:", id="not text"),
        pytest.param("", 2, "Error:", id="empty"),
        pytest.param(with_pfc(None), 3, "PFC on sw-a e1 is unknown.", id="incomplete"),
        pytest.param(dump_snapshot(Snapshot()), 3, "Nothing was checked", id="nothing to check"),
    ],
)
def test_the_exit_status_says_how_it_ended(content, status, words):
    result = diagnose(content)
    assert (result.exit_code, words in result.output) == (status, True), result.output


def test_json_holds_the_findings_and_every_result():
    report = json.loads(diagnose(with_pfc(()), "--json").stdout)
    assert [(each["code"], each["device"], each["port"]) for each in report["findings"]] == [
        ("pfc", "sw-a", "e1")
    ]
    assert {"code": "pfc", "device": "sw-b", "outcome": "pass", "reason": ""} in report["results"]
