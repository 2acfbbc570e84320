"""Actions on imports: upload and preview, then confirm. Small ones are done at once, and large ones by a job."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db import connection
from django.db.models import F
from django.utils import timezone

from core import audit, encryption, jobs
from core.access import PORTAL, Actor, Right
from core.errors import Conflict
from core.models import AuditRecord, Lease, User
from core.text import storable
from inventory import batches, cable_plan
from inventory.models import Credential, Fabric, Import, ImportContent
from inventory.sheets import reading
from inventory.sheets.device_rows import DeviceRows
from inventory.sheets.port_rows import PortRows
from inventory.sheets.preview import OUTCOMES, Line, Plan
from inventory.sheets.reading import File, Table

JOB = "import"
MOST_ROWS_WITHOUT_A_JOB = 2000
MOST_UNPACKED_WITHOUT_A_JOB = 2**20
MOST_ALTERATIONS_SHOWN = 10_000

Status = Import.Status

_REMARK = "Rows that "
_SHOWN_FIRST = ("skipped", *OUTCOMES)


def start(
    actor: Actor,
    fabric: Fabric,
    uploads: "Sequence[UploadedFile[Any]]",
    *,
    credential: Credential | None = None,
    confirm: bool = False,
) -> Import:
    """Check the files. With `confirm`, import them too if nothing is wrong."""
    actor.require(Right.OPERATE, fabric.pk)
    if credential and credential.fabric_id != fabric.pk:
        raise ValidationError({"credential": "Choose one of this fabric's credentials."})
    reading.require_small([each.size or 0 for each in uploads])
    files = [File(storable(each.name or "file")[:100], each.read()) for each in uploads]
    upload = Import(
        fabric=fabric,
        name=", ".join(file.name for file in files),
        author=actor.name,
        credential=credential,
        status=Status.IMPORTING if confirm else Status.CHECKING,
    )
    content = ImportContent(upload=upload)
    if reading.unpacked_size(files) > MOST_UNPACKED_WITHOUT_A_JOB:
        content.files = encryption.encrypt(
            json.dumps([(name, b64encode(data).decode()) for name, data in files])
        )
    else:
        _read(upload, content, files)
    with audit.action():
        upload.save()
        audit.record(actor, "import.uploaded", upload)
        _hand_over(actor, upload, content)
    return _work_unless_queued(actor, upload, content)


def confirm(actor: Actor, upload: Import) -> Import:
    """Do what the preview showed."""
    actor.require(Right.OPERATE, upload.fabric_id)
    with audit.action():
        upload.refresh_from_db()
        if upload.status != Status.READY:
            raise Conflict(f"This import is {upload.status}, so it cannot be confirmed.")
        upload.status, upload.error, upload.rows_checked = Status.IMPORTING, "", 0
        content = ImportContent.objects.get(upload=upload)
        if _needs_a_job(upload, content):
            upload.save()
            _hand_over(actor, upload, content)
        else:
            # In this transaction, so that a second click finds it done.
            _work(actor, upload, content)
    return upload


def lines_of(upload: Import) -> list[Line]:
    """Every problem, or if there is none, the alterations: those that remove or replace something first."""
    stored = ImportContent.objects.filter(upload=upload).values_list("lines", flat=True).first()
    return [Line(*line) for line in stored or ()]


def _needs_a_job(upload: Import, content: ImportContent) -> bool:
    return bool(content.files) or upload.rows > MOST_ROWS_WITHOUT_A_JOB


def _hand_over(actor: Actor, upload: Import, content: ImportContent) -> None:
    if _needs_a_job(upload, content):
        content.user_id, content.address = actor.user.pk if actor.user else None, actor.address
        content.save()
        jobs.enqueue(JOB, fabric_id=upload.fabric_id, subject_id=upload.pk, actor=actor)


def _work_unless_queued(actor: Actor, upload: Import, content: ImportContent) -> Import:
    if not _needs_a_job(upload, content):
        try:
            _work(actor, upload, content)
        except Exception:
            abandon(upload.pk, "The import hit an internal error. The portal's log has the details.")
            raise
    return upload


def run(import_id: int) -> dict[str, Any]:
    """The job's part."""
    content = ImportContent.objects.select_related("upload__fabric").filter(upload=import_id).first()
    if content is None or not content.upload.busy:
        return {}
    upload = content.upload
    try:
        actor = Actor(User.objects.get(pk=content.user_id), content.address) if content.user_id else PORTAL
        actor.require(Right.OPERATE, upload.fabric_id)
        if content.files:
            files = [
                File(name, b64decode(data)) for name, data in json.loads(encryption.decrypt(content.files))
            ]
            _read(upload, content, files, _reporter(upload, "rows"))
            Import.objects.filter(pk=upload.pk).update(rows=upload.rows)
    except (User.DoesNotExist, PermissionDenied):
        abandon(import_id, "Whoever asked for this may no longer edit the fabric.")
    except ValidationError as error:
        abandon(import_id, " ".join(error.messages))
    else:
        _work(actor, upload, content)
    return {"status": Import.objects.filter(pk=import_id).values_list("status", flat=True).first()}


def abandon(import_id: int, why: str) -> None:
    """Nothing was imported: an import is marked done in the transaction that does it."""
    busy = Import.objects.filter(pk=import_id, status__in=(Status.CHECKING, Status.IMPORTING))
    if busy.update(status=Status.FAILED, error=why):
        ImportContent.objects.filter(upload=import_id).delete()


def _reporter(upload: Import, field: str) -> Callable[[int], None]:
    def report(count: int) -> None:
        Import.objects.filter(pk=upload.pk).update(**{field: count})

    return report


def _read(
    upload: Import,
    content: ImportContent,
    files: list[File],
    progress: Callable[[int], None] = lambda _: None,
) -> None:
    tables, upload.notes = reading.read(files, progress)
    upload.rows = sum(len(table.rows) for table in tables)
    if not upload.rows:
        raise ValidationError({"file": "There are headers, but no rows beneath them."})
    content.files, content.tables = "", tables


def _plan(upload: Import, content: ImportContent) -> Plan:
    tables = [Table(*table) for table in content.tables]
    plan = Plan(_reporter(upload, "rows_checked"))
    devices = DeviceRows(plan, upload.fabric, Credential.objects.filter(pk=upload.credential_id or 0).first())
    devices.check(tables)
    PortRows(plan, devices).check(tables)
    return plan


def _work(actor: Actor, upload: Import, content: ImportContent) -> None:
    """Rows are checked before the lock is taken, and again under it only if the fabric has moved meanwhile."""
    since = AuditRecord.objects.values_list("id", flat=True).first() or 0
    importing, previewed = upload.status == Status.IMPORTING, upload.digest
    plan = _plan(upload, content)
    _reporter(upload, "rows_checked")(upload.rows)
    _describe(upload, content, plan)
    with audit.action():
        began = timezone.now()
        if importing and not plan.problems:
            try:
                with audit.action():
                    _save(actor, upload, content, plan, previewed, since)
            except Conflict as error:
                upload.error = str(error)
        upload.save()
        content.save()
        _keep_leases_alive(began)


def _describe(upload: Import, content: ImportContent, plan: Plan) -> None:
    upload.rows_checked = upload.rows
    upload.notes = [note for note in upload.notes if not note.startswith(_REMARK)] + [
        f"{_REMARK}{remark}: {count:,}." for remark, count in plan.remarks.items() if count
    ]
    if plan.problems:
        order = {table[1]: place for place, table in enumerate(content.tables)}
        lines = sorted(plan.problems.values(), key=lambda line: (order[line.sheet], line.row))
        upload.status, upload.counts, content.tables = Status.INVALID, {}, []
    else:
        lines = sorted(plan.lines, key=lambda line: _SHOWN_FIRST.index(line.outcome))[:MOST_ALTERATIONS_SHOWN]
        upload.status, upload.counts, upload.digest = Status.READY, plan.summary(), plan.digest()
    content.lines = storable(lines)


def _save(
    actor: Actor, upload: Import, content: ImportContent, plan: Plan, previewed: str, since: int
) -> None:
    """After a Conflict, the import stays ready for another try."""
    batches.require_room(len(plan.edits) + len(plan.cables))
    if AuditRecord.objects.filter(fabric_id=upload.fabric_id, id__gt=since).exists():
        batches.require_room(upload.rows)
        plan = _plan(upload, content)
        _describe(upload, content, plan)
    if plan.problems:
        return
    if previewed not in ("", upload.digest):
        raise Conflict("The fabric has changed since the preview. This is what the import would do now.")
    batches.write(actor, upload.fabric, plan.edits, detail=f"From import {upload.pk}.")
    if plan.cables:
        cable_plan.plan(actor, upload.fabric, plan.cables)
    audit.record(actor, "import.finished", upload, after=upload.counts)
    upload.status, content.tables = Status.IMPORTED, []


def _keep_leases_alive(since: datetime) -> None:
    """SQLite has one writer, so no lease could be renewed, or taken over, since this transaction began."""
    held = timezone.now() - since
    if connection.vendor == "sqlite" and held.total_seconds() > 1:
        Lease.objects.filter(expires_at__gt=since).update(expires_at=F("expires_at") + held)
