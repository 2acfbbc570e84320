"""The drop watch, given each poll's counters in turn."""

from types import SimpleNamespace

import pytest

from lossless.counters import Counters
from lossless.values import PortRef
from provisioning.running.soak import DropWatch

PORT = PortRef("sw-a", "e1")
QUIET = {"rx_drops": 500, "crc_errors": 9000}


def watch_over(*polls):
    """One that has learnt that the port is quiet. None is a poll that fails."""
    replies = ({"sw-a": Counters(ports={"e1": each})} if each else {} for each in (QUIET, QUIET, *polls))
    watch = DropWatch(SimpleNamespace(poll=lambda _: next(replies)), {PORT}, lambda: None)
    watch.learn_usual(5)
    return watch


def dropped(count):
    return QUIET | {"rx_drops": 500 + count}


@pytest.mark.parametrize(
    "polls",
    [
        pytest.param([QUIET, QUIET | {"rx_drops": 0}, QUIET | {"rx_drops": 0}], id="one-counter-cleared"),
        pytest.param([QUIET, {"rx_drops": 500}, QUIET], id="one-counter-unread"),
        pytest.param([{"rx_drops": 500}, QUIET, QUIET], id="one-counter-unread-at-first"),
    ],
)
def test_old_errors_are_not_taken_for_new_ones(clock, polls):
    assert watch_over(*polls).watch(10, ignoring=set()) == ""


def test_a_port_that_missed_the_first_poll_is_still_watched(clock):
    worse = watch_over(None, QUIET, dropped(1000)).watch(10, ignoring=set())
    assert worse == "sw-a e1 lost 100 frames a second, up from 0."


def test_drops_that_were_expected_partway_do_not_become_the_norm(clock):
    watch = watch_over(QUIET, dropped(1000), dropped(1000), dropped(2000))
    assert watch.watch(5, ignoring={PORT}) == ""
    assert watch.watch(5, ignoring=set()) == "sw-a e1 lost 200 frames a second, up from 0."
