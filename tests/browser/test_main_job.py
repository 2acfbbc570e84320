"""Raising storage's share of every link from 50% to 60% on a live cluster, by clicking."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from lab import scenarios
from portal.commands.demo_fabrics import described, faults
from tests.browser.steps import approve_and_apply, expect_status, follow, inspect, look, press

TICKET = "https://tickets.example/CHG-1042"
RAISES = re.compile("(percent|Percentage) 60")


def edit_the_design(page):
    follow(page, "Profiles")
    follow(page, faults.DESIGN["name"])
    follow(page, "Change it on the devices")
    press(page, "Next")
    press(page, "Next")
    storage = page.locator("[name$=classes_0_percent]")
    storage.fill("60")
    press(page, "Next")
    expect(page.get_by_text("Shares total 110%")).to_be_visible()
    inspect(page, "shares-refused")
    page.locator("[name$=classes_2_percent]").fill("38")
    press(page, "Back")
    press(page, "Next")
    page.get_by_label("Maximum threshold").fill("1400")
    page.reload()
    expect(storage).to_have_value("60")
    expect(page.get_by_label("Maximum threshold")).to_have_value("1400")
    page.get_by_label("Maximum threshold").fill("1500")
    press(page, "Next")
    page.get_by_label("Ticket").fill(TICKET)
    page.get_by_role("button", name="Preview the commands").dblclick()


def approve(operator, approver):
    """The operator looks away meanwhile, which is quicker than waiting for the page to notice."""
    expect_status(operator, "Planned")
    change = operator.url
    operator.goto("about:blank")
    approver.goto(change)
    press(approver, "Approve this plan")
    expect_status(approver, "Approved")
    operator.goto(change)


def apply_in_a_window(page):
    """One of an hour that opens in a moment, typed in the browser's own zone."""
    opens = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=2)
    window = {"Start at": opens, "Window closes at": opens + timedelta(hours=1)}
    for label, moment in window.items():
        # The box takes no seconds that are zero.
        page.get_by_label(label).fill(f"{moment.astimezone():%Y-%m-%dT%H:%M:%S}".removesuffix(":00"))
    press(page, "Apply")
    return window.values()


def test_shares_are_changed_a_side_at_a_time_and_no_host_loses_both_paths(lab, serve, sign_in):
    built = scenarios.dual_sided(lab, "nxos", "windows", lossless=scenarios.DEMO_DESIGN)
    lab.set_load(scenarios.DEMO_LOAD)
    sw_a, sw_b = built.switches
    portal = serve(
        described.fabric("Hall 1", built.devices, profile=faults.DESIGN, networks=described.networks(built))
    )
    portal.api("PATCH", "fabrics/1/", {"soak_seconds": 0, "poll_interval_seconds": 30})
    operator, approver = sign_in(portal, "operator"), sign_in(portal, "approver")
    said = operator.locator("main .notice[role=status]:visible")
    assert operator.request.get("/demo/").status == 404
    expect(operator.get_by_text("Demo tour")).to_have_count(0)

    def run(ending):
        approve(operator, approver)
        press(operator, "Apply")
        expect_status(operator, ending)

    edit_the_design(operator)
    expect_status(operator, "Planned")
    assert portal.api("GET", "changes/")["count"] == 1
    expect(said).to_contain_text("Traffic may be dropped on sw-a and sw-b.")
    expect(operator.get_by_text("Ports affected").first).to_contain_text("Ethernet1/16")
    expect(operator.get_by_text("They go one node at a time")).to_be_visible()
    inspect(operator, "shares-planned")

    approve(operator, approver)
    by_hand = ("class type queuing c-out-8q-q3", "bandwidth remaining percent 45")
    sw_a.configure("policy-map type queuing STORAGE_OUT", *by_hand)
    opens, closes = apply_in_a_window(operator)
    expect_status(operator, "Stale")
    stale = portal.api("GET", "changes/1/")
    times = [datetime.fromisoformat(stale[name]) for name in ("window_start", "window_end", "finished_at")]
    assert (times[:2], times[2] >= opens) == ([opens, closes], True)
    expect(said).to_contain_text("sw-a has been changed since this was planned.")

    press(operator, "Plan again")
    expect_status(operator, "Planned")
    lab.unplug(sw_b, "Ethernet1/1")
    run("Refused")
    expect(said).to_contain_text("h1 SLOT 3 Port 2 is down.")
    look(operator, "shares-one-path")
    assert [device.writes for device in built.devices] == [[]] * 4
    lab.plug_in(sw_b, "Ethernet1/1")

    start = sw_a.running()
    sw_a.faults.reject(matching="percent 60")
    press(operator, "Plan again")
    run("Rolled back")
    expect(operator.get_by_role("row", name="sw-a Restored.")).to_be_visible()
    expect(operator.get_by_role("row", name="sw-b Untouched.")).to_be_visible()
    assert (sw_a.running(), sw_b.writes) == (start, [])

    press(operator, "Plan again")
    approve_and_apply(operator, approver)
    raised = [each.device for each in lab.commands if each.outcome == "done" and RAISES.search(each.line)]
    assert (raised, lab.outages) == (["sw-a", "sw-b", "h1", "h2"], [])
    assert [each.saved() for each in built.switches] == [each.running() for each in built.switches]

    follow(operator, "Changes")
    operator.get_by_label("Ticket").fill(TICKET)
    operator.get_by_label("Ticket").press("Enter")
    operator.wait_for_url("**/changes/?*ticket=*")
    follow(operator, "Change 4")
    expect(operator.get_by_role("link", name=TICKET)).to_have_attribute("href", TICKET)
    operator.locator(".step summary").first.click()
    for proof in ("priority 3, 50%", "priority 3, 60%", "Approved by", "> bandwidth remaining percent 60"):
        expect(operator.get_by_text(proof).first).to_be_visible()
    inspect(operator, "shares-applied")
