"""The commands that cut a database into dumps, and join dumps into a database."""

from pathlib import Path
from typing import Any

import click

from pipeline.errors import UsageError
from tasks.cli import options


@click.command()
@click.argument("out", metavar="OUT.sqlite3", type=click.Path(path_type=Path))
@click.argument(
    "dumps", metavar="DUMP...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--after",
    metavar="FILE.sql",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="SQL to run last, in the same transaction.",
)
@options.as_json
def merge(out: Path, dumps: tuple[Path, ...], after: Path | None, as_json: bool) -> None:
    """Combine dumps, or folders of them, into one new or existing database.

    \b
    netstrata merge snowflakes.sqlite3 data/snowflakes
    netstrata merge all.sqlite3 dumps/2024-1*/*.sql.zst --after recount.sql
    """
    from pipeline.merging import merge_dumps
    from tasks import events
    from tasks.cli import output
    from tasks.cli.bars import progress_bars

    with (
        events.recording() as journal,
        progress_bars(journal, 1, "merge"),
        events.reporting(out.name, "merge") as reporter,
    ):
        merged = merge_dumps(out, dumps, after, reporter.progress)
    if as_json:
        output.print_json(merged)
    else:
        rows = [(table, f"{count:,}") for table, count in merged.rows.items()]
        output.print_table(("table", "rows"), rows, right=["rows"])
    already = f", {merged.already_there:,} of which it already had" if merged.already_there else ""
    output.say(f"{out} holds the {output.counted(merged.dumps, 'dump')}{already}.")


@click.command()
@click.argument("source")
@click.option("--table", required=True, metavar="NAME", help="The table whose rows have a time.")
@click.option("--column", required=True, metavar="NAME", help="Its time column.")
@click.option("--out", required=True, metavar="DIR", help="The folder for the dumps.")
@click.option("--date", metavar="DAY", help="One day.  [default: the last finished one]")
@click.option("--from", "first", metavar="DAY", help="The first day of a range.")
@click.option("--to", "last", metavar="DAY", help="Its last day.  [default: the last finished one]")
@click.option(
    "--link",
    "links",
    multiple=True,
    metavar="CHILD.COL=PARENT.COL",
    help="A link that the schema does not declare. Repeatable.",
)
@click.option("--database", metavar="PATH", help="The database's path within a snapshot.")
@click.option("--scratch", metavar="DIR", help="The folder for work files.  [default: in --out]")
@click.option("--min-free", metavar="SIZE", help="Space to leave free on both.  [default: 100MB]")
@options.compression_level
@click.option("--replace", is_flag=True, help="Carve finished days anew.")
@click.option("--upload", metavar="STORE", help="Also publish to s3://BUCKET/PREFIX or a folder.")
@options.scheduling
@options.as_json
def carve(
    date: str | None, workers: int | None, scheduler: str | None, as_json: bool, **parameters: Any
) -> None:
    """Write one dump a day from a growing SQLite database.

    SOURCE is a database, even one that is being written in WAL mode, or a folder of snapshots.

    \b
    netstrata carve firehose.db --table posts --column timestamp --out dumps
    netstrata carve /tank/.zfs/snapshot --table posts --column timestamp --out dumps \\
        --from 2024-10-01 --to 2024-10-31
    """
    from tasks.carving import Carve
    from tasks.cli.carving import carve_and_report

    if date:
        if parameters["first"] or parameters["last"]:
            raise UsageError("Give --date, or --from and --to, but not both.")
        parameters |= {"first": date, "last": date}
    carve_and_report(Carve(**options.given(**parameters)), workers, scheduler, as_json)
