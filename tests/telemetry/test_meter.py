import zlib
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lossless.counters import Counters
from telemetry.meter import Meter
from telemetry.packing import GAP, pack, unpack
from tests.telemetry.rigs import START

# What a 10 Gb/s port carries in a second.
LINE = 1_250_000_000


def read(meter, tick, totals, *, other=None, **options):
    ports = {"e1": totals} | ({"e2": other} if other else {})
    at = START + timedelta(seconds=tick)
    return meter.read(
        Counters(ports=ports, **options), at=at, tick=tick, interval=10, speeds_mbps={"e1": 10_000}
    )


def last_of(*readings, **options):
    meter = Meter()
    *_, last = [read(meter, tick, totals, **options) for tick, totals in readings]
    return list(last.rises), last.note


def test_the_first_reading_is_only_a_baseline():
    assert last_of((0, {"rx_bytes": 9 * 10**12})) == ([GAP], "baseline")


def test_a_missed_poll_gives_the_rise_over_the_real_time():
    meter = Meter()
    read(meter, 0, {"rx_bytes": 100})
    reading = read(meter, 23.5, {"rx_bytes": 570})
    assert (reading.rises, reading.seconds, reading.note) == ([470], 23.5, "")


def test_a_long_silence_is_a_gap():
    assert last_of((0, {"rx_bytes": 1}), (41, {"rx_bytes": 2})) == ([GAP], "missed")


def test_a_reset_blanks_its_own_port_and_no_other():
    meter = Meter()
    read(meter, 0, {"rx_bytes": 9 * 10**12, "rx_pause": 0}, other={"rx_bytes": 1})
    reading = read(meter, 10, {"rx_bytes": 4000, "rx_pause": 7}, other={"rx_bytes": 6})
    assert (reading.rises, reading.note) == ([GAP, GAP, 5], "reset")
    assert read(meter, 20, {"rx_bytes": 5000, "rx_pause": 9}, other={"rx_bytes": 6}).rises == [1000, 2, 0]


@pytest.mark.parametrize(
    ("totals", "narrow", "expected"),
    [
        pytest.param([2**32 - 300, 2**32 - 100, 50], {"rx_pause"}, ([150], ""), id="slow wrap"),
        pytest.param([3 * 10**9, 4 * 10**9, 5 * 10**9 - 2**32], {"rx_pause"}, ([10**9], ""), id="fast wrap"),
        pytest.param([3 * 10**9, 3 * 10**9 + 40, 12], {"rx_pause"}, ([GAP], "reset"), id="cleared"),
        pytest.param([2**32 - 300, 2**32 - 100, 50], set(), ([GAP], "reset"), id="64 bits do not wrap"),
    ],
)
def test_a_32_bit_wrap_is_told_from_a_clearing(totals, narrow, expected):
    readings = [(10 * index, {"rx_pause": total}) for index, total in enumerate(totals)]
    assert last_of(*readings, narrow=frozenset(narrow)) == expected


def test_a_reboot_is_a_gap_even_if_the_counters_have_caught_up():
    meter = Meter()
    read(meter, 0, {"rx_bytes": 10}, uptime_seconds=5000)
    reading = read(meter, 30, {"rx_bytes": 99}, uptime_seconds=12)
    assert (reading.rises, reading.note, reading.rebooted_at) == (
        [GAP],
        "reboot",
        START + timedelta(seconds=18),
    )
    assert read(meter, 40, {"rx_bytes": 100}, uptime_seconds=22).rises == [1]


@pytest.mark.parametrize(("uptime", "note"), [(100, "reboot"), (9000, "missed")])
def test_a_new_worker_notices_what_happened_since_the_last_reading(uptime, note):
    assert read(Meter(START), 600, {"rx_bytes": 1}, uptime_seconds=uptime).note == note


def test_a_counter_that_reads_zero_once_gives_no_spike_when_it_returns():
    high = {"rx_bytes": 9 * 10**12, "rx_pause": 10**6}
    assert last_of((0, high), (10, dict.fromkeys(high, 0)), (20, high)) == ([GAP, GAP], "impossible")


def test_a_full_link_read_a_little_late_shows_line_speed():
    assert last_of((0, {"rx_bytes": 0}), (10, {"rx_bytes": 11 * LINE})) == ([10 * LINE], "")


def test_a_counter_that_appears_starts_from_a_baseline_of_its_own():
    assert last_of((0, {"tx_bytes": 1}), (10, {"rx_pause": 10**6, "tx_bytes": 3})) == ([GAP, 2], "")


@given(
    st.lists(
        st.tuples(
            st.integers(1, 60),
            st.dictionaries(
                st.sampled_from(["rx_bytes", "rx_pause"]), st.integers(0, 2**33) | st.integers(0, 2**64)
            ),
        ),
        max_size=6,
    )
)
def test_no_readings_give_a_negative_rate_or_one_above_line_speed(steps):
    meter, tick = Meter(), 0
    for seconds, totals in steps:
        tick += seconds
        rises = read(meter, tick, totals, narrow=frozenset({"rx_pause"})).rises
        assert all(rise == GAP or 0 <= rise <= LINE * seconds for rise in rises)


@given(st.lists(st.integers(GAP, 2**63 - 1), min_size=3))
def test_a_packed_row_gives_back_all_of_its_values_or_a_part(values):
    assert list(unpack(pack(values))) == values
    assert list(unpack(pack(values), slice(0, 1), slice(2, 3))) == [values[0], values[2]]


@pytest.mark.parametrize(
    ("level", "stored"),
    [
        pytest.param(900, 9000, id="steady"),
        pytest.param(5, 50, id="fallen"),
        pytest.param(2 * LINE, 20 * LINE, id="above-line-speed"),
        pytest.param(2**64 - 1, GAP, id="unknown-to-the-device"),
    ],
)
def test_a_gauge_is_its_level_times_the_seconds_and_never_a_reset(level, stored):
    first, second = {"tx_queue_depth.3": 900, "rx_bytes": 1}, {"tx_queue_depth.3": level, "rx_bytes": 8}
    assert last_of((0, first), (10, second)) == ([stored, 7], "")


@given(st.lists(st.integers(GAP, 2**63 - 1), max_size=30), st.integers(1, 9), st.data())
def test_any_part_of_a_row_comes_back_whatever_its_stride(values, stride, data):
    start = data.draw(st.integers(0, len(values)))
    span = slice(start, data.draw(st.integers(start, len(values))))
    packed = pack(values, stride)
    assert (list(unpack(packed)), list(unpack(packed, span, span))) == (values, values[span] * 2)


def test_a_row_without_a_stride_is_eight_planes_of_bytes():
    stored = zlib.compress(bytes([5, 255, 1, 255, *[0, 255] * 6]))
    assert (unpack(stored), unpack(stored, slice(1, 2))) == ((261, GAP), (GAP,))
