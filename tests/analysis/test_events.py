"""Events from built descriptors, and all that must not be taken for one."""

import datetime

import polars as pl
import pytest

from netstrata import series
from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE_01, SNOWFLAKE_02
from tests.helpers.changes import DAYS, USUAL, during, reports
from tests.helpers.figures import at, build, columns, date, entry, report, status
from tests.helpers.samples import FINGERPRINT, loose

pytestmark = pytest.mark.filterwarnings("ignore:(Not judged|Withheld)")


def events(*descriptors, **options):
    build(loose("in", *descriptors))
    found = series("events", **options).select("date", "country", "transport", "event")
    return found.with_columns(pl.col("country").str.to_lowercase()).cast(str).rows()


def test_a_block_is_one_event_with_its_figures(cli):
    build(loose("in", *reports(during(30, 33, 0.1))))
    result = cli("series", "events")
    assert result.stdout.startswith(
        "date,bridges,country,transport,event,days,users,expected,change,partial,"
        "last,ongoing,signal,countries,others,reading,source\n"
    )
    assert columns(
        result, "date", "bridges", "country", "transport", "event", "days", "partial"
    ) == [(date(30), "snowflake", "ir", "", "drop", "4", "false")]
    [figures] = columns(result, "users", "expected", "change")
    assert list(map(int, figures)) == pytest.approx([100, 1000, -90], rel=0.15)
    assert columns(result, "last", "ongoing", "signal") == [(date(33), "false", "snowflake users")]
    for overlapping in (["--days", date(30)], ["--days", date(33)], ["--months", "2022-11"]):
        assert cli("series", "events", *overlapping).stdout == result.stdout
    for other in (["--days", date(29)], ["--days", date(34)], ["--country", "ru"]):
        quiet = cli("series", "events", *other)
        assert (columns(quiet, "date"), quiet.exit_code) == ([], 0)


def test_too_little_history_is_not_judged_and_never_none(cli):
    build(loose("in", *reports(days=range(1, 13))))
    early = cli("series", "events", "--days", f"{date(2)}..{date(6)}")
    assert columns(early, "date", "last", "event") == [(date(2), date(6), "not judged")]
    everything = cli("series", "events")
    assert columns(everything, "event") == []
    assert f"snowflake users on {date(1)}..{date(7)} (too little history)" in everything.stderr
    assert columns(cli("series", "events", "--country", "fr"), "country", "event") == [
        ("fr", "not judged")
    ]


def test_days_without_reports_are_named_and_a_month_that_is_not_built_fails(cli):
    build(loose("in", *reports(days=[*range(1, 15), *range(18, 28)])))
    result = cli("series", "events", "--months", "2022-10..2022-11", status=1)
    assert columns(result, "event") == []
    assert f"{date(15)}..{date(17)}" in result.stderr
    assert "bridge-extra-infos is not built for 2022-11" in result.stderr


def test_the_day_on_which_tor_began_to_count_otherwise_raises_nothing(cli):
    change = (datetime.date(2026, 1, 28) - datetime.date(2022, 9, 30)).days
    days = range(change - 20, change + 20)
    assert events(*reports(during(change, change + 99, 0.4, USUAL), days)) == []
    assert "(the source changed what it counts)" in cli("series", "events").stderr


def test_a_total_block_is_one_event_and_its_lifting_is_its_end():
    assert events(*reports(during(30, 59, 0))) == [(date(30), "ir", None, "drop")]
    assert series("events")["days"].to_list() == [30]


def test_a_surge_in_one_country_is_no_drop_in_the_others():
    found = events(*reports(during(30, 33, 30, ["ru"])))
    assert [event for event in found if event[1]] == [(date(30), "ru", None, "rise")]


def test_what_happens_everywhere_is_the_transports_event_and_no_countrys():
    assert events(*reports(during(30, 33, 0.1, USUAL))) == [(date(30), None, "snowflake", "drop")]


def test_one_transport_blocked_in_one_country_is_found_beside_a_larger_one():
    small = {country: count // 10 for country, count in USUAL.items()}
    obfs4 = reports(during(30, 33, 0), usual=small, of=FINGERPRINT, via="obfs4")
    assert events(*reports(), *obfs4, bridges="all") == [(date(30), "ir", "obfs4", "drop")]


def test_small_counts_raise_nothing():
    assert events(*reports(during(30, 33, 0, ["na"]))) == []


def test_a_bridge_that_stops_naming_countries_raises_nothing():
    unnamed = reports(days=range(30, 34), dirreq_v3_reqs="")
    assert events(*reports(days=[*range(1, 30), *range(34, 50)]), *unnamed) == []


@pytest.mark.parametrize(
    "lost", [(30, 30), (30, 36), (30, 44), (25, 60), (30, 80), (1, 40), (5, 30), (78, 80)]
)
@pytest.mark.parametrize("others_too", [False, True])
def test_missing_reports_raise_nothing_even_of_a_countrys_only_bridge(lost, others_too):
    kept = [day for day in DAYS if not lost[0] <= day <= lost[1]]
    only_bridge = reports(days=kept, usual={"tm": 90_000, "ru": 90_000}, of=SNOWFLAKE_02)
    others = [day for day in DAYS if day in kept or not others_too or day > lost[0] + 13]
    assert events(*reports(days=others), *only_bridge) == []


def test_a_block_is_found_while_half_of_the_instances_are_silent(cli):
    change = during(30, 33, 0, ["ir"])
    small = {country: count // 2 for country, count in USUAL.items()}
    silent = reports(change, [*range(1, 28), *range(35, 50)], small, by="flakey2")
    build(loose("in", *reports(change, range(1, 50)), *silent))
    assert columns(cli("series", "events"), "date", "country", "partial") == [
        (date(30), "ir", "true")
    ]


def test_missing_statuses_raise_nothing_and_are_made_up_for():
    descriptors = [
        report(
            day,
            ru=9000,
            ir=100 if day == 20 else 9000,
            dirreq_write_history=f"{at(day + 1)} (86400 s) 9",
        )
        for day in range(1, 25)
    ]
    running = [entry(f"{number:040x}") for number in range(4)]
    statuses = [
        status(at(day, hour), *running)
        for day in range(1, 25)
        for hour in range(8 if day in (15, 20) else 24)
    ]
    build(loose("descriptors", *descriptors), loose("statuses", *statuses))
    found = series("events").select("bridges", "country", "users", "expected", "partial")
    assert found.rows() == [("all", "IR", 40, 3600, True), ("snowflake", "IR", 10, 900, False)]


def test_irans_block_is_found_in_descriptors_with_the_real_users_and_gaps(real):
    table = pl.read_csv(
        real / "expected/userstats-bridge-transport-multi.csv", try_parse_dates=True
    )
    autumn = table.filter(
        pl.col("date").is_between(pl.date(2022, 8, 1), pl.date(2022, 10, 31)),
        fingerprint=SNOWFLAKE_01,
        transport="snowflake",
    )
    descriptors = [
        report(
            (day - datetime.date(2022, 9, 30)).days,
            by=f"flakey{number}",
            ir=round(10 * users / coverage),
        )
        for day, users, coverage in autumn.select("date", "users", "coverage").rows()
        for number in range(round(coverage))
    ]
    found = events(*descriptors, country="ir")
    assert [each for each in found if each[0] > "2022-09-24"] == [
        ("2022-10-04", "ir", None, "drop")
    ]
