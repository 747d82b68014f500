"""What is not known is never shown as a figure, and no report counts twice."""

import itertools
import re

import pytest

import netstrata
from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE_01
from netstrata.pipeline.sources.tor.extra_infos.ids import instance_hash
from tests.helpers.figures import at, build, columns, date, entry, merged, report, status
from tests.helpers.probes import measurement
from tests.helpers.samples import archive, loose, window
from tests.helpers.servers import write_index

USERS, COUNTRY = "userstats-bridge-transport-multi", "userstats-bridge-country"


def daily(day, **more):
    return report(day, ru=1000, dirreq_write_history=f"{at(day + 1)} (86400 s) 9", **more)


def build_statuses(days, running=(SNOWFLAKE_01,)):
    hours = (at(day, hour) for day in days for hour in range(24))
    build(loose("statuses", *(status(hour, *map(entry, running)) for hour in hours)))


def test_a_day_is_withheld_until_descriptors_reach_the_end_of_the_next(cli):
    build_statuses([1, 2, 3])
    build(loose("first", *map(daily, (1, 2, 3))))
    result = cli("series", COUNTRY, "--country", "ru")
    assert columns(result, "date") == [(date(1),), (date(2),)]
    assert "Withheld: 2022-10-03, whose" in result.stderr
    assert cli("series", COUNTRY, "--days", date(1)).stderr == ""
    assert "--provisional" in cli("series", COUNTRY, "--days", date(3), status=1).stderr
    with pytest.warns(UserWarning, match="Withheld: 2022-10-03"):
        assert len(netstrata.series(COUNTRY, country="ru")) == 2

    shown = cli("series", COUNTRY, "--country", "ru", "--provisional")
    assert columns(shown, "provisional") == [("false",), ("false",), ("true",)]
    build(loose("next", daily(4)))
    assert columns(cli("series", COUNTRY, "--country", "ru"), "date")[-1] == (date(3),)


def test_descriptors_from_after_a_gap_settle_nothing(cli):
    build_statuses([1])
    build(loose("in", daily(1, published=at(1, 23.9)), daily(5), daily(40)))
    for data in ("data", merged("bridge-extra-infos", name="all/a.sqlite3").parent):
        merged("bridge-statuses", name="all/b.sqlite3")
        assert "Withheld" in cli("series", COUNTRY, "--data", data, status=1).stderr


def test_one_wrong_clock_among_many_settles_nothing(cli):
    fingerprints = [f"{number:040X}" for number in range(1, 151)]
    build_statuses([1], fingerprints)
    early = daily(1, of="F" * 40, published=at(3, 5))
    build(loose("in", early, *(daily(1, of=each) for each in fingerprints)))
    assert "Withheld" in cli("series", COUNTRY, status=1).stderr


def test_a_fraction_up_to_120_percent_has_an_estimate(cli):
    fingerprints = [f"{number:040X}" for number in range(1, 7)]
    build_statuses([1], fingerprints[1:])
    build(loose("in", *(daily(day, of=each) for each in fingerprints for day in (1, 2))))
    assert columns(cli("series", COUNTRY, "--country", "ru"), "users", "frac") == [("500", "120")]


def test_a_month_that_another_archive_repeats_is_not_built(cli):
    idle = (
        window(snowflake_stats_end=f"{at(day)} (86400 s)", client_snowflake_match_count=0)
        for day in range(-5, 40)
    )
    later = window(snowflake_stats_end="2023-04-10 12:00:00 (86400 s)")
    build(archive("snowflakes-2023-04.tar", *idle, later))
    for data in ("data", merged("snowflakes")):
        result = cli("series", "client-match", "--days", date(10), "--data", data, status=1)
        assert columns(result, "matched_count", "coverage") == [("0.00", "1.00")]
        assert "snowflakes is not built for 2022-10" in result.stderr
    assert "not built for 2022-10..2023-03" in cli("series", "client-match").stderr
    build(archive("snowflakes-2022-10.tar", window()))
    cli("series", "client-match", "--days", date(10))


def test_months_of_a_source_with_daily_partitions_are_missing_too(cli):
    build(loose("probes", measurement("2022-10-10 12:00:00")))
    result = cli("series", "ooni-reports-by-country", "--months", "2022-09..2022-11", status=1)
    assert len(columns(result, "date")) == 1
    assert "ooni is not built for 2022-09, 2022-11" in result.stderr


@pytest.mark.parametrize("fetches", [False, True])
def test_the_remedy_for_a_missing_month_works(cli, web, monkeypatch, fetches):
    build(loose("earlier", window(snowflake_stats_end="2022-09-10 12:00:00 (86400 s)")))
    folder = "mirror/archive/snowflakes" if fetches else "."
    archive(f"{folder}/snowflakes-2022-10.tar.xz", window())
    asking = ("series", "proxy-type", "--months", "2022-09..2022-10")
    advice = cli(*asking, status=1).stderr
    command = re.search("`netstrata (.*?)`", advice)[1]
    if fetches:
        write_index("mirror")
        monkeypatch.setenv("NETSTRATA_COLLECTOR", web("mirror").url)
        command = re.sub(
            r"\S+\.xz", re.search("write (.*) in place of the file", advice)[1], command
        )
    cli(*command.split())
    cli(*asking)


def restating(by, day, hours, requests=1000, written=5000):
    history = f"{at(day + 1)} (86400 s) {written}"
    return report(day, by=by, ru=requests, published=at(day + 1, hours), write_history=history)


@pytest.mark.parametrize("day", [10, 30])
def test_a_renamed_bridge_is_one_instance(cli, day):
    build(
        loose(
            "in",
            restating("old", day - 1, 3, requests=500),
            restating("old", day, 3),
            restating("between", day, 6, written=5010),
            restating("new", day, 30, written=5020),
            restating("new", day + 1, 40, requests=700),
        )
    )
    for data in ("data", merged("bridge-extra-infos")):
        assert columns(
            cli("series", USERS, "--data", data), "users", "num_instances", "coverage"
        ) == [(users, "1.00", "1.00") for users in ("50.00", "100.00", "70.00")]
    written = cli("series", "bandwidth-multi", "--days", date(day), "--by-instance")
    assert columns(written, "nickname", "bytes") == [("new", "")] * 3 + [("new", "5020.00")]


@pytest.mark.parametrize(
    ("others", "users"),
    [
        ([restating("b", 1, 6, requests=992)], "199.20"),
        ([restating("b", 1, 6), restating("a", 2, 3)], "200.00"),
        ([restating("b", 1, 3)], "200.00"),
    ],
)
def test_processes_that_run_side_by_side_are_no_rename(cli, others, users):
    build(loose("in", restating("a", 1, 3), *others))
    result = cli("series", USERS, "--days", date(1))
    assert columns(result, "users", "num_instances") == [(users, "2.00")]


def test_an_interval_with_another_id_in_the_next_month_counts_once(cli):
    names = {}
    for name in (f"n{number}" for number in itertools.count()):
        if (other := names.setdefault(instance_hash(name, SNOWFLAKE_01) >> 3, name)) != name:
            break
    both = [report(30, by=name, ru=100), report(30, by=other, ru=3000)]
    for number, restated in enumerate(both):
        data = build(archive("bridge-extra-infos-2022-10.tar", *both), data=f"data-{number}")
        build(archive("bridge-extra-infos-2022-11.tar", restated), data=data)
        assert columns(cli("series", USERS, "--data", data), "users", "coverage") == [
            ("310.00", "2.00")
        ]


def test_client_match_has_the_denials_of_the_newer_nat_types(cli):
    denials = {"client_nat_strict_denied_count": 80, "client_nat_open_denied_count": 0}
    build(loose("in", window(snowflake_stats_end=f"{at(2)} (86400 s)", **denials)))
    names = (f"nat_{nat}_denied_count" for nat in ("strict", "moderate", "open"))
    assert columns(cli("series", "client-match"), *names) == [("80.00", "", "0.00")]


def test_a_series_names_the_changes_at_its_source_within_its_days(cli):
    ends = ("2025-06-20", "2025-06-30")
    build(loose("in", *(window(snowflake_stats_end=f"{end} 00:00:00 (86400 s)") for end in ends)))
    assert "2025-06-26: The broker begins to count about 40%" in cli("series", "proxy-type").stderr
    assert cli("series", "proxy-type", "--days", "2025-06-19").stderr == ""
    assert "changed" not in cli("series", "client-match").stderr


def test_days_without_figures_are_named(cli):
    build(loose("in", *(report(day, ru=10) for day in (2, 3, 6))))
    assert f"{USERS} has no figures for 2022-10-04..2022-10-05." in cli("series", USERS).stderr
    lacking = cli("series", USERS, "--days", f"{date(0)}..{date(4)}", status=1).stderr
    assert "no figures for 2022-10-01, 2022-10-04.\nMissing: " in lacking


def test_the_demos_figures_say_that_they_are_made_up(cli):
    loose("invented/.made-up")
    build(loose("invented/in", window()), loose("real", report(1, ru=10)))
    for data in ("data", merged("snowflakes")):
        assert set(columns(cli("series", "proxy-type", "--data", data), "made_up")) == {("true",)}
    assert "made_up" not in cli("series", USERS).stdout
