"""The commands that look after what was built."""

import sys
from pathlib import Path

import click

from pipeline.errors import NetstrataError, UsageError
from tasks.cli import options


@click.command()
@click.argument("place", metavar="PATH_OR_STORE")
@options.selection
@options.as_json
def verify(place: str, source: str, months: str, days: str, as_json: bool) -> None:
    """Restore dumps and check them against their manifests.

    PATH_OR_STORE is a store, a data folder, or one dump or manifest.

    \b
    netstrata verify data
    netstrata verify s3://my-bucket/tor --months 2022-10
    """
    from tasks.cli.auditing import audit_and_report

    audit_and_report(place, source, months, days, as_json)


@click.command()
@options.inputs
@options.data()
@options.selection
@options.to
@options.as_json
def status(
    inputs: tuple[str, ...], data: str, source: str, months: str, days: str, to: str, as_json: bool
) -> None:
    """Show which partitions exist, and which are stale or missing.

    A partition is stale when an INPUT has something that it lacks, or its format is an older one.

    \b
    netstrata status
    netstrata status archives/ --to s3://my-bucket/tor
    """
    from pipeline import housekeeping
    from pipeline.inputs.plan import plan
    from pipeline.steps import Job
    from pipeline.stores import open_store
    from tasks.cli import output

    if to:
        open_store(to).check_usable(Path(data))
    found = plan(inputs, Path(data), source, months, days)
    if not found.shares and not found.problems:
        raise NetstrataError(
            f"{data} has no such partitions. Build some with `netstrata build ARCHIVE`, or name "
            "another folder with --data."
        )
    statuses = [
        housekeeping.status(Job(partition, share.paths, typed=None, store=to or None))
        for partition, share in found.shares.items()
    ]
    gaps = housekeeping.gaps(found.shares, found.periods)
    if as_json:
        missing = [str(partition) for partition in gaps]
        output.print_json({"partitions": statuses, "gaps": missing, "problems": found.problems})
    else:
        output.print_statuses(statuses)
    output.say_gaps(gaps)
    output.say_problems(statuses, found)
    is_complete = all(each.state == "uploaded" if to else each.is_good for each in statuses)
    if not is_complete or found.problems or (found.periods and gaps):
        sys.exit(1)


@click.command()
@options.data()
@options.selection
@click.option("--databases", is_flag=True, help="Also databases that have a verified dump.")
@click.option("--dumps", is_flag=True, help="Also dumps whose database is there.")
@click.option("--raw", is_flag=True, help="Also fetched files that are built.")
def clean(
    data: str, source: str, months: str, days: str, databases: bool, dumps: bool, raw: bool
) -> None:
    """Remove derived files, but never a row's last copy.

    Without options, this removes the files between stages, and OONI's streams.

    \b
    netstrata clean
    netstrata clean --databases --months 2019-01..2021-12
    """
    from pipeline import housekeeping
    from pipeline.files import size_text
    from pipeline.inputs.plan import plan
    from tasks.cli.output import say

    if databases and dumps:
        raise UsageError("Choose --databases or --dumps: one of them has to keep the rows.")
    if not Path(data).is_dir():
        raise UsageError(f"{data} does not exist. Name the data folder with --data.")
    partitions = list(plan((), Path(data), source, months, days).shares)
    freed = sum(map(housekeeping.clean_streams, partitions))
    freed += sum(map(housekeeping.clean_raw, partitions)) if raw else 0
    for partition in partitions if databases or dumps else []:
        size = (housekeeping.clean_database if databases else housekeeping.clean_dump)(partition)
        if size is None:
            kept = partition.database if databases else partition.dump
            say(f"Kept {kept}: it has no verified copy.")
        freed += size or 0
    freed += housekeeping.clean_stages(Path(data), partitions if source or months or days else None)
    say(f"Freed {size_text(freed)}.")
