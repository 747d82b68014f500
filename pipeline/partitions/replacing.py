"""Which partitions `--replace` may start afresh."""

from collections import Counter

from netstrata.pipeline.core.errors import (
    UsageError,
)
from netstrata.pipeline.core.times import ranges_text, spanning
from netstrata.pipeline.partitions.partition import (
    Partition,
)
from netstrata.pipeline.partitions.plan import Plan
from netstrata.pipeline.partitions.source import Source
from netstrata.pipeline.sources import registry

_NEARLY_ALL = 0.9


def named(plan: Plan) -> set[Partition]:
    """Those that the call names, and not those that its inputs merely touch.

    Without a range, that is the periods in the files' names or, failing those, the period
    that has nearly all of a source's input.
    """
    if plan.periods:
        return set(plan.shares)
    in_names = {
        partition.period
        for partition, share in plan.shares.items()
        for path in (*(each.path for each in share.inputs), *share.damaged)
        if partition.source.named_period(path) == partition.period
    }
    if in_names:
        return {partition for partition in plan.shares if partition.period in in_names}
    sizes = {p: sum(i.content.size for i in share.inputs) for p, share in plan.shares.items()}
    totals = Counter[Source]()
    for partition, size in sizes.items():
        totals[partition.source] += size
    return {p for p, size in sizes.items() if size >= _NEARLY_ALL * totals[p.source]}


def check_kept(plan: Plan) -> None:
    """Without inputs, --replace can start afresh only what the data folder has input for."""
    kept = {source: source.kept_periods(plan.data) for source in registry.SOURCES}
    if not plan.shares or any(p.period not in kept[p.source] for p in plan.shares):
        raise UsageError("--replace needs the inputs to build from.")


def check_whole(plan: Plan) -> None:
    """A publisher may send only the range asked for, which must not replace more than that."""
    asked = set(spanning(plan.periods or [], like="YYYY-MM-DD"))
    for partition in plan.shares:
        if not asked.issuperset(spanning([partition.period], like="YYYY-MM-DD")):
            months = ranges_text(spanning([partition.period], like="YYYY-MM"))
            raise UsageError(
                f"--replace starts all of {partition} afresh, and the range has only part of "
                f"it. Give --months {months}, or leave out --replace."
            )


def check_named(plan: Plan) -> None:
    """Say what --replace will leave alone, and refuse a call that names nothing to replace."""
    chosen = named(plan)
    touched = [each for each in plan.shares if each not in chosen]
    periods = ranges_text(each.period for each in touched)
    if touched and not chosen:
        raise UsageError(
            f"The inputs have records of {periods}. Say with --months or --days which of "
            "these --replace is to start afresh."
        )
    if touched:
        plan.remarks.append(
            f"--replace only adds to {periods}, which the inputs merely touch. To start that "
            "afresh too, name it with --months or --days."
        )
