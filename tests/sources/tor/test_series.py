"""The arithmetic of the daily series, on worlds small enough to work out by hand."""

import pytest

from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE_01, SNOWFLAKE_02
from tests.helpers.figures import at, build, columns, date, entry, merged, report, status
from tests.helpers.samples import FINGERPRINT, archive, loose, window

USERS, COMBINED = "userstats-bridge-transport-multi", "userstats-bridge-combined-multi"


def test_requests_are_spread_over_days_and_summed_over_instances(cli):
    build(loose("in", report(2, 6, ru=1000), report(2, 12, by="flakey2", ru=200)))
    assert cli("series", USERS).stdout == (
        "date,fingerprint,transport,users,num_instances,coverage\n"
        f"2022-10-01,{SNOWFLAKE_01},snowflake,85.00,2.00,1.25\n"
        f"2022-10-02,{SNOWFLAKE_01},snowflake,35.00,2.00,0.75\n"
    )


def test_bounds_are_taken_for_each_instance_and_coverage_is_the_same_on_every_row(cli):
    mixed = report(1, ru=900, us=100, bridge_ip_transports="snowflake=84,<OR>=24")
    build(loose("in", mixed, report(1, by="flakey2", us=500)))
    result = cli("series", COMBINED)
    assert result.stdout.startswith(
        "date,fingerprint,transport,country,low,high,num_instances,coverage\n"
    )
    assert columns(result, "transport", "country", "low", "high", "coverage") == [
        ("<OR>", "ru", "10.00", "20.00", "2.00"),
        ("<OR>", "us", "0.00", "10.00", "2.00"),
        ("snowflake", "ru", "70.00", "80.00", "2.00"),
        ("snowflake", "us", "50.00", "60.00", "2.00"),
    ]


def test_overlapping_intervals_add_up(cli):
    build(loose("in", report(1, ru=100), report(1, 24, length=43200, ru=50)))
    assert columns(cli("series", USERS), "users", "num_instances", "coverage") == [
        ("15.00", "1.00", "1.50")
    ]


def test_bandwidth_has_the_coverage_of_its_own_type(cli):
    histories = {
        "write_history": f"{at(2, 4)} (14400 s) 10,{2**53}",
        "dirreq_read_history": f"{at(2, 12)} (86400 s) 7",
    }
    build(loose("in", report(2, 12, **histories)))
    assert columns(cli("series", "bandwidth-multi"), "date", "type", "bytes", "coverage") == [
        (date(1), "dirreq-read", "3.50", "0.50"),
        (date(1), "write", "10.00", "0.17"),
        (date(2), "dirreq-read", "3.50", "0.50"),
        (date(2), "write", f"{2**53}.00", "0.17"),
    ]


def test_a_history_step_of_months_reaches_each_of_its_days(cli):
    build(loose("in", report(90, write_history=f"{at(91)} ({90 * 86400} s) 900")))
    assert columns(cli("series", "bandwidth-multi", "--days", date(1), status=1), "bytes") == [
        ("10.00",)
    ]


@pytest.mark.parametrize(("silent_days", "counted"), [(7, "2.00"), (8, "1.00")])
def test_an_instance_counts_through_a_week_of_silence_also_across_months(cli, silent_days, counted):
    steady = [report(day, ru=10) for day in range(25, 40)]
    build(
        loose("in", *steady, *(report(day, by="flakey2", ru=10) for day in (27, 28 + silent_days)))
    )
    for day in (28, 31, 32, 34):
        result = cli("series", USERS, "--days", date(day))
        assert columns(result, "num_instances", "coverage") == [(counted, "1.00")]


def test_by_instance_shows_which_process_stopped(cli):
    build(loose("in", *(report(day, ru=10) for day in (1, 2, 3)), report(1, by="flakey2", ru=30)))
    result = cli("series", USERS, "--by-instance", "--transport", "snowflake")
    assert result.stdout.startswith("date,fingerprint,nickname,transport,users,")
    assert columns(result, "date", "nickname", "users", "coverage") == [
        (date(1), "flakey1", "1.00", "1.00"),
        (date(1), "flakey2", "3.00", "1.00"),
        (date(2), "flakey1", "1.00", "1.00"),
        (date(2), "flakey2", "", "0.00"),
        (date(3), "flakey1", "1.00", "1.00"),
        (date(3), "flakey2", "", "0.00"),
    ]


def test_filters_choose_bridges_countries_and_transports_in_any_case(cli):
    others = report(1, of=SNOWFLAKE_02, ir=20), report(1, of=FINGERPRINT, via="obfs4", na=30)
    build(loose("in", report(1, ru=10, ir=10), *others))

    def chosen(*words):
        return [
            (f[:2], c)
            for f, c in columns(cli("series", COMBINED, *words), "fingerprint", "country")
        ]

    assert chosen() == [("54", "ir"), ("54", "ru"), ("91", "ir")]
    assert chosen("--country", "IR") == [("54", "ir"), ("91", "ir")]
    assert chosen("--bridges", SNOWFLAKE_02.lower()) == [("91", "ir")]
    assert chosen("--bridges", "all", "--transport", "OBFS4") == [("01", "na")]
    assert chosen("--bridges", "all", "--country", "na, ru") == [("01", "na"), ("54", "ru")]


def test_a_month_uses_the_next_archive_and_only_the_winning_copy(cli):
    first = report(31, 12, ru=100)
    restated = report(31, 12, ir=300, published=at(32, 1))
    requests_alone = report(31, 12, cn=900, published=at(32, 2), bridge_ip_transports=None)
    build(archive("bridge-extra-infos-2022-10.tar", first))
    build(archive("bridge-extra-infos-2022-11.tar", restated, report(32, 12, ir=100)))
    build(archive("bridge-extra-infos-2022-12.tar", requests_alone))
    for data in ("data", merged("bridge-extra-infos")):
        result = cli("series", COMBINED, "--months", "2022-10", "--data", data)
        assert columns(result, "date", "country", "high", "coverage") == [
            (date(30), "ir", "15.00", "0.50"),
            (date(31), "ir", "20.00", "1.00"),
        ]


def test_a_series_of_every_bridge_is_the_same_in_portions(cli):
    mixed = {"ru": 900, "us": 100, "bridge_ip_transports": "snowflake=84,<OR>=24"}
    build(
        loose("in", *(report(day, 7, **mixed) for day in (1, 8, 30, 33)), report(2, by="b", ir=9))
    )
    for name in (COMBINED, USERS):
        for words in ((), ("--by-instance",), ("--days", f"{date(7)}..{date(32)}")):
            whole = cli("series", name, *words).stdout
            assert cli("series", name, "--bridges", "all", *words).stdout == whole


def test_the_brokers_coverage_is_a_union_and_its_counts_add_up(cli):
    second = window(snowflake_stats_end=f"{at(10, 18)} (86400 s)", snowflake_ips="NA=4")
    build(loose("in", window(), second))
    result = cli("series", "proxy-country", "--country", "na")
    assert result.stdout == (
        "date,country,unique_ips,coverage\n2022-10-09,NA,16.00,0.50\n2022-10-10,NA,18.00,0.75\n"
    )


def test_the_brokers_series_keep_absent_and_unnamed_apart_from_zero(cli):
    polls = {"client_http_count": 16, "client_sqs_count": 8, "client_sqs_ips": "IR=8"}
    build(loose("in", window(snowflake_stats_end=f"{at(2)} (86400 s)", **polls)))
    assert cli("series", "client-match").stdout == (
        "date,restricted_denied_count,unrestricted_denied_count,matched_count,timeout_count,"
        "denied_count,coverage,nat_strict_denied_count,nat_moderate_denied_count,"
        "nat_open_denied_count,nat_unknown_denied_count\n"
        "2022-10-01,16.00,8.00,400.00,,24.00,1.00,,,,\n"
    )
    assert cli("series", "client-polls").stdout == (
        "date,country,rendezvous_method,num_polls,coverage\n"
        "2022-10-01,IR,sqs,8.00,1.00\n2022-10-01,,http,16.00,1.00\n"
    )
    assert columns(cli("series", "proxy-type"), "type", "unique_ips") == [
        ("standalone", "20.00"),
        ("webext", "70.00"),
        ("", "10.00"),
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_window_repeated_19_months_later_counts_once(cli, order):
    later = window(snowflake_stats_end="2024-05-10 12:00:00 (86400 s)")
    own = archive("snowflakes-2022-10.tar", window())
    repeating = archive("snowflakes-2024-05.tar", window(snowflake_ips="US=80"), later)
    for path in [own, repeating][::order]:
        build(path)
    result = cli("series", "proxy-country", "--months", "2022-10", "--country", "us")
    assert columns(result, "unique_ips", "coverage") == [("40.00", "0.50")] * 2
    together = cli("series", "proxy-country", "--data", merged("snowflakes"))
    assert cli("series", "proxy-country").stdout == together.stdout


def network(*descriptors, running=(SNOWFLAKE_01, FINGERPRINT), hours=24):
    statuses = [status(at(1, hour), *map(entry, running)) for hour in range(hours)]
    settling = report(2, by="later")  # published on the third
    build(loose("descriptors", *descriptors, settling), loose("statuses", *statuses))


HISTORY = {"dirreq_write_history": f"{at(2)} (86400 s) 1000"}


def test_the_estimate_makes_up_for_bridges_that_do_not_report(cli):
    network(report(1, ru=1000, **HISTORY))
    assert cli("series", "userstats-bridge-country").stdout == (
        "date,country,users,frac,status_hours,source\n"
        "2022-10-01,,200,50,24,netstrata\n2022-10-01,ru,200,50,24,netstrata\n"
    )


def test_the_estimate_uses_whole_days_with_requests_and_drops_the_later_overlap(cli):
    network(
        report(1, 6, ru=400, **HISTORY),  # a quarter of it counts
        report(2, 3, ir=9000),  # overlaps the first
        report(2, 6, us=1200),  # overlaps only the dropped one
        report(1, of=FINGERPRINT, length=86399, cn=9000),
        report(1, of=FINGERPRINT, by="idle"),
    )
    result = cli("series", "userstats-bridge-country", "--days", date(1))
    assert columns(result, "country", "users") == [("", "200"), ("ru", "20"), ("us", "180")]


def test_a_day_with_an_implausible_fraction_has_no_estimate(cli):
    network(report(1, ru=1000, **HISTORY), hours=9)
    assert "10% to 120%" in cli("series", "userstats-bridge-country", status=1).stderr


def test_an_hour_whose_statuses_have_nobody_running_is_a_missing_hour(cli):
    network(report(1, ru=1000, **HISTORY), hours=18)
    build(loose("restarted", status(at(1, 20), entry(FINGERPRINT, "Valid"))))
    result = cli("series", "userstats-bridge-country", "--country", "ru")
    assert columns(result, "users", "frac", "status_hours") == [("150", "67", "18")]
