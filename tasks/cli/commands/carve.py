"""`netstrata carve`."""

from typing import Any

import click

from netstrata.pipeline.core.errors import UsageError
from netstrata.tasks.cli import options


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
    from netstrata.tasks.carving import Carve
    from netstrata.tasks.cli.carving import carve_and_report

    if date:
        if parameters["first"] or parameters["last"]:
            raise UsageError("Give --date, or --from and --to, but not both.")
        parameters |= {"first": date, "last": date}
    carve_and_report(Carve(**options.given(**parameters)), workers, scheduler, as_json)
