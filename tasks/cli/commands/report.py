"""`netstrata report`."""

from pathlib import Path
from typing import Any

import click

from netstrata.tasks.cli import filters


@click.command(cls=filters.WithChartFilters)
@click.option(
    "-o", "--output", metavar="FILE", help=".html, .svg, .png or .pdf.  [default: report.html]"
)
@click.option("--chart", default="", metavar="NAMES", help="Only these charts, by default as SVG.")
@filters.choice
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
    from netstrata.pipeline.analysis.charts.report import save
    from netstrata.tasks.cli.output import say
    from netstrata.tasks.queries import make_query

    path = Path(output or (f"{chart.replace(',', '+')}.svg" if chart else "report.html"))
    for note in save(make_query(**choice), path, chart):
        say(f"Left out: {note}")
    click.echo(path)


def demo_report(data: Path, path: Path) -> Path:
    from netstrata.pipeline.analysis.charts.report import save
    from netstrata.pipeline.analysis.series.catalog import Catalog
    from netstrata.pipeline.analysis.series.query import Query

    banner = "All data on this page is made up. It says nothing about Tor's users."
    save(Query(Catalog(data)), path, banner=banner)
    return path
