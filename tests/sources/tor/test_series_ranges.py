"""The range of relay users to expect."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from netstrata.pipeline.sources.tor.estimates import ranges
from tests.helpers.figures import build, columns
from tests.helpers.metrics import download

FIRST = date(2022, 10, 1)


def week(ratios):
    """Countries with 1,000 users, and a week later that many times a ratio."""
    return [
        (FIRST + timedelta(days), f"{number:02}", round(1000 * ratio))
        for number, later in enumerate(ratios)
        for days, ratio in ((0, 1), (7, later))
    ]


def expected(rows):
    users = pl.DataFrame(rows, ["date", "country", "users"], orient="row")
    return ranges.expected(users, ranges.panel(users))


def test_poisson_quantiles_are_tor_metrics():
    means = np.array([1, 9, 10, 100, 1000, 500_000])
    assert ranges.poisson_quantiles(means, False).tolist() == [0, 0, 1, 65, 885, 497_372]
    assert ranges.poisson_quantiles(means, True).tolist() == [6, 22, 24, 139, 1120, 502_632]


@pytest.mark.parametrize(("high", "probability"), [(False, 0.0001), (True, 0.9999)])
def test_the_expansion_gives_the_quantiles_that_adding_up_gives(high, probability):
    means = np.concatenate([np.arange(1, 3000), np.random.default_rng(0).integers(1, 10**6, 200)])
    summed = [ranges.summed_quantile(int(mean), probability) for mean in means]
    assert ranges.poisson_quantiles(means, high).tolist() == summed


@pytest.mark.parametrize("ratios", [[1.1] * 12, [0.9, 1.1] * 3 + [1], [0.99, 1.01] * 3 + [1, 50]])
def test_a_date_needs_eight_usual_ratios_that_differ(ratios):
    assert expected(week(ratios)).is_empty()


def test_published_ranges_stand_and_others_are_worked_out_for_the_days_asked(cli):
    rows = [f"{day},{country},{users},,,60" for day, country, users in week([0.9, 1.1] * 4)]
    totals = [
        f"{day},{code},9000,,,60" for day in ("2022-10-01", "2022-10-08") for code in ("", "??")
    ]
    build(download("relay-country", *rows, *totals, "2022-10-01,ir,5,1,2,60"))
    words = ("series", "userstats-relay-country", "--days")
    bounds = columns(cli(*words, "2022-10-08"), "country", "lower", "upper")
    # The mean is 1 and the deviation 0.1: (1 - 0.3719) * 885 and (1 + 0.3719) * 1120.
    assert bounds == [("", "", ""), *((f"{n:02}", "555", "1536") for n in range(8)), ("??", "", "")]
    assert columns(cli(*words, "2022-10-01", "--country", "ir"), "lower", "upper") == [("1", "2")]
