"""OONI's views over one month of the databases."""

from functools import partial

import polars as pl

from netstrata.pipeline.analysis.series.catalog import Database
from netstrata.pipeline.analysis.series.month import Month, View
from netstrata.pipeline.core.times import to_text
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.sources.ooni import Ooni, views
from netstrata.pipeline.sources.ooni.filters import BY_NETWORK
from netstrata.pipeline.sources.ooni.public import inputs
from netstrata.pipeline.sources.ooni.public.scrub import UNKNOWN_PROBE
from netstrata.pipeline.sources.ooni.views import SqlView

_TRUTHS = ("body_length_match", "headers_match")
_NUMBERS = ("id", "read_as", "reached", "failed", *_TRUTHS)
_HEADER = (
    "coalesce(probe_cc, 'ZZ') AS country, coalesce(probe_asn, 'AS0') AS asn,"
    " coalesce(test_name, 'unknown') AS test, report_id"
)
_MEASUREMENTS = f"""
    SELECT measurements.*, measurement_start_time AS time, {_HEADER}{{}}
    FROM measurements JOIN reports ON report = reports.id"""
_ROWS = {
    "reports": f"SELECT id, start_time AS time, {_HEADER} FROM reports",
    "measurements": _MEASUREMENTS.format(""),
    "targets": _MEASUREMENTS.format(", targets.*")
    + " JOIN targets ON measurement = measurements.id",
}
_FIRST_FORMAT = _ROWS | {
    "measurements": _MEASUREMENTS.format(", NULL AS domain, NULL AS blocking, 1 AS read_as"),
    "targets": _MEASUREMENTS.format(", 0 AS kind, 0 AS protocol, 0 AS reached, 0 AS failed")
    + " WHERE 0",
}


def _compute(view: SqlView, month: Month) -> pl.DataFrame:
    names = list(dict.fromkeys(["id", *view.keys, *view.reads]))
    begin, end = to_text(month.days.begin), to_text(month.days.end)

    def sql(database: Database) -> str:
        with sqlite.reading(database.path) as connection:
            tables = _FIRST_FORMAT if sqlite.value(connection, "PRAGMA user_version") < 2 else _ROWS
        return (
            f"SELECT unixepoch(time) / 86400, {', '.join(names)} FROM ({tables[view.rows]})"
            f" WHERE time >= '{begin}' AND time < '{end}' AND {view.where}"
        )

    schema = {name: pl.Int64 if name in _NUMBERS else pl.String for name in names}
    copies = month.rows(Ooni.name, sql, {"date": pl.Int32, **schema}).cast({"date": pl.Date})
    if "verdict" in names:  # as in a merge, the copy that came with its time of upload counts
        copies = copies.sort(pl.col("verdict") != "failure")
    found = copies.unique(["id", *{"kind", "protocol"}.intersection(names)], keep="first")
    return pl.SQLContext(found=found).execute(view.grouping(), eager=True)


def _mismatches(month: Month) -> pl.DataFrame:
    """A database of format 1 may still have passwords in its inputs."""
    found = _compute(views.MISMATCHES, month).cast(dict.fromkeys(_TRUTHS, pl.Boolean))
    shown = [inputs.tested(each, UNKNOWN_PROBE).input for each in found["input"]]
    return found.with_columns(input=pl.Series(shown, dtype=pl.String))


def _with_networks(name: str, view: SqlView) -> View:
    def compute(month: Month) -> pl.DataFrame:
        return _compute(view.by_network() if month.query[BY_NETWORK] else view, month)

    return View(name, (Ooni.name,), compute, filters=(BY_NETWORK,))


REPORTS = _with_networks("ooni_reports", views.REPORTS)
VERDICTS = _with_networks("ooni_verdicts", views.VERDICTS)
WEBSITES = _with_networks("ooni_websites", views.WEBSITES)
TOR_TARGETS = _with_networks("ooni_tor_targets", views.TOR_TARGETS)
MISMATCHES = View("ooni_mismatches", (Ooni.name,), _mismatches)
UNJUDGED = View("ooni_unjudged", (Ooni.name,), partial(_compute, views.UNJUDGED))
