"""What is drawn, apart from how."""

from dataclasses import dataclass, field

import polars as pl

from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.core.times import DAY

# Okabe and Ito's, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c6d31")
COUNTRIES_SHOWN = 6  # until one is picked
COVERAGE = "coverage"

# The strip's colours, by the share of a day that is covered. Nearly all must not look like all.
SHADES = (
    (0.0, "#e4e6e9"),
    (0.001, "#e8762c"),
    (0.99, "#f8cd96"),
    (0.995, "#6ba7d1"),
    (1.0, "#6ba7d1"),
)


@dataclass(frozen=True)
class Line:
    label: str
    country: str | None
    values: list[float | None]  # one for each day, and None in a gap
    low: list[float | None] | None
    high: list[float | None] | None
    partial: list[int]  # the positions of partly covered days


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    unit: str
    note: str
    # date, label, value and partial, and where they apply country, low and high. A gap has no row.
    rows: pl.DataFrame
    caveat: str = "partly covered"  # what a `partial` day is
    credit: str = ""

    @property
    def is_by_country(self) -> bool:
        return "country" in self.rows.columns

    def lines(self, days: Days) -> list[Line]:
        """The largest first."""
        rows = self.rows.lazy().with_columns(pl.col(pl.Float64).round(2))
        figures = [name for name in ("value", "low", "high") if name in self.rows.columns]
        country = pl.col("country").first() if self.is_by_country else pl.lit(None).alias("country")
        labels = rows.group_by("label").agg(country, size=pl.col("value").sum().round(2))
        order = ["label"] if self.name == COVERAGE else [-pl.col("size"), "label"]
        every_day = pl.LazyFrame().select(date=pl.date_range(days.first, days.last))
        drawn = (
            labels.join(every_day, how="cross")
            .join(
                rows.select("label", "date", *figures, "partial"), on=["label", "date"], how="left"
            )
            .group_by("label", "country", "size")
            .agg(pl.col(figures).sort_by("date"), pl.col("partial").sort_by("date").arg_true())
            .sort(order)
            .collect()
        )
        return [
            Line(
                row["label"],
                row["country"],
                row["value"],
                row.get("low"),
                row.get("high"),
                row["partial"],
            )
            for row in drawn.iter_rows(named=True)
        ]


@dataclass
class Report:
    charts: list[Chart] = field(default_factory=list)
    coverage: list[pl.DataFrame] = field(default_factory=list)  # date, label, value from 0 to 1
    events: list[pl.DataFrame] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what is not there

    @property
    def days(self) -> Days:
        """From the first day that a chart has to the last."""
        dates = pl.concat(chart.rows["date"] for chart in self.charts).cast(pl.Int64).sort()
        return Days(dates[0] * DAY, (dates[-1] + 1) * DAY)


def with_zeros(
    frame: pl.DataFrame, keys: list[str], figures: list[str], within: list[str]
) -> pl.DataFrame:
    """A day with reports that do not mention a key has none of it. That is a zero and no gap.

    The other columns are the same for all rows of one day `within` those columns.
    """
    days = frame.drop(*keys, *figures).unique(["date", *within])
    names = frame.select(*within, *keys).unique()
    grid = days.join(names, on=within) if within else days.join(names, how="cross")
    on = ["date", *within, *keys]
    return grid.join(frame.select(*on, *figures), on=on, how="left").with_columns(
        pl.col(figures).fill_null(0)
    )
