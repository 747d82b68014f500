"""What OONI's probes saw: reports, verdicts on Tor, and pages that differed from their control."""

import polars as pl

from netstrata.pipeline.analysis.series.columns import Column
from netstrata.pipeline.analysis.series.frames import Schema
from netstrata.pipeline.analysis.series.month import Month, View
from netstrata.pipeline.analysis.series.series import Series
from netstrata.pipeline.core.times import to_text
from netstrata.pipeline.sources.ooni import Ooni

OONI = Ooni.name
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

_COUNTRY_COLUMN = Column("country", "The probe's two-letter code, or ZZ where it is not known.")

SERIES = [
    Series(
        name="ooni-reports-by-country",
        description="OONI's reports, by country and the day that they began.",
        view=REPORTS,
        keys=(_COUNTRY_COLUMN,),
        figures=(Column("reports", "The reports that began that day.", "integer", "reports"),),
        licence=str(Ooni.licence),
    ),
    Series(
        name="ooni-verdicts",
        description="OONI's measurements, by country, test and verdict.",
        view=BY_VERDICT,
        keys=(_COUNTRY_COLUMN, Column("test", "OONI's name for the test.")),
        figures=(
            *(Column(name, f"Verdicts of {name}.", "integer", "measurements") for name in VERDICTS),
            Column("anomaly_percent", "The anomalies, leaving failures out.", "number", "percent"),
        ),
        licence=str(Ooni.licence),
    ),
    Series(
        name="ooni-mismatches",
        description="Pages that differed from their control in the http_requests test.",
        view=MISMATCHES,
        keys=(
            _COUNTRY_COLUMN,
            Column("asn", "The probe's network."),
            Column("report_id", "OONI's name for the report."),
            Column("input", "The page's address."),
            Column("body_length_match", "Whether the lengths agree.", "boolean"),
            Column("headers_match", "Whether the headers agree.", "boolean"),
        ),
        figures=(),
        licence=str(Ooni.licence),
        may_be_empty=True,
    ),
]
