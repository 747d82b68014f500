"""What the commands that read figures share."""

import sys
from functools import cache
from typing import TYPE_CHECKING

import click

from netstrata.tasks.cli import options

if TYPE_CHECKING:
    from netstrata.pipeline.analysis.series.query import Query

choice = options.combined(
    options.data_or_database,
    click.option("--months", default="", metavar="RANGE", help="Only these: 2022-09..2022-11."),
    click.option("--days", default="", metavar="RANGE", help="Or these: 2022-10-01..2022-10-07."),
)


class WithFilters(click.Command):
    """Adds the filters that sources declare, which `netstrata --help` need not wait for."""

    is_for_charts = False

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        *own, help_flag = super().get_params(ctx)
        return [*own, *_flags(self.is_for_charts), help_flag]


class WithChartFilters(WithFilters):
    is_for_charts = True


@cache
def _flags(is_for_charts: bool) -> list[click.Option]:
    from netstrata.pipeline.analysis.series.filters import all_filters

    flags = [
        click.Option(
            [f"--{each.name}"], metavar=each.metavar, is_flag=not each.metavar, help=each.help
        )
        for each in all_filters()
        if each.is_for_charts or not is_for_charts
    ]
    provisional = click.Option(
        ["--provisional"], is_flag=True, help="Also the days whose reports are still arriving."
    )
    return flags if is_for_charts else [*flags, provisional]


def conclude(query: "Query") -> None:
    """Say what the answer lacks, and exit with 1 where a month that was asked for is not built."""
    for line in query.notes.lines():
        click.echo(line, err=True)
    if not query.notes.is_complete:
        sys.exit(1)
