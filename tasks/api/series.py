"""`netstrata.series`."""

import polars as pl

from netstrata.pipeline.analysis.series.definitions import series_named
from netstrata.tasks.api import Place
from netstrata.tasks.queries import make_query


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
