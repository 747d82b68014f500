"""`netstrata carve`: running the days, and saying how it went."""

import sys
from collections import Counter

import msgspec

from netstrata.pipeline.carving.carving import Carving
from netstrata.pipeline.carving.day import Day
from netstrata.pipeline.carving.selection import Census
from netstrata.pipeline.core.files import size_text
from netstrata.pipeline.stores import open_store
from netstrata.tasks.carving import Carve
from netstrata.tasks.cli import output
from netstrata.tasks.cli.engine import Outcome, execute


class _Result(msgspec.Struct):
    day: str
    state: str  # processed, skipped, empty or failed
    problem: str | None = None
    rows: int | None = None
    references_to_other_days: int | None = None
    dump_bytes: int | None = None


def carve_and_report(
    wrapper: Carve, workers: int | None, scheduler: str | None, as_json: bool
) -> None:
    vars(wrapper).pop("carving", None)  # Luigi keeps task objects; look at the source afresh
    carving, days = wrapper.carving, wrapper.days()
    outline = carving.outline()
    if not days[-1].dump.exists():
        carving.origin.refuse_unfinished(days[-1].day)
    if carving.store:
        open_store(carving.store).check_usable(carving.out)
    try:
        outcome = execute(wrapper.tasks(), workers, scheduler)
        results, census = (
            [_result(day, outcome, outline.root.name) for day in days],
            carving.census(),
        )
    finally:
        carving.tidy(keep_census=False)

    states = Counter(result.state for result in results)
    totals = {state: states[state] for state in ("processed", "skipped", "empty", "failed")}
    totals["total"] = len(results)
    if as_json:
        output.print_json(
            {"days": results, **totals, "unreadable_times": census and census.unreadable}
        )
    else:
        _print([result for result in results if result.state in ("processed", "failed")])
    for remark in [*outline.remarks(), *_unreadable(carving, census)]:
        output.say(remark)
    for problem in dict.fromkeys(result.problem for result in results if result.problem):
        output.say(f"Error: {problem}")
    shown = (
        f"{n:,} {state}" for state, n in totals.items() if n or state not in ("empty", "failed")
    )
    output.say(f"Days: {', '.join(shown)}.")
    if outcome.failed:
        sys.exit(1)


def _result(day: Day, outcome: Outcome, root: str) -> _Result:
    name = str(day.day)
    if problem := outcome.problem(name):
        return _Result(name, "failed", problem)
    if not day.dump.exists():
        return _Result(name, "empty")
    result = _Result(name, "processed" if outcome.steps_run(name) else "skipped")
    result.dump_bytes = day.dump.stat().st_size
    if known := day.read_manifest():
        result.rows = sum(known.identity.rows.values())
        dangling = known.identity.dangling or []
        result.references_to_other_days = sum(d.rows for d in dangling if d.link.parent == root)
    return result


def _print(results: list[_Result]) -> None:
    header = ("day", "state", "rows", "references to other days", "dump")
    rows = [
        (
            each.day,
            each.state,
            *("-" if n is None else f"{n:,}" for n in (each.rows, each.references_to_other_days)),
            "-" if each.dump_bytes is None else size_text(each.dump_bytes),
        )
        for each in results
    ]
    if rows:
        output.print_table(header, rows, right=header[2:])


def _unreadable(carving: Carving, census: Census | None) -> list[str]:
    if not census or not census.unreadable:
        return []
    return [
        f"{output.counted(census.unreadable, 'row')} of {carving.table} with no readable "
        f"{carving.column} cannot be in any dump, such as {'; '.join(census.unreadable_keys)}."
    ]
