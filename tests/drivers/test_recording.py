import json
import random

import pytest

from drivers import recording
from drivers.access import Reply
from drivers.errors import NoReply, UnreadableOutput
from drivers.recording import Exchange, Recording
from drivers.redaction import redact_reply
from drivers.registry import DRIVERS
from lab import platforms

IN_THE_LAB = sorted(DRIVERS.keys() & platforms.names())
AWKWARD = Recording(
    driver=DRIVERS["linux"],
    address="192.0.2.1",
    notes=("A note.",),
    exchanges=[
        Exchange("# Two\n\nlines", Reply("a\r\n\x1b[0m\n> b \n\nend of recording\n", 3)),
        Exchange("quiet", Reply("")),
    ],
)


@pytest.mark.parametrize("platform", IN_THE_LAB)
def test_a_recording_has_no_secret_and_replays_as_the_live_read(lab, connect, platform):
    device, peer = lab.add(platform, "subject"), lab.add("nxos", "peer")
    lab.cable(device, device.data_ports[0], peer, peer.data_ports[0])
    device.scramble(random.Random(0))
    connection = connect(device)
    # No secret is named, so the patterns alone have to find them.
    text = recording.record(connection.driver, connection.channel).text()
    planted = [
        device.password,
        device.read_only_password,
        *(device.secrets if device.role == "switch" else ()),
    ]
    assert [secret for secret in planted if secret in text] == []
    replayed, live = recording.parse(text), connection.read()
    assert (replayed.notes, replayed.read(), device.writes) == ((), live, [])
    assert replayed.poll().ports == connection.driver.poll(connection.channel, live).ports


def test_the_notes_say_when_masking_hid_something_that_is_read(lab, connect):
    switch = lab.add("nxos", "subject")
    switch.configure("interface Ethernet1/1", "description login is hunter2-hunter2")
    taken = recording.record(DRIVERS["nxos"], connect(switch).channel, secrets=["hunter2-hunter2", "admin"])
    assert taken.read().port_by_name["Ethernet1/1"].description == "login is <redacted>"
    assert taken.notes == (
        "Masking hid something that the driver reads, so a replay differs from the live read.",
    )


def test_what_came_before_a_failure_is_kept(replay):
    def answer(command, **_):
        if command != "show version":
            raise NoReply("Gone.")
        return "strange"

    taken = recording.record(DRIVERS["cisco_smb"], replay(answer))
    assert (taken.exchanges, taken.notes) == (
        [("show version", ("strange", None))],
        ("The driver stopped: Gone.",),
    )
    with pytest.raises(UnreadableOutput, match="no reply to 'show inventory'"):
        taken.read()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_file_keeps_every_character_and_shows_no_control(newline):
    text = AWKWARD.text()
    assert text.replace("\n", "").isprintable()
    assert recording.parse(text.replace("\n", newline)) == AWKWARD


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("\nend of recording", "", "incomplete"),
        ("platform: linux", "platform: junos", "'junos'"),
        ("status: 3", "status: three", "Line 15 "),
        ("> quiet", "quiet", "Line 17 "),
    ],
)
def test_a_damaged_file_is_refused(old, new, why):
    with pytest.raises(UnreadableOutput, match=why):
        recording.parse(AWKWARD.text().replace(old, new))


def test_json_stays_json_when_it_is_masked():
    document = {
        "SNMP_COMMUNITY": {"S3CRET": {}},
        "cmds": ["radius-server key 7 S3CRET", "mtu 9000"],
        "key": "S3CRET",
    }
    before, masked, after = redact_reply(f"enable secret S3CRET\n{json.dumps(document)}\nend").split("\n")
    assert (before, after) == ("enable secret <redacted>", "end")
    assert json.loads(masked) == {
        "SNMP_COMMUNITY": "<redacted>",
        "cmds": ["radius-server key <redacted>", "mtu 9000"],
        "key": "<redacted>",
    }


def test_a_small_business_switchs_own_keys_are_masked():
    key = "---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\nS3CRET\n---- END SSH2 PRIVATE KEY ----\nhostname edge"
    assert "S3CRET" not in redact_reply(key)
    assert redact_reply(key).endswith("\nhostname edge")
