"""The whole report as one file."""

from typing import Any

from django.http import StreamingHttpResponse
from django.template.loader import render_to_string

from core import exports
from core.access import Actor
from core.exports import Sheet
from portal.compliance import sections
from portal.compliance.report import ComplianceReport

FORMATS = ("html", "xlsx", "json")


def download(actor: Actor, report: ComplianceReport, kind: str) -> StreamingHttpResponse:
    name = f"compliance {report.fabric_name} {report.generated_at:%Y-%m-%d}"
    period = f"Compliance report from {report.since} to {report.until}"
    if kind == "xlsx":
        return exports.download(actor, name, kind, _sheets(report), fabric_id=report.fabric, query=period)
    if kind == "json":
        text = report.model_dump_json()
    else:
        context = {"sections": sections.sections_of(report), "devices": sections.described(report.devices)}
        text = render_to_string("compliance/file.html", context | {"report": report})
    body = StreamingHttpResponse([text])
    response = exports.attachment(actor, body, name, kind, fabric_id=report.fabric, query=period)
    if kind == "html":
        response["Content-Type"] = "text/html; charset=utf-8"
    return response


def _sheets(report: ComplianceReport) -> list[Sheet]:
    facts: list[list[Any]] = [
        ["Fabric", report.fabric_name],
        ["Made", report.generated_at],
        ["Made by", report.generated_by],
        ["Period", f"{report.since} to {report.until} ({report.time_zone})"],
        ["Results as of", report.checked_at],
        ["Health", f"{report.status.capitalize()}. {report.doubt}".strip()],
    ]
    if design := report.design:
        facts += [["Design", f"Revision {design.revision}, by {design.author}"]]
        facts += [["Profile", each] for each in design.profiles] + [
            ["Network", each] for each in design.networks
        ]
    tables = [Sheet(each.title, each.headers, each.rows) for each in sections.sections_of(report)]
    devices = report.devices
    return [
        Sheet("Report", ["Fact", "Value"], facts),
        *tables,
        Sheet(
            "Devices",
            ["Device", "Platform", "Model", "Version", "Serial", "Read"],
            (
                [each.name, each.platform, each.model, each.version, each.serial, each.read_at]
                for each in devices
            ),
        ),
        Sheet(
            "Results",
            ["Device", "Result", "Checks", "Evidence"],
            ([each.name, *verdict] for each in devices for verdict in sections.verdicts_of(each)),
        ),
        Sheet(
            "Settings read",
            ["Device", "Ports", "In force"],
            ([each.name, *reading] for each in devices for reading in sections.readings_of(each)),
        ),
    ]
