from datetime import timedelta

from django.db.models import Count
from django.utils import timezone

from inventory.models import Device
from telemetry import rollups, series
from telemetry.models import Poll, PortRates, Sample
from tests.telemetry.rigs import START


def feed(rig, *rises, counter="rx_bytes", seconds=100):
    for rise in rises:
        rig.poll({"h1 p1": {counter: rise}}, seconds=seconds, only=["h1"], evaluate=False)


def history(rig, place="h1 p1", **options):
    return series.series_of(rig.port(place), START, timezone.now(), **options)


def rows():
    return dict(Sample.objects.values_list("period").annotate(Count("pk")))


def test_roll_ups_keep_totals_and_peaks_and_a_gap_does_not_dilute_the_mean(rig):
    feed(rig, 0, 1000, 5000, 200, 200, 200)
    rig.clock.advance(6 * 3600)
    rollups.maintain()
    rollups.maintain()
    assert rows() == {0: 6, 300: 2, 3600: 1, 21_600: 1}
    five_minutes = history(rig, period=300).counters["rx_bytes"]
    assert five_minutes == series.Line(rates=[30, 2], peaks=[50, 2], totals=[6000, 600])
    for period in (3600, 21_600):
        assert history(rig, period=period).counters["rx_bytes"] == series.Line([13.2], [50], [6600])


def test_a_gauge_rolls_up_to_its_mean_over_time_and_its_highest_level(rig):
    for step, seconds in ((10, 175), (0, 75), (50, 25), (-60, 25)):
        feed(rig, step, counter="rdma_memory_regions", seconds=seconds)
    rig.clock.advance(100)
    rollups.maintain()
    line = history(rig, period=300).counters["rdma_memory_regions"]
    assert (line.rates, line.peaks) == ([18], [60])


def test_a_long_range_ends_with_what_is_not_rolled_up_yet(rig):
    feed(rig, 0, 100, 100, 700)
    rollups.maintain()
    found = series.series_of(rig.port("h1 p1"), timezone.now() - timedelta(days=30), timezone.now())
    assert (found.period, found.seconds, found.counters["rx_bytes"].totals) == (
        21_600,
        [300, 100],
        [200, 700],
    )


def test_a_counter_that_appears_within_a_period_is_rolled_up_with_the_rest(rig):
    feed(rig, 0, 60, seconds=60)
    feed(rig, 5, 120, counter="rx_pause.3", seconds=60)
    rig.clock.advance(200)
    rollups.maintain()
    counters = history(rig, period=300, counters=["rx_bytes", "rx_pause", "cnp_sent"]).counters
    assert counters == {"rx_bytes": series.Line([0.333], [1], [60]), "rx_pause": series.Line([2], [2], [120])}


def test_an_outage_stays_visible_after_it_is_rolled_up(rig):
    feed(rig, 0, 100, 100)
    feed(rig, 9000, seconds=700)
    feed(rig, 100, 100)
    rig.clock.advance(100)
    rollups.maintain()
    found = history(rig, period=300)
    assert (found.counters["rx_bytes"].rates, found.notes[1]) == ([1, None, 1], "missed")


def test_a_reset_is_noted_only_on_the_port_that_had_it(rig):
    feed(rig, 0, 100, -50)
    assert [history(rig, place).notes[-1] for place in ("h1 p1", "h1 p2")] == ["reset", ""]


def test_retention_removes_each_period_in_turn_and_loses_no_total(rig):
    feed(rig, 0, 100, 100)
    kept = []
    for days in (2, 13, 76):
        rig.clock.advance(days * 86_400)
        rollups.maintain()
        kept.append((sorted(rows()), history(rig).counters["rx_bytes"].totals))
    assert kept == [([300, 3600, 21_600], [200]), ([3600, 21_600], [200]), ([21_600], [200])]
    rig.clock.advance(310 * 86_400)
    rollups.maintain()
    assert rows() == {}


def test_what_a_poll_wrote_for_a_device_just_removed_is_tidied_up(rig):
    feed(rig, 0, 100)
    late = [*Sample.objects.all(), *Poll.objects.all(), *PortRates.objects.all()]
    Device.objects.filter(name="h1").delete()
    for row in late:
        row.save()
    rollups.tidy_up()
    assert [model.objects.count() for model in (Sample, Poll, PortRates)] == [0, 0, 0]
