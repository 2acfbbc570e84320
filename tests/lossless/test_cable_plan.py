from lossless.checks import evaluate
from lossless.findings import Outcome
from tests.lossless.fabrics import two_sided


def recabled(*cables):
    """The report on a healthy fabric, planned as it was built, after these cables were plugged in."""
    fabric = two_sided(hosts=3).add_port("sw-a e9", "A")
    planned = tuple(fabric.links)
    fabric.leave("A", "sw-a e9").uncable(*(place for cable in cables for place in cable))
    for cable in cables:
        fabric.cable(*cable)
    return evaluate(fabric.snapshot().replace(planned=planned))


def told(report):
    return [(f"{f.severity} {f.code} {f.device}", f.expected, f.actual, f.fix) for f in report.findings]


def test_crossed_sides_name_the_planned_and_observed_ports_in_one_finding():
    assert told(recabled(("h2 p1", "sw-b e2"), ("h2 p2", "sw-a e2"))) == [
        (
            "critical miscabled h2",
            "h2 p1 to sw-a e2; h2 p2 to sw-b e2",
            "h2 p1 to sw-b e2; h2 p2 to sw-a e2",
            "Swap these two: the cables in h2 p1 and h2 p2.",
        )
    ]


def test_a_harmless_swap_is_one_warning_on_the_switch():
    assert told(recabled(("h1 p1", "sw-a e2"), ("h2 p1", "sw-a e1"))) == [
        (
            "warning cable_plan sw-a",
            "sw-a e1 to h1 p1; sw-a e2 to h2 p1",
            "sw-a e1 to h2 p1; sw-a e2 to h1 p1",
            "Swap these two: the cables in sw-a e1 and sw-a e2. If the plan is wrong, correct it instead.",
        )
    ]


def test_a_cable_in_a_spare_port_is_to_be_moved():
    [fix] = [each.fix for each in recabled(("h1 p1", "sw-a e9")).findings if each.code == "cable_plan"]
    assert fix.startswith("Move the cable of h1 p1 from sw-a e9 to sw-a e1.")


def test_a_plan_that_lldp_does_not_confirm_is_not_a_pass():
    report = recabled()
    assert report.findings == ()
    assert {each.outcome for each in report.results if each.code == "cable_plan"} == {Outcome.NOT_CHECKED}
