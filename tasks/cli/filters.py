"""What the commands that read figures share."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from netstrata.tasks.cli import options

if TYPE_CHECKING:
    from netstrata.pipeline.analysis.series.query import Query

choice = options.combined(
    options.data_or_database,
    click.option("--months", default="", metavar="RANGE", help="Only these: 2022-09..2022-11."),
    click.option("--days", default="", metavar="RANGE", help="Or these: 2022-10-01..2022-10-07."),
    click.option(
        "--bridges",
        default="",
        metavar="WHICH",
        help="all, snowflake, a group, or hashed fingerprints.  [default: snowflake]",
    ),
    click.option("--country", default="", metavar="CODES", help="Only these: ir,ru."),
)


rows = options.combined(
    click.option("--transport", default="", metavar="NAMES", help="Only these: obfs4,snowflake."),
    click.option("--test", default="", metavar="NAMES", help="Only these of OONI's: tor,torsf."),
    click.option("--by-instance", is_flag=True, help="A row for each tor process of a bridge."),
)


def require_months(query: "Query", sources: Iterable[str]) -> None:
    """Exits with 1 where a month that was asked for is not built at all."""
    catalog, days = query.catalog, query.days
    lacking = {name: catalog.missing_months(name, days) for name in sorted(sources) if days}
    for name, months in lacking.items():
        if months:
            more = f" and {len(months) - 1} more" * (len(months) > 1)
            click.echo(
                f"Missing: {name}-{months[0]}{more}. Build with `netstrata build "
                f"{name}-{months[0]}.tar.xz`.",
                err=True,
            )
    if any(lacking.values()):
        sys.exit(1)
