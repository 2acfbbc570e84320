"""Adopting a fabric as it runs. Nothing here writes to a device, or contacts one that was not picked."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError

from core import audit
from core.access import Actor, Right
from core.errors import Conflict
from inventory import cable_plan, devices, fabrics, intents, snapshots
from inventory.models import Device, Endpoint, Fabric
from inventory.states import states_of
from lossless.adoption import neighbours
from lossless.adoption.neighbours import Offer
from lossless.adoption.proposal import Proposal, propose
from lossless.adoption.review import Review, review
from lossless.collector import collector_paused
from lossless.intent import Intent
from lossless.snapshot import Snapshot

_CABLING_FAULTS = ("miscabled", "single_switch")


@dataclass(frozen=True)
class Found:
    """The design that a fabric's devices were last seen to follow."""

    revision: int
    snapshot: Snapshot
    proposal: Proposal

    @cached_property
    def intent(self) -> Intent:
        return self.proposal.added_to(self.snapshot.intent)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.intent.model_dump_json().encode()).hexdigest()

    @cached_property
    def review(self) -> Review:
        return review(self.snapshot.replace(intent=self.intent))


def find(fabric: Fabric) -> Found:
    revision, snapshot = intents.current_number(fabric), snapshots.snapshot_of(fabric)
    managed_at = Endpoint.objects.filter(device__fabric=fabric).values_list("address", flat=True)
    return Found(revision, snapshot, propose(snapshot, set(managed_at)))


def accept(
    actor: Actor, fabric: Fabric, *, digest: str, skip: Collection[str] = (), plan_cables: bool = True
) -> Intent:
    """Add what was found to the intent. `digest` proves which proposal was seen; `skip` names networks."""
    actor.require(Right.OPERATE, fabric.pk)
    # On a large fabric this takes a while, so it is done before the lock and checked under it.
    found = find(fabric)
    if digest != found.digest:
        raise Conflict("The devices or the intent have changed since this was proposed. Look at it again.")
    proposed = {each.network.name for each in found.proposal.networks}
    if unknown := set(skip) - proposed:
        raise ValidationError({"skip": f"No network named {min(unknown)} was proposed."})
    if not proposed - set(skip) and not found.proposal.attachments:
        raise Conflict("There is nothing to accept.")
    intent = found.proposal.added_to(found.snapshot.intent, skip)
    doubted = {each.device for each in found.review.odd_ones if each.code in _CABLING_FAULTS}
    with audit.action():
        fabrics.require_idle(fabric.pk)
        if intents.current_number(fabric) != found.revision:
            raise Conflict("The intent has just changed. Look at the proposal again.")
        audit.record(actor, "fabric.adopted", fabric, after={"networks": sorted(proposed - set(skip))})
        intents.revise(actor, fabric, intent)
        if plan_cables:
            links = fabric.links.exclude(a__device__name__in=doubted).exclude(b__device__name__in=doubted)
            cable_plan.accept(actor, fabric, cable_plan.unplanned(links))
    return intent


def read_all(actor: Actor, fabric: Fabric) -> int:
    """Test access to the devices that have not been read, and read the others again."""
    actor.require(Right.OPERATE, fabric.pk)
    with audit.action():
        reachable = fabric.devices.filter(managed=True).exclude(endpoints=None)
        for device in reachable:
            (devices.test_access if device.error or not device.read_at else devices.discover)(actor, device)
    return len(reachable)


def confirm_keys(actor: Actor, fabric: Fabric, fingerprints: Mapping[int, str]) -> None:
    """By device id. All or none, and only first keys: one that has changed is confirmed by itself."""
    actor.require(Right.OPERATE, fabric.pk)
    with audit.action():
        rows = fabric.devices.in_bulk(fingerprints)
        for pk, fingerprint in fingerprints.items():
            if (
                pk not in rows
                or not rows[pk].endpoints.filter(presented=fingerprint, was_pinned=False).exists()
            ):
                raise ValidationError(
                    {"keys": f"Device {rows.get(pk, pk)} is not waiting with that first key."}
                )
            devices.confirm_identity(actor, rows[pk], fingerprint)


@collector_paused()
def offers(fabric: Fabric) -> list[Offer]:
    return neighbours.offers(states_of(fabric), list(fabric.devices.values_list("name", flat=True)))


def add_neighbours(actor: Actor, fabric: Fabric, picks: Sequence[Mapping[str, Any]]) -> list[Device]:
    """Add all of these or none, and ask each that has a credential for its key. The rest are plain records.

    A pick holds an offer's `key` and a device's fields. It must give the address itself: the one that
    a neighbour advertises is only ever a suggestion. Errors are keyed by position, as in `3.address`.
    """
    actor.require(Right.OPERATE, fabric.pk)
    offered, rows = {each.key: each for each in offers(fabric)}, []
    for position, pick in enumerate(picks):
        values = {name: value for name, value in pick.items() if name != "key" and value not in ("", None)}
        if pick["key"] not in offered:
            raise ValidationError({f"{position}.key": "No such neighbour is heard now."})
        if "credential" not in values:
            values = {"managed": False} | {name: values[name] for name in values.keys() & {"name", "address"}}
        rows.append((Device(), {"fabric": fabric, "name": offered[pick["key"]].name} | values))
    with audit.action():
        added = devices.save_many(actor, rows)
        for device in added:
            if device.managed:
                devices.test_access(actor, device)
    return added
