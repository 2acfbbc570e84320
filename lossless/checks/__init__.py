"""Judges a snapshot against its intent: one finding for one cause, and none for a healthy design."""

from collections.abc import Collection

from lossless.checks import (
    addresses,
    advisories,
    along_paths,
    attachments,
    back_pressure,
    buffers,
    cabling,
    causes,
    fallback,
    link_errors,
    persistence,
    port_findings,
    portals,
    reach,
    siblings,
    traffic,
)
from lossless.checks.catalogue import CHECKS
from lossless.checks.evaluation import Evaluation
from lossless.checks.survey import Survey
from lossless.collector import collector_paused
from lossless.findings import Report
from lossless.snapshot import Snapshot

__all__ = ["CHECKS", "Judge", "evaluate"]


class Judge:
    """Evaluates one fabric again and again. It judges the settings only when they may have moved."""

    def __init__(self) -> None:
        self._settled: Evaluation | None = None

    @collector_paused()
    def evaluate(self, snapshot: Snapshot, *, skip: Collection[str] = ()) -> Report:
        """`skip` names checks to leave out. Those that use counters are left out when there are none."""
        strangers = _strangers(snapshot)
        settings = snapshot.replace(
            activity={},
            read_at={},
            unreadable={name: why for name, why in snapshot.unreadable.items() if name not in strangers},
            unmanaged=tuple(name for name in snapshot.unmanaged if name not in strangers),
            read_only=tuple(name for name in snapshot.read_only if name not in strangers),
        )
        settled = self._settled
        if settled is None or settled.snapshot != settings:
            # So that a large fabric's are never both in memory.
            settled = self._settled = None
            settled = self._settled = _check_settings(settings)
        run = settled.with_activity(snapshot.activity)
        for name in strangers.difference(snapshot.unmanaged):
            reach.report_unread(run, name, snapshot.unreadable[name])
        return _check_counters(run).finish(skip)


@collector_paused()
def evaluate(snapshot: Snapshot, *, skip: Collection[str] = ()) -> Report:
    return Judge().evaluate(snapshot, skip=skip)


def _strangers(snapshot: Snapshot) -> set[str]:
    """Devices that were never read, have no cable and are in no network. No other's checks depend on them."""
    names = snapshot.unreadable.keys() - snapshot.states.keys()
    if names:
        names -= {end.device for link in (*snapshot.links, *snapshot.planned) for end in (link.a, link.b)}
        names -= {member.device for network in snapshot.intent.networks for member in network.members}
    return names


def _check_settings(snapshot: Snapshot) -> Evaluation:
    run = Evaluation(snapshot)
    # The order matters: each check leaves alone what an earlier one has explained.
    reach.check_readable(run)
    cabling.check_placement(run)
    cabling.check_plan(run)
    reach.check_links(run)

    survey = Survey(run)
    causes.check_lossy_switches(survey)
    causes.check_outsiders(survey)
    causes.check_untagged(survey)
    fallback.check_fallback(survey)
    causes.check_negotiation(survey)
    causes.check_mlag(survey)
    port_findings.report_remaining(survey)
    along_paths.check_marking_followed(survey)
    along_paths.check_routed_hops(survey)
    persistence.check_saved(survey)
    reach.check_connected(run)

    addresses.check_addresses(survey)
    addresses.check_duplicates(run)
    portals.check_portals(run)
    attachments.check_attachments(run)
    siblings.check_speed(run)
    siblings.check_fec(run)
    siblings.check_versions(run)
    siblings.check_storage_health(run)
    advisories.check_advisories(run)
    buffers.check_ecn_before_pfc(run)
    buffers.check_rdma_mtu(run)
    buffers.check_deadlock(run)
    return run


def _check_counters(run: Evaluation) -> Evaluation:
    # Too little headroom is a finding without counters, and a worse one with drops.
    buffers.check_headroom(run)
    if run.snapshot.activity:
        traffic.check_polled(run)
        link_errors.check_link_errors(run)
        link_errors.check_flapping(run)
        back_pressure.check_pause_storms(run)
        traffic.check_class_in_use(run)
        traffic.check_drops(run)
        traffic.check_congestion_control(run)
        traffic.check_retransmissions(run)
    return run
