"""The commands that read what was built. None of them starts a build or an upload."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tasks.cli import options

if TYPE_CHECKING:
    from pipeline.series.query import Query

_choice = options.combined(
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
_rows = options.combined(
    click.option("--transport", default="", metavar="NAMES", help="Only these: obfs4,snowflake."),
    click.option("--test", default="", metavar="NAMES", help="Only these of OONI's: tor,torsf."),
    click.option("--by-instance", is_flag=True, help="A row for each tor process of a bridge."),
)


@click.command()
@click.argument("name")
@_choice
@_rows
@options.as_json
def series(name: str, as_json: bool, **choice: Any) -> None:
    """Print a daily series as CSV.

    \b
    Chosen bridges    userstats-bridge-transport-multi, userstats-bridge-combined-multi,
                      bandwidth-multi
    Snowflake broker  proxy-type, proxy-nat-type, proxy-country, client-match, client-polls
    All bridges       userstats-bridge-country, userstats-bridge-transport,
                      userstats-bridge-version, userstats-bridge-combined
    OONI              ooni-reports-by-country, ooni-verdicts, ooni-mismatches
    Drops and rises   events

    \b
    netstrata series userstats-bridge-combined-multi --months 2022-09..2022-11 --country ir
    netstrata series bandwidth-multi --days 2022-10-04 --by-instance
    """
    from pipeline.export.datasets import of_series
    from pipeline.export.formats import write_csv, write_json
    from tasks.queries import make_query

    dataset = of_series(name, query := make_query(**choice))
    (write_json if as_json else write_csv)(dataset, sys.stdout.buffer)
    sys.stdout.flush()
    _require_months(query, dataset.sources)


@click.command()
@click.option(
    "-o", "--output", metavar="FILE", help=".html, .svg, .png or .pdf.  [default: report.html]"
)
@click.option("--chart", default="", metavar="NAMES", help="Only these charts, by default as SVG.")
@_choice
def report(output: str | None, chart: str, **choice: Any) -> None:
    """Draw the series in one HTML file, or save charts for a paper.

    \b
    The charts: coverage, users, users-by-country, bandwidth, network-users,
    network-users-by-country, proxies-by-type, proxies-by-nat-type, proxies-by-country,
    client-polls, client-polls-by-country, client-matches, ooni-anomalies

    \b
    netstrata report --months 2022-09..2022-11
    netstrata report --chart users-by-country --country ir -o iran.pdf
    netstrata report --chart users-by-country,ooni-anomalies --country ir -o iran.svg
    """
    from pipeline.charts.report import save
    from tasks.cli.output import say
    from tasks.queries import make_query

    path = Path(output or (f"{chart.replace(',', '+')}.svg" if chart else "report.html"))
    for note in save(make_query(**choice), path, chart):
        say(f"Left out: {note}")
    click.echo(path)


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "-o",
    "--to",
    default="export",
    show_default=True,
    metavar="PLACE",
    help="A .parquet, .csv or .mmdb file, a folder, or postgresql://USER@HOST/DATABASE.",
)
@click.option("--format", default="", metavar="NAME", help="For a folder: parquet, csv or mmdb.")
@click.option("--source", default="", metavar="NAME", help="Only this source's tables.")
@click.option("--replace", is_flag=True, help="In PostgreSQL, keep no rows of earlier exports.")
@_choice
@_rows
@options.as_json
def export(names: tuple[str, ...], as_json: bool, **choice: Any) -> None:
    """Write series or tables as Parquet or CSV, or into PostgreSQL.

    With no NAME, this writes every table. What several months hold is written once.

    \b
    netstrata export proxy-country -o proxies.parquet
    netstrata export -o owners.mmdb
    netstrata export intervals country_reqs --source bridge-extra-infos -o tables --format csv
    netstrata export --source ooni --to postgresql://me@localhost/censorship
    """
    from tasks.cli import output
    from tasks.exporting import export_all

    written, query = export_all(names, **choice)
    if as_json:
        output.print_json(written)
    else:
        rows = [(f"{each.rows:,}", each.place) for each in written]
        output.print_table(("rows", "written to"), rows, right=["rows"])
    for licence in sorted({each.licence for each in written if each.licence}):
        output.say(f"The data's licence: {licence}.")
    if query:
        _require_months(query, {name for each in written for name in each.sources})


def demo_report(data: Path, path: Path) -> Path:
    from pipeline.charts.report import save
    from pipeline.series.catalog import Catalog
    from pipeline.series.query import Query

    banner = "All data on this page is made up. It says nothing about Tor's users."
    save(Query(Catalog(data)), path, banner=banner)
    return path


def _require_months(query: "Query", sources: Iterable[str]) -> None:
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
