"""`netstrata verify`: auditing many dumps, and saying how it went."""

import sys

import msgspec

from netstrata.pipeline.core import words
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.core.manifest import Verification
from netstrata.pipeline.core.times import is_asked, period_range
from netstrata.pipeline.graphs.folder import GRAPHS
from netstrata.pipeline.graphs.housekeeping import audits
from netstrata.pipeline.partitions.audit import Subject, audit, subjects
from netstrata.pipeline.sources.registry import source_named
from netstrata.tasks import events
from netstrata.tasks.cli import output
from netstrata.tasks.cli.bars import progress_bars
from netstrata.tasks.cli.graphs import print_graphs


class _Result(msgspec.Struct):
    partition: str
    state: str
    checked: Verification | None = None
    problem: str | None = None


def audit_and_report(place: str, source: str, months: str, days: str, as_json: bool) -> None:
    prefix = tuple(f"{source_named(name).name}-" for name in words.split(source)) or ("",)
    wanted = period_range(months, days)
    chosen = [
        subject
        for subject in subjects(place)
        if subject.name.startswith(prefix)
        and is_asked(subject.period, wanted)
        and subject.folder != GRAPHS
    ]
    with events.recording() as journal, progress_bars(journal, len(chosen), "verify"):
        results = list(map(_audit, chosen))
    graphs = [] if source or wanted else audits(place)
    if not graphs and all(result.state == "not dumped" for result in results):
        raise NetstrataError(f"{place} has no such dumps. `netstrata run` makes them.")

    if as_json:
        output.print_json({"partitions": results, "graphs": graphs})
    else:
        header = ("partition", "state", "rows", "sampled records", "sampled values")
        rows = [(each.partition, each.state, *_figures(each.checked)) for each in results]
        if rows:
            output.print_table(header, rows, right=header[2:])
        print_graphs(graphs)
    problems = [each.problem for some in (results, graphs) for each in some if each.problem]
    for problem in problems:
        output.say(f"Error: {problem}")
    if problems:
        sys.exit(1)


def _audit(subject: Subject) -> _Result:
    try:
        with events.reporting(subject.name, "verify") as reporter:
            checked = audit(subject, reporter.progress)
    except NetstrataError as error:
        return _Result(subject.name, "failed", problem=str(error))
    return _Result(subject.name, "verified" if checked else "not dumped", checked)


def _figures(checked: Verification | None) -> list[str]:
    return [f"{number:,}" for number in msgspec.structs.astuple(checked)] if checked else ["-"] * 3
