import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click

from lossless.checks import CHECKS, evaluate
from lossless.findings import Outcome, Report
from lossless.snapshot_file import BadDocument, load_snapshot
from lossless.wording import listed
from portal.commands.files import BadInput, printable, read_text

CLEAN, FINDINGS, INCOMPLETE = 0, 1, 3
# An export of a thousand devices is far larger than any one configuration.
MAX_SNAPSHOT_BYTES = 100 * 2**20


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the findings and every check's result, as JSON.")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
def command(as_json: bool, file: Path) -> None:
    """Judge a fabric snapshot, in YAML or JSON, offline.

    Exits with 0 if it is clean, 1 with findings, 2 for bad input, and 3 if there are no findings but
    some checks could not run.
    """
    try:
        report = evaluate(load_snapshot(read_text(file, MAX_SNAPSHOT_BYTES)))
    except BadDocument as error:
        raise BadInput(printable(f"{file}: {error}")) from None
    click.echo(report.model_dump_json(indent=2) if as_json else printable("\n".join(_lines(report))))
    outcomes = {result.outcome for result in report.results}
    proved = Outcome.PASS in outcomes and Outcome.NOT_CHECKED not in outcomes
    sys.exit(FINDINGS if report.findings else CLEAN if proved else INCOMPLETE)


def _lines(report: Report) -> Iterator[str]:
    for finding in report.findings:
        yield f"{finding.severity.upper()} {finding.code} {finding.device} {finding.port}".rstrip()
        yield f"  {finding.summary}"
        details = {
            "Expected": finding.expected,
            "Actual": finding.actual,
            "Affects": listed(finding.affected, 10),
            "Fix": finding.fix,
        }
        yield from (f"  {label + ':':<10}{text}" for label, text in details.items() if text)
        yield ""
    unchecked = defaultdict(list)
    for result in report.results:
        if result.outcome == Outcome.NOT_CHECKED:
            unchecked[result.device, result.reason].append(CHECKS[result.code].title)
    for (device, reason), titles in unchecked.items():
        yield f"NOT CHECKED {device}: {listed(titles)}"
        yield f"  {reason}"
        yield ""
    outcomes = [result.outcome for result in report.results]
    if not outcomes:
        yield "Nothing was checked: the snapshot has no network with members."
    yield (
        f"Findings: {len(report.findings)}. Checks passed: {outcomes.count(Outcome.PASS)}. "
        f"Could not run: {outcomes.count(Outcome.NOT_CHECKED)}."
    )
