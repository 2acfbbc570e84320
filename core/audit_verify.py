"""Walks the audit chain and names the first record that was tampered with."""

from dataclasses import dataclass
from itertools import chain, pairwise

from core import audit
from core.models import AuditHead, AuditRecord


@dataclass(frozen=True)
class Verdict:
    intact: bool
    message: str


def verify() -> Verdict:
    # The note is written after its record commits, so reading it first is safe while others write.
    try:
        noted_id, noted_mac = audit.noted_head()
    except ValueError:
        return Verdict(False, "The audit-head file is damaged, so a cut-off tail cannot be ruled out.")
    with audit.action() as head:
        newest = AuditRecord.objects.values_list("id", flat=True).first() or 0
    records = AuditRecord.objects.filter(id__lte=newest).order_by("id").iterator(chunk_size=2000)
    last_id, last_mac = 0, ""
    for entry, following in pairwise(chain(records, [None])):
        assert entry is not None
        if fault := _fault(entry, following, last_id, last_mac, head):
            return Verdict(False, fault)
        if entry.id == noted_id and entry.mac != noted_mac:
            return Verdict(False, f"Record {noted_id} was removed: the log was cut short and then continued.")
        last_id, last_mac = entry.id, entry.mac
    reached = max(noted_id, head.last_id)
    if last_id < reached:
        return Verdict(
            False, f"Record {last_id + 1} was removed: the log ends early, and had reached {reached}."
        )
    if last_id and not noted_id:
        return Verdict(False, "The audit-head file is missing, so a cut-off tail cannot be ruled out.")
    return Verdict(True, f"All {last_id} records are intact.")


def _fault(
    entry: AuditRecord, following: AuditRecord | None, last_id: int, last_mac: str, head: AuditHead
) -> str:
    genuine = audit.signature(entry) == entry.mac
    if genuine and entry.previous_mac == last_mac:
        return (
            ""
            if entry.id == last_id + 1
            else f"Record {last_id + 1} was altered: it is now numbered {entry.id}."
        )
    # The chain passes over an inserted record: what comes next still points at what came before.
    if (following.previous_mac if following else head.mac) == last_mac:
        return f"Record {entry.id} was inserted."
    if genuine or entry.id > last_id + 1:
        return f"Record {last_id + 1} was removed."
    return f"Record {entry.id} was altered."
