"""The test tools' real output, and the test server's life under a real shell."""

import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from drivers.access import Reply
from drivers.diagnostics import Echo, End, Transcript
from drivers.errors import UnreadableOutput
from drivers.platforms.linux.diagnostics import LinuxDiagnostics
from drivers.platforms.linux.tool_output import parse_bandwidth, parse_latency, parse_ping


@pytest.fixture
def capture(captures):
    return lambda name: (captures / "linux" / f"{name}.txt").read_text()


def test_a_ping_that_is_too_long_to_send(capture):
    assert parse_ping(capture("ping-df-too-big"), 9001) == Echo(9001, 1, 0, None, too_long=True)


@pytest.mark.parametrize(
    ("name", "gigabits"), [("ib_write_bw-mib", 94.5), ("ib_write_bw-mb-client-and-server", 201.8)]
)
def test_bandwidth_is_converted_from_the_unit_in_its_heading(capture, name, gigabits):
    assert parse_bandwidth(capture(name)) == {"gigabits": gigabits}


def test_latency_is_found_past_warnings(capture):
    expected = {"typical_us": 7.04, "average_us": 7.06, "p99_us": 7.38, "worst_us": 16.81}
    assert parse_latency(capture("ib_read_lat")) == expected


def test_an_error_or_an_overflow_is_no_result(capture):
    for text in (capture("ib_write_bw-error-no-peer"), capture("ib_read_lat").replace(" 7.06", "-7.06")):
        with pytest.raises(ValueError, match="no results"):
            parse_latency(text)


def test_real_reports_come_through_masking_whole(capture):
    for name in ("ibv_devinfo", "ibstat", "perfquery-x-infiniband", "ethtool-S-generic-nic", "ib_read_lat"):
        transcript = Transcript()
        transcript.add("tool", f"{capture(name)}password=hunter2")
        assert str(transcript) == f"$ tool\n{capture(name)}password=<redacted>"


def test_a_real_shell_ends_the_server_when_the_client_fails(tmp_path, add_host, connect):
    stub, started = tmp_path / "ib_read_bw", tmp_path / "started"
    stub.write_text(
        '#!/bin/sh\ncase "$*" in *192.0.2.2) echo "Unable to init the socket connection"; exit 1;; esac\n'
        f"echo $$ > {started}\nexec sleep 20\n"
    )
    stub.chmod(0o755)
    (tmp_path / "run").mkdir()

    def run(script, **_):
        path = {"PATH": f"{tmp_path}:{os.defpath}"}
        done = subprocess.run(
            ["sh", "-s"], input=script, capture_output=True, text=True, env=path, check=False
        )
        return Reply(done.stdout, done.returncode)

    session = connect(add_host())
    end = End(SimpleNamespace(run=run), session.driver.read(session.channel), "ens1f0np0", "192.0.2.2")
    with pytest.raises(UnreadableOutput, match="gave no result: Unable to init the socket connection"):
        LinuxDiagnostics(str(tmp_path / "run")).measure_rdma("bandwidth", end, end, 5, Transcript())

    assert list((tmp_path / "run").iterdir()) == []
    server = Path(f"/proc/{started.read_text().strip()}")
    assert (
        subprocess.run(
            ["timeout", "3", "tail", f"--pid={server.name}", "-s", "0.05", "-f", os.devnull]
        ).returncode
        == 0
    )
