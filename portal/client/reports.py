"""What `plan` and `apply` print."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import click

from portal.client.runs import Result, Run
from portal.commands.files import printable

_SIGNS = {"add": "+", "update": "~", "remove": "-"}
_FINDINGS = {"clears": "Clears", "causes": "Causes", "leaves": "Leaves"}
_NAMED = 10
_VERDICTS = {
    "no_change": "No change.",
    "changes": "There are changes to apply.",
    "applied": "Applied.",
    "refused": "Refused. No device was written to.",
    "partly_applied": "Partly applied.",
    "waiting": "Waiting.",
    "rolled_back": "Failed and rolled back.",
    "unverified": "Applied, but not all of it could be read back.",
}


def finish(run: Run, result: Result, file: Path, *, applying: bool, as_json: bool) -> NoReturn:
    word = "applied" if applying and result == Result.CHANGES else result.name.lower()
    page = run.change and f"{run.portal.url}/changes/{run.change['id']}/"
    if as_json:
        nothing: dict[str, Any] = {
            "fabric": None,
            "differences": [],
            "unlisted": [],
            "unread": [],
            "change": None,
        }
        verdict = {"result": word, "message": run.message, "errors": run.errors, "url": page}
        click.echo(json.dumps(verdict | nothing | run.answer, indent=2))
    elif result == Result.INVALID:
        for path, messages in run.errors.items() or [("file", [run.message])]:
            for message in messages:
                click.echo(printable(f"{file if path == 'file' else path}: {message}"), err=True)
    else:
        lines = [*_differences(run.answer), *(_change(run.change, page) if run.change else ())]
        click.echo(printable("\n".join([*lines, f"{_VERDICTS[word]} {_why(run, result)}".rstrip()])))
    sys.exit(result)


def _why(run: Run, result: Result) -> str:
    if result == Result.WAITING and run.change["status"] == "planned":
        return "Another person must approve the change. Then apply the file again."
    return run.message


def _differences(answer: dict[str, Any]) -> Iterator[str]:
    for each in answer.get("differences", ()):
        yield f"{_SIGNS[each['action']]} {each['kind']} {each['name']}"
        for name in each["before"] | each["after"] if each["action"] != "remove" else ():
            old, new = (_shown(each[side].get(name)) for side in ("before", "after"))
            yield f"    {name}: {old} -> {new}" if each["action"] == "update" else f"    {name}: {new}"
    if unlisted := answer.get("unlisted"):
        yield f"Not in the file, and kept without --prune: {_some(unlisted)}."
    if unread := answer.get("unread"):
        yield (
            f"No commands can be planned until these have been read: {_some(unread)}. "
            "Store their credentials' secrets and confirm their keys, then apply the file again."
        )


def _change(change: dict[str, Any], page: str) -> Iterator[str]:
    if change["status"] == "no_change":
        return
    yield f"\nChange {change['id']} ({change['status'].replace('_', ' ')}): {page}"
    for step in change["steps"]:
        impact = "" if step["impact"] == "none" else f" [{step['impact'].replace('_', ' ')}]"
        status = f" ({step['status'].replace('_', ' ')})" if change["written"] else ""
        yield f"  Wave {step['wave']}, {step['device_name']}: {step['title']}{impact}{status}"
        details = [step["error"]] if change["written"] else [step["instructions"], *step["commands"]]
        yield from (f"      {line}" for line in details if line)
    preview = change["preview"]
    for key, label in _FINDINGS.items():
        for finding in preview.get(key, ()):
            yield f"  {label} {finding['code']}: {finding['summary']}"
    for limit in preview.get("limits", ()):
        yield f"  Not set on {limit['device']}: {limit['reason']}"
    yield from (f"  Note: {note}" for note in preview.get("notes", ()))
    for each in preview.get("acknowledgements", ()):
        yield f"  Needs --acknowledge {each['code']}: {each['text']}"
    yield from (f"  {each['name']}: {each['condition']}" for each in change["devices"] if each["condition"])


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return _some([str(each) for each in value]) or "(none)"
    return "(none)" if value in (None, "") else value if isinstance(value, str) else json.dumps(value)


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
