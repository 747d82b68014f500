"""What OONI's probes saw: reports, verdicts on Tor, and pages that differed from their control."""

import polars as pl

from netstrata.pipeline.analysis.series.catalog import OONI
from netstrata.pipeline.analysis.series.frames import Schema
from netstrata.pipeline.analysis.series.month import Month, View
from netstrata.pipeline.core.times import to_text

VERDICTS = ("ok", "anomaly", "failure")

_COUNTRY = "coalesce(probe_cc, 'ZZ')"
_MEASUREMENTS = "measurements JOIN reports ON report = reports.id"


def _rows(month: Month, time: str, columns: str, rows: str, schema: Schema) -> pl.DataFrame:
    """Each `id` once, however many databases have it."""
    begin, end = to_text(month.days.begin), to_text(month.days.end)
    sql = (
        f"SELECT unixepoch({time}) / 86400, {_COUNTRY}, {columns} FROM {rows}"
        f" AND {time} >= '{begin}' AND {time} < '{end}'"
    )
    found = month.rows(OONI, lambda _: sql, {"date": pl.Int32, "country": pl.String, **schema})
    return found.drop("database").unique().cast({"date": pl.Date})


def _reports(month: Month) -> pl.DataFrame:
    found = _rows(month, "start_time", "report_id", "reports WHERE 1", {"id": pl.String})
    return found.group_by("date", "country").agg(reports=pl.len().cast(pl.Int64))


def _verdicts(month: Month) -> pl.DataFrame:
    found = _rows(
        month,
        "measurement_start_time",
        "measurements.id, test_name, verdict",
        f"{_MEASUREMENTS} WHERE verdict NOT NULL",
        {"id": pl.Int64, "test": pl.String, "verdict": pl.String},
    )
    usable = pl.col("ok") + pl.col("anomaly")
    return (
        found.group_by("date", "country", "test")
        .agg((pl.col("verdict") == name).sum().cast(pl.Int64).alias(name) for name in VERDICTS)
        .with_columns(anomaly_percent=pl.when(usable > 0).then(100 * pl.col("anomaly") / usable))
    )


def _mismatches(month: Month) -> pl.DataFrame:
    texts = dict.fromkeys(["asn", "report_id", "input"], pl.String)
    matches = dict.fromkeys(["body_length_match", "headers_match"], pl.Int64)
    return _rows(
        month,
        "measurement_start_time",
        "measurements.id, probe_asn, report_id, input, body_length_match, headers_match",
        f"{_MEASUREMENTS} WHERE test_name = 'http_requests'"
        " AND (NOT body_length_match OR NOT headers_match)",
        {"id": pl.Int64, **texts, **matches},
    ).cast(dict.fromkeys(matches, pl.Boolean))


REPORTS = View("ooni_reports", (OONI,), _reports)
BY_VERDICT = View("ooni_verdicts", (OONI,), _verdicts)
MISMATCHES = View("ooni_mismatches", (OONI,), _mismatches)
