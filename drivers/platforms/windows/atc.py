"""Network ATC's intents, as read."""

from collections.abc import Sequence

from drivers.platforms.windows import queries
from drivers.platforms.windows.host import AtcIntent, Host
from drivers.platforms.windows.report import Report

FAILED = "failed on"

_SWITCHES = {"True": "1", "False": "0"}


def label_of(intent: AtcIntent) -> str:
    return f"Network ATC intent {intent.name}"


def when_applied(intent: AtcIntent) -> str:
    """It names the overrides, so that an earlier success is never taken for a later change's."""
    values = [f"{name} {value}" for name, value in sorted((intent.qos | intent.properties).items())]
    if intent.vlans:
        values.append(f"VLANs {'/'.join(map(str, intent.vlans))}")
    return f"applied on every node, with {', '.join(values) or 'its defaults'}"


def with_intents(host: Host, report: Report) -> Host:
    intents = [
        AtcIntent(
            name=row.intent_name,
            storage=row.is_storage_intent_set,
            adapters=tuple(row.net_adapter_names_as_list),
            qos=_overrides(report, row, queries.QOS_OVERRIDES),
            properties=_overrides(report, row, queries.ADAPTER_OVERRIDES),
            vlans=tuple(row.vlans),
            assigns_addresses=row.is_storage_intent_set and row.assigns_addresses,
        )
        for row in report.rows(queries.INTENTS) or ()
    ]
    if not intents:
        return host
    report.rows(queries.INTENT_STATUS)
    cluster = report.first(queries.CLUSTER) if is_clustered(report) else None
    return host.replace(
        intents=tuple(sorted(intents, key=lambda intent: intent.name)),
        cluster=cluster.name if cluster else None,
        nodes=tuple(sorted(row.name for row in report.rows(queries.NODES) or ())) if cluster else (),
    )


def is_clustered(report: Report) -> bool:
    """The service is there, but disabled, on a server that has the feature and is in no cluster."""
    services = report.rows(queries.SERVICES) or ()
    return any(row.name == "ClusSvc" and row.start_type != "Disabled" for row in services)


def _overrides(report: Report, row: queries.IntentRow, paths: Sequence[str]) -> dict[str, int]:
    values = {}
    for path in paths:
        text = str((row.model_extra or {}).get(path, ""))
        if (number := _SWITCHES.get(text, text)).isdecimal():
            values[path.partition(".")[2]] = int(number)
        elif text:
            report.note(queries.INTENTS, f"{path} is {text!r}, which could not be written back")
    return values


def statuses(host: Host, report: Report) -> dict[str, str]:
    """Done is Success and Completed on every node. Failed can stand beside Completed."""
    rows = report.rows(queries.INTENT_STATUS) if host.intents else None
    found = {}
    for intent in host.intents if rows is not None else ():
        own = {row.host.casefold(): row for row in rows or () if row.intent_name == intent.name}
        failed = [
            f"{name} ({row.error})" if row.error else name
            for name, row in sorted(own.items())
            if row.configuration_status == "Failed"
        ]
        done = {
            name
            for name, row in own.items()
            if (row.configuration_status, row.provisioning_status) == ("Success", "Completed")
        }
        waiting = sorted({*own, *map(str.casefold, host.nodes)} - done)
        if failed:
            found[label_of(intent)] = f"{FAILED} {', '.join(failed)}"
        elif waiting or not own:
            found[label_of(intent)] = f"not yet applied on {', '.join(waiting) or 'any node'}"
        else:
            found[label_of(intent)] = when_applied(intent)
    return found
