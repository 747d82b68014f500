"""What is drawn, apart from how."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import numpy.typing as npt
import polars as pl

from netstrata.pipeline.analysis.charts.style import country_name
from netstrata.pipeline.analysis.series.columns import Change
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.core.times import DAY

COVERAGE = "coverage"

Daily = npt.NDArray[np.float64]

_IDENTITY = ("country", "label", "transport", "subject")


@dataclass(frozen=True, eq=False)
class Line:
    country: str  # like the next three, empty where it does not apply
    label: str
    transport: str
    subject: str  # what its colour stands for, among the lines of one country
    rows: pl.DataFrame

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [country_name(self.country), self.label]))

    @cached_property
    def days(self) -> Days:
        return days_of(self.rows["date"])

    def daily(self, column: str, days: Days) -> Daily:
        """One figure for each of the days, and NaN in a gap."""
        figures = np.full((days.end - days.begin) // DAY, np.nan)
        at = self.rows["date"].to_physical().to_numpy() - days.begin // DAY
        inside = (at >= 0) & (at < len(figures))
        figures[at[inside]] = self.rows[column].cast(pl.Float64).to_numpy()[inside]
        return figures


@dataclass(frozen=True, eq=False)
class Chart:
    """`rows` has a date, a value and whether the day is partial. A gap has no row.

    These columns are there as they apply:
    - country and label tell lines apart. The label is by default the transport.
    - transport is what `--transport` chooses by.
    - subject is what a line's colour stands for, by default its transport or else its label.
    - low and high are a band around the line.
    - count is how many of `counted` the value rests on.
    - origin says whose figure it is.
    """

    name: str
    title: str
    unit: str
    note: str
    rows: pl.DataFrame
    whose: str = ""  # whom it counts
    caveat: str = "partly covered"  # what a partial day is
    credit: str = ""
    band: str = "possible range"  # what lies between low and high
    counted: str = ""
    changes: tuple[Change, ...] = ()
    topics: tuple[str, ...] = ()  # an event about one of these, or one of its transports, suits it
    withheld: tuple[date, ...] = ()

    @property
    def is_by_country(self) -> bool:
        return "country" in self.rows.columns

    @property
    def is_strip(self) -> bool:
        return self.name == COVERAGE

    @cached_property
    def lines(self) -> list[Line]:
        """The largest first, or where they rest on counts, the best founded."""
        keys = [name for name in _IDENTITY if name in self.rows.columns]
        rows = self.rows.with_columns(pl.col(pl.Float64).round(2))
        parts = rows.partition_by(keys, include_key=False, as_dict=True) if keys else {(): rows}
        lines = [_line(dict(zip(keys, key, strict=True)), part) for key, part in parts.items()]

        def size(line: Line) -> float:
            return round(float(line.rows["count" if self.counted else "value"].sum()), 2)

        return sorted(lines, key=lambda line: (0 if self.is_strip else -size(line), line.name))


def _line(keys: dict[str, str | None], rows: pl.DataFrame) -> Line:
    country, label, transport, subject = (keys.get(name) or "" for name in _IDENTITY)
    return Line(country.lower(), label or transport, transport, subject or transport or label, rows)


def days_of(dates: pl.Series) -> Days:
    """From the first to the last."""
    numbers = dates.to_physical().to_numpy()
    return Days(int(numbers.min()) * DAY, (int(numbers.max()) + 1) * DAY)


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
    return grid.join(frame.select(*on, *figures), on=on, how="left", nulls_equal=True).with_columns(
        pl.col(figures).fill_null(0)
    )
