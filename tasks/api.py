"""netstrata's figures from Python. The arguments are the command line's options.

from tasks.api import series
series("userstats-bridge-combined-multi", "data", months="2022-09..2022-11", country="ir")
"""

from os import PathLike
from pathlib import Path

import polars as pl

from pipeline.charts.report import save
from pipeline.export.targets import Written
from pipeline.lookup.owners import Owner, Owners
from pipeline.series.definitions import series_named
from tasks.exporting import export_all
from tasks.queries import make_query

__all__ = ["Owner", "Owners", "export", "report", "series"]

Place = str | PathLike[str]


def series(
    name: str,
    data: Place = "data",
    *,
    months: str = "",
    days: str = "",
    bridges: str = "",
    country: str = "",
    transport: str = "",
    test: str = "",
    by_instance: bool = False,
) -> pl.DataFrame:
    """The rows of `netstrata series NAME`. For pandas, call `.to_pandas()` on the result."""
    wanted = series_named(name)
    query = make_query(data, months, days, bridges, country, transport, by_instance, test)
    return pl.concat(wanted.rows(query), rechunk=True)


def report(
    path: Place = "report.html",
    data: Place = "data",
    *,
    chart: str = "",
    months: str = "",
    days: str = "",
    bridges: str = "",
    country: str = "",
) -> Path:
    """Write the report or, where `path` ends in .svg, .png or .pdf, the charts named."""
    save(make_query(data, months, days, bridges, country), Path(path), chart)
    return Path(path)


def export(
    *names: str,
    to: Place,
    data: Place = "data",
    format: str = "",
    source: str = "",
    replace: bool = False,
    **choice: str | bool,
) -> list[Written]:
    """Write series and tables to a file, a folder or PostgreSQL. With no names, every table.

    `choice` is any of the keywords of `series`.
    """
    return export_all(names, str(to), data, format, source, replace, **choice)[0]
