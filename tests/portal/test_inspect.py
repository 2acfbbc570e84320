"""`dropless inspect`. What each platform's files mean is tested with its driver."""

import json

import pytest
from click.testing import CliRunner

from portal.cli import main
from portal.commands import files

CONFIGURATION = """\
hostname leaf\x1b[2J
policy-map type network-qos NQ
  class type network-qos c-8q-nq3
    pause pfc-cos 3
policy-map type queuing OUT
  class type queuing c-out-8q-q3
    bandwidth remaining percent 60
  class type queuing c-out-8q-q-default
    bandwidth remaining percent 40
system qos
  service-policy type network-qos NQ
  service-policy type queuing output OUT
interface Ethernet1/1
  priority-flow-control mode on
interface Ethernet1/2
  priority-flow-control mode off
interface Ethernet1/3
"""


def inspect(content, *options):
    return CliRunner().invoke(main, ["inspect", "--platform", "nxos", *options, "-"], input=content)


@pytest.mark.parametrize("content", [CONFIGURATION, "\ufeff" + CONFIGURATION.replace("\n", "\r\n")])
def test_json_tells_on_from_off_from_negotiated(content):
    ports = json.loads(inspect(content, "--json").stdout)["ports"]
    assert [(port["name"], port["pfc_priorities"], port["ets_percent"]["3"]) for port in ports] == [
        ("Ethernet1/1", [3], 60),
        ("Ethernet1/2", [], 60),
        ("Ethernet1/3", None, 60),
    ]


def test_the_table_keeps_a_files_control_characters_from_the_terminal():
    result = CliRunner().invoke(main, ["inspect", "--platform", "nxos", "-"], input=CONFIGURATION, color=True)
    assert "3: 60%" in result.stdout and "\x1b" not in result.stdout


@pytest.mark.parametrize(
    "content", ["", "Dear colleague,\n", bytes(range(256)), b"x" * (files.MAX_FILE_BYTES + 1)], ids=len
)
def test_anything_else_exits_2_with_a_message(content):
    result = inspect(content)
    assert (result.exit_code, result.stdout, result.stderr[:7]) == (2, "", "Error: ")
