import threading

import pytest

from core.leases import Holder, LeaseLost
from inventory.models import Fabric
from provisioning import crew
from provisioning.models import Change, Status
from provisioning.running.journal import Journal, Mark


def test_the_starting_thread_handles_each_item_before_its_own_thread_goes_on():
    handled = {}

    def handle(items):
        handled.update(dict.fromkeys(items, threading.get_ident()))

    def work(name):
        crew.together(handle, name)
        return handled[name]

    assert crew.each(work, "abcde", threads=3) == dict.fromkeys("abcde", threading.get_ident())


def test_a_failure_to_record_stops_every_thread_that_waited_for_it_and_no_other():
    went_on = []

    def refuse(_items):
        raise LeaseLost

    def work(name):
        crew.together(refuse if name in "ab" else len, name)
        went_on.append(name)

    with pytest.raises(LeaseLost):
        crew.each(work, "abcd", threads=2)
    assert sorted(went_on) == ["c", "d"]


def test_threads_that_keep_pace_are_served_together_without_waiting_out_the_time():
    batches, started = [], threading.Barrier(3)

    def work(name):
        started.wait()
        for _ in range(2):
            crew.together(batches.append, name, gather_seconds=3600)

    crew.each(work, "abc", threads=3)
    assert list(map(sorted, batches)) == [["a", "b", "c"]] * 2


def test_a_device_that_hangs_does_not_hold_up_the_records_of_others():
    recorded = threading.Event()

    def work(name):
        return recorded.wait(10) if name == "hung" else crew.together(lambda _: recorded.set(), name)

    assert crew.each(work, ["hung", "well"], threads=2) == {"hung": True, "well": None}


@pytest.fixture
def journal(db):
    fabric, holder = Fabric.objects.create(name="fabric"), Holder()
    holder.acquire("job")
    change = Change.objects.create(
        fabric=fabric, status=Status.RUNNING, base_revision=0, base_intent={}, intent={}
    )
    target = change.targets.create(name="switch")
    for number in range(101):
        change.steps.create(target=target, number=number, wave=1, stage=1, document={}, transcript="> a\n")
    return Journal(change, holder)


def stored(journal):
    return list(journal.change.steps.values_list("status", "edits_applied", "in_doubt", "transcript"))


def test_steps_that_are_marked_together_each_keep_their_own_values(journal):
    fields = [{"edits_applied": n, "in_doubt": n == 7, "transcript": f"> a\n{n}% '\0"} for n in range(101)]
    journal.mark_all(list(map(Mark, journal.steps, fields)))
    journal.mark(journal.steps[0], status="running")
    assert stored(journal) == [
        ("pending" if n else "running", n, n == 7, f"> a\n{n}% '\ufffd") for n in range(101)
    ]


@pytest.mark.parametrize(
    "lose",
    [lambda journal: journal.holder.end_in(1), lambda _: Change.objects.update(status=Status.INTERRUPTED)],
    ids=["lease", "change"],
)
def test_nothing_is_marked_by_a_worker_that_no_longer_holds_the_change(journal, lose):
    lose(journal)
    with pytest.raises(LeaseLost):
        journal.mark_all([Mark(step, {"edits_applied": 1}) for step in journal.steps])
    assert set(stored(journal)) == {("pending", 0, False, "> a\n")}
