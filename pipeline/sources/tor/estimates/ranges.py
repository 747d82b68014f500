"""Tor Metrics' range of users to expect in a country, from its users a week before."""

from datetime import timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

WEEK = timedelta(7)
PANEL_SIZE = 50
_FEWEST_RATIOS = 8
_TAIL = 0.0001
_Z = 3.719016485455709  # the normal quantile of 1 - _TAIL

Counts = NDArray[np.int64]


def panel(users: pl.DataFrame) -> pl.Series:
    """The countries with most users on the last date."""
    last = _of_countries(users).filter(pl.col("date") == pl.col("date").max())
    return last.sort(-pl.col("users"), "country")["country"].head(PANEL_SIZE)


def trends(users: pl.DataFrame, countries: pl.Series) -> pl.DataFrame:
    """For each date, the `mean` and `deviation` of the panel's change in a week, less outliers."""
    ratio = pl.col("ratio")
    spread = ratio.quantile(0.75, "linear") - ratio.quantile(0.25, "linear")
    return (
        _with_week_before(users.filter(pl.col("country").is_in(countries.implode())))
        .with_columns(ratio=pl.col("users") / pl.col("before"))
        .filter(((ratio - ratio.median()).abs() < 4 * spread).over("date"))
        .sort("date", "country")
        .group_by("date")
        .agg(mean=ratio.mean(), deviation=ratio.std(ddof=0), ratios=pl.len())
        .filter(pl.col("ratios") >= _FEWEST_RATIOS, pl.col("deviation") > 0)
    )


def expected(users: pl.DataFrame, countries: pl.Series) -> pl.DataFrame:
    """`lower` and `upper` by date and country, from whole numbers of `users`."""
    rows = _with_week_before(_of_countries(users)).join(trends(users, countries), on="date")
    means, position = np.unique(rows["before"].to_numpy(), return_inverse=True)
    fewest, most = (pl.Series(poisson_quantiles(means, high)[position]) for high in (False, True))
    mean, margin = pl.col("mean"), _Z * pl.col("deviation")
    return rows.select(
        "date",
        "country",
        lower=((mean - margin) * fewest).clip(0).cast(pl.Int64),
        upper=((mean + margin) * most).cast(pl.Int64),
    )


def _of_countries(users: pl.DataFrame) -> pl.DataFrame:
    return users.select("date", "country", "users").filter(pl.col("country") != "??")


def _with_week_before(users: pl.DataFrame) -> pl.DataFrame:
    earlier = users.select(pl.col("date") + WEEK, "country", before="users")
    return users.join(earlier.filter(pl.col("before") > 0), on=["date", "country"])


def poisson_quantiles(means: Counts, high: bool) -> Counts:
    """For each mean, the least count whose cumulative probability reaches one of the two tails.

    The expansion and its error are from Giles, "Approximation of the inverse Poisson cumulative
    distribution function" (2016). Where the error could matter, the probabilities are added up.
    """
    z, root = _Z if high else -_Z, np.sqrt(means)
    estimate = means + root * z + (1 / 3 + z**2 / 6) - (z / 36 + z**3 / 72) / root
    error = (1 / 40 + z**2 / 80 + z**4 / 160) / means
    found: Counts = np.floor(estimate).astype(np.int64)
    for index in np.flatnonzero(np.abs(estimate - np.round(estimate)) < 4 * error):
        found[index] = summed_quantile(int(means[index]), 1 - _TAIL if high else _TAIL)
    return found


def summed_quantile(mean: int, probability: float) -> int:
    reach = int(10 * mean**0.5) + 20  # further out, the probabilities are too small to count
    counts = np.arange(max(0, mean - reach), mean + reach)
    logarithms = np.concatenate([[0], np.cumsum(np.log(mean / counts[1:]))])
    cumulative = np.cumsum(np.exp(logarithms - logarithms.max()))
    return int(counts[np.searchsorted(cumulative, probability * cumulative[-1])])
