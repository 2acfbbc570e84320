import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lossless import document
from lossless.checks import evaluate
from lossless.checks.manual import manual
from lossless.findings import Outcome
from lossless.snapshot import Snapshot
from lossless.snapshot_file import BadDocument, dump_snapshot, load_snapshot
from lossless.state import Neighbour
from tests.lossless.fabrics import mlag_pair, two_sided

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLE, COUNTERS = re.findall(r"```yaml\n(.*?)```", (DOCS / "snapshots.md").read_text("utf-8"), re.DOTALL)


def error_of(text):
    with pytest.raises(BadDocument) as caught:
        load_snapshot(text)
    return str(caught.value)


def test_the_manual_of_checks_is_current():
    assert (DOCS / "checks.md").read_text("utf-8") == manual()


def test_the_documented_example_has_its_one_finding_and_nothing_unchecked():
    report = evaluate(load_snapshot(EXAMPLE))
    assert [each.key for each in report.findings] == [("pfc", "sw", "e2", "pfc_priorities")]
    assert [each for each in report.results if each.outcome is Outcome.NOT_CHECKED] == []
    assert load_snapshot(EXAMPLE + COUNTERS).activity["sw"].ports["e2"]["rx_pause.3"] == 2_000_000


@pytest.mark.parametrize("snapshot", [Snapshot(), mlag_pair().count("h1 p1", {"rx_pause.3": 4}).snapshot()])
def test_a_dump_loads_as_the_same_snapshot(snapshot):
    assert load_snapshot(dump_snapshot(snapshot)) == snapshot


def test_a_dump_leaves_out_native_configuration():
    text = dump_snapshot(two_sided().device("sw-a", native={"policy": "private"}).snapshot())
    assert load_snapshot(text) == two_sided().snapshot()


@pytest.mark.parametrize("text", [EXAMPLE, dump_snapshot(two_sided().snapshot())], ids=["yaml", "json"])
def test_a_file_saved_on_windows_reads_the_same(text):
    assert load_snapshot("\ufeff" + text.replace("\n", "  \r\n")) == load_snapshot(text)


def test_plain_yaml_text_is_not_taken_for_numbers():
    text = (
        "states: {1: {platform: x, role: host, version: 23.10, ports: [{name: 1, mac: 10:11:22:33:44:55}]}}"
    )
    state = load_snapshot(text).states["1"]
    assert (state.version, state.ports[0].name, state.ports[0].mac) == ("23.10", "1", "10:11:22:33:44:55")


def test_links_come_from_lldp_only_when_the_key_is_absent():
    fabric = two_sided().port("h1 p1", neighbours=(Neighbour(system_name="sw-a", port_id="e1"),))
    text = dump_snapshot(fabric.snapshot().replace(links=()))
    assert load_snapshot(text).links == ()
    assert load_snapshot(text.replace(',"links":[]', "")).links == (fabric.links[0],)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "pfc_priorities: [3]",
            "pfc_priorities: [9]",
            "Line 17, states.h1.ports[0].in_force.pfc_priorities[0]: "
            "Input should be less than or equal to 7.",
        ),
        ("mtu: 9000", "mut: 9000", "Line 15, states.h1.ports[0].in_force.mut: There is no such field."),
        ("    role: switch\n", "", "Line 27, states.sw: role is required."),
        ("profile: s2d", "profile: x", "Line 4, intent.networks[0].profile: There is no profile named x."),
        (
            "name: e2",
            "name: e1",
            "Line 32, states.sw.ports[1].name: The device has another port of this name.",
        ),
        ("  h2: *host", "  h1: *host", "Line 26: h1 is given twice."),
        ("  h2: *host", "\th2: *host", "Line 26: YAML is indented with spaces, not tabs."),
        ("*host", "*nobody", "Line 26: The alias *nobody has no complete anchor before it."),
        ("mtu: 9000", "mtu: " + "9" * 400, "Line 15: The number is too large."),
        (
            "name: e1,",
            "name: e1, addresses: [{cidr: x}],",
            "Line 31, states.sw.ports[0].addresses[0].cidr: This is not an address such as 192.0.2.1/24.",
        ),
    ],
)
def test_a_mistake_is_reported_with_its_line_and_field(old, new, message):
    assert error_of(EXAMPLE.replace(old, new, 1)) == message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "A snapshot is a mapping with the keys intent, states and links."),
        ('{"states":\n}', "Line 2, column 1: Expecting value."),
        ('{"links": [], "links": []}', "links is given twice."),
        ('{"states": {"a": {"role": "host"}}}', "states.a: platform is required."),
        ("a: &a [*a]", "Line 1: The alias *a has no complete anchor before it."),
        ("a: " + "[" * 100, "Line 1: The document is nested more than 20 levels deep."),
        ("[" * 100_000, "The document is nested more than 20 levels deep."),
        ("a: \0", "The document holds control characters. Save it as UTF-8 text."),
        ("a: 1\n---\na: 2", "Line 2: A second document starts here."),
        (COUNTERS.replace("tx_bytes", "tx"), "Line 5, activity.sw.ports.e2.tx: There is no such counter."),
        (
            COUNTERS.replace("1000", "-1"),
            "Line 5, activity.sw.ports.e2.tx_bytes: "
            "A rise is a number from 0 up. Leave out a counter that was reset.",
        ),
    ],
    ids=range(11),
)
def test_a_malformed_document_is_refused_with_its_cause(text, message):
    assert error_of(text) == message


def test_aliases_cannot_multiply_a_small_file():
    rows = ["a0: &a0 [x, x]", *(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12))]
    assert error_of("\n".join(rows)) == "Line 5: Aliases repeat too much of the document."


def test_depth_built_from_aliases_is_refused():
    rows = [f"a{n + 1}: &a{n + 1} {'[' * 15}*a{n}{']' * 15}" for n in range(100)]
    text = "\n".join(["a0: &a0 x", *rows, "intent: {networks: [{name: A, profile: *a100}]}"])
    assert error_of(text) == "Line 102, intent.networks[0].profile: Input should be a valid string."


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(document, "MOST_CHARACTERS", 2**20)
    assert error_of(" " * (2**20 + 1)) == "The document is larger than 1 MB."


WORDS = list(re.finditer(r"[\w.]+", EXAMPLE + COUNTERS))


@settings(max_examples=200)
@given(
    st.sampled_from(WORDS), st.sampled_from(["", "[]", "{}", "0", "-1", "unsupported", "nan", "h1", "[[]]"])
)
def test_any_one_changed_word_is_judged_or_refused(word, replacement):
    text = word.string[: word.start()] + replacement + word.string[word.end() :]
    try:
        snapshot = load_snapshot(text)
    except BadDocument as error:
        assert re.match(r"Line \d+", str(error))
    else:
        assert evaluate(snapshot).results
