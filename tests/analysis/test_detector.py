"""The rule itself, on daily figures."""

import datetime
import lzma
from itertools import product
from random import Random
from string import ascii_lowercase

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netstrata.pipeline.analysis.events.crowds import without_echoes
from netstrata.pipeline.analysis.events.detector import detect
from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE_01

FIRST = datetime.date(2022, 1, 1)
CODES = ["".join(pair) for pair in product(ascii_lowercase, repeat=2)]


def world(factor, countries=5, days=160, noise=0.05, seed=0):
    random = Random(seed)
    rows = [
        (FIRST + datetime.timedelta(day), code, 2000 * factor(day, code) * random.gauss(1, noise))
        for code in CODES[:countries]
        for day in range(days)
    ]
    frame = pl.DataFrame(rows, ["date", "country", "users"], orient="row")
    return pl.concat(
        [frame, frame.group_by("date").agg(pl.lit("").alias("country"), pl.sum("users"))]
    )


def found(users, *columns):
    lines = users.with_columns(transport=pl.lit(""), least="users", most="users", partial=False)
    events = without_echoes(detect(lines)[0]).sort("date", "country")
    days = (pl.col("date", "last") - FIRST).dt.total_days()
    return events.with_columns(days).select("country", "sign", "date", "last", *columns).rows()


def steps(levels, where=("aa",)):
    """`levels` has the factor from each day on."""
    return lambda day, code: [
        1,
        *(f for since, f in levels.items() if since <= day and code in where),
    ][-1]


@pytest.mark.parametrize(("factor", "days"), [(3, 41), (0.1, 3), (0.45, 14), (0.2, 55), (1.5, 20)])
def test_an_event_lasts_as_long_as_it_lasted_and_its_end_is_no_other(factor, days):
    events = found(world(steps({50: factor, 50 + days: 1}), noise=0.02), "ongoing")
    assert events == [("aa", 1 if factor > 1 else -1, 50, 49 + days, False)]


def test_one_that_has_not_ended_is_going_on():
    assert found(world(steps({50: 0.2})), "ongoing") == [("aa", -1, 50, 159, True)]


def test_a_change_that_takes_days_starts_on_the_first():
    assert found(world(steps({50: 0.7, 51: 0.45, 52: 0.2, 70: 1}), noise=0.02)) == [
        ("aa", -1, 50, 69)
    ]


def test_a_fall_from_a_surge_is_a_drop_unless_it_ends_the_surge():
    assert found(world(steps({50: 6, 65: 2.5, 100: 6}))) == [("aa", 1, 50, 159), ("aa", -1, 65, 99)]


def test_a_block_that_deepens_is_two_events():
    assert found(world(steps({50: 0.4, 56: 0.05, 70: 1}))) == [
        ("aa", -1, 50, 69),
        ("aa", -1, 56, 69),
    ]


def test_a_single_day_counts_only_if_it_is_vast():
    assert found(world(steps({50: 0.45, 51: 1, 100: 0.1, 101: 1}))) == [("aa", -1, 100, 100)]


def test_quiet_weekends_raise_nothing_and_hide_no_block():
    block = steps({100: 0.45, 110: 1})
    users = world(lambda day, code: block(day, code) * (0.6 if day % 7 > 4 and code == "aa" else 1))
    assert [event[:3] for event in found(users) if event[2] > 28] == [("aa", -1, 100)]


@pytest.mark.parametrize("seed", range(5))
def test_noise_alone_raises_nothing(seed):
    assert found(world(steps({}), countries=20, noise=0.08, seed=seed)) == []


def test_dozens_of_countries_at_once_are_one_event_that_names_them():
    def botnet(day, code):
        index = CODES.index(code)
        return 3 + index % 7 if index < 40 and 50 + index % 3 <= day < 90 else 1

    assert found(world(botnet, countries=100), "countries") == [
        ("", 1, 50, 89, " ".join(CODES[:40]))
    ]


def test_a_block_is_not_lost_in_a_fall_everywhere():
    def fall(day, code):
        return (0.02 if code == "aa" else 0.4) if 50 <= day < 60 else 1

    assert found(world(fall, countries=40)) == [("", -1, 50, 59), ("aa", -1, 50, 59)]


def test_later_days_never_move_the_start_of_an_event():
    users = world(steps({50: 0.7, 51: 0.2, 60: 1, 90: 4, 110: 1.8}))
    final = [event[:3] for event in found(users)]
    assert len(final) == 3
    for last in (52, 55, 61, 92, 113):
        so_far = found(users.filter(pl.col("date") <= FIRST + datetime.timedelta(last)))
        assert [event[:3] for event in so_far] == [event for event in final if event[2] < last]


def test_irans_block_of_snowflake_is_found_and_the_gaps_before_it_raise_nothing(real):
    table = pl.read_csv(
        real / "expected/userstats-bridge-transport-multi.csv", try_parse_dates=True
    )
    whole = pl.col("users") * pl.max_horizontal("num_instances", "coverage") / pl.col("coverage")
    lines = table.filter(fingerprint=SNOWFLAKE_01, transport="snowflake").select(
        "date",
        "transport",
        country=pl.lit(""),
        least="users",
        users=whole,
        most=whole,
        partial=False,
    )
    events = detect(lines)[0].filter(pl.col("date").dt.year() == 2022).sort("date")
    assert events.select(pl.col("date").cast(str), "sign").rows() == [
        ("2022-09-22", 1),
        ("2022-10-04", -1),
    ]
    assert events.select("expected", "users").row(1) == pytest.approx((105_000, 33_000), rel=0.05)


def test_the_botnet_of_2013_is_one_event(real):
    content = lzma.decompress((real / "series/relay-users-2011-2016.csv.xz").read_bytes())
    users = pl.read_csv(content, try_parse_dates=True, schema_overrides={"users": pl.Float64})
    summer = users.filter(pl.col("date").is_between(pl.date(2013, 2, 1), pl.date(2013, 8, 27)))
    august = (datetime.date(2013, 8, 15) - FIRST).days
    [crowd] = [event for event in found(summer, "countries") if event[2] > august and event[1] > 0]
    assert FIRST + datetime.timedelta(crowd[2]) == datetime.date(2013, 8, 19)
    assert len(crowd[4].split()) > 100


def bounded(users, lost):
    """`lost` has, day by day, the part of the reports that is missing."""
    rows = [
        (FIRST + datetime.timedelta(day), "aa", "", count * (1 - part), count, count, part > 0.2)
        for day, (count, part) in enumerate(zip(users, lost, strict=False))
    ]
    columns = ["date", "country", "transport", "least", "users", "most", "partial"]
    return pl.DataFrame(rows, columns, orient="row").cast({pl.Int64: pl.Float64})


def stretches(values):
    runs = st.lists(st.tuples(st.sampled_from(values), st.integers(1, 20)), min_size=1, max_size=12)
    return runs.map(lambda each: [value for value, days in each for _ in range(days)])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(stretches([0.0, 0.1, 0.5, 0.9, 1.0]))
def test_no_pattern_of_missing_reports_raises_an_event(lost):
    assert detect(bounded([5000.0] * len(lost), lost))[0].is_empty()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(stretches([0.0, 5.0, 60.0, 100.0, 300.0, 9000.0]), stretches([0.0, 0.0, 0.0, 0.6]))
def test_any_series_gives_well_formed_events(users, lost):
    events = detect(bounded(users, lost))[0]
    assert (events["date"] <= events["last"]).all()
    assert not events.select("date", "sign").is_duplicated().any()
    assert (events["sign"] * (events["users"] - events["expected"]) > 0).all()
