"""The rules that turn the broker's windows into rows."""

import pytest

from tests.helpers.samples import BROKER, archive, loose, window
from tests.helpers.support import content, manifest, query


@pytest.fixture
def build(cli):
    return lambda *records: cli("run", loose("metrics.log", *records))


def rows(table, columns):
    return set(query(BROKER, f"SELECT {columns} FROM {table}"))


def test_counts_are_stored_as_reported(build):
    build(window())
    assert rows("intervals", "begin, end") == {("2022-10-09 12:00:00", "2022-10-10 12:00:00")}
    assert rows("proxy_country", "country, unique_ips") == {("US", 60), ("NA", 30), ("??", 10)}
    assert rows("proxy_type", "type, unique_ips") == {
        ("standalone", 20),
        ("webext", 70),
        (None, 10),
    }
    assert rows("proxy_nat_type", "nat_type, unique_ips") == {("restricted", 100)}
    match = "restricted_denied_count, unrestricted_denied_count, matched_count, timeout_count, denied_count"
    assert rows("client_match", match) == {(16, 8, 400, None, 24)}
    assert rows("counters", "keyword, count") == {
        ("snowflake-idle-count", 800),
        ("snowflake-ips-total", 100),
    }


def test_new_types_and_counters_are_kept(build):
    build(window(snowflake_ips_bloco="30", brand_new_count="5", brand_new="x"))
    assert rows("proxy_type", "type") == {("standalone",), ("webext",), ("bloco",)}
    assert ("brand-new-count", 5) in rows("counters", "keyword, count")
    unknown = manifest(BROKER)["identity"]["inputs"][0]["unknown_keywords"]
    assert unknown == {"brand-new-count": 1, "brand-new": 1}


def test_polls_have_a_country_where_one_is_listed(build):
    build(
        window(
            client_http_count="24",
            client_http_ips="RU=16,IR=8",
            client_ampcache_count="8",
            client_sqs_count="0",
            client_sqs_ips="",
        )
    )
    assert rows("client_polls", "country, rendezvous_method, num_polls") == {
        ("RU", "http", 16),
        ("IR", "http", 8),
        (None, "ampcache", 8),
    }


def test_a_repeated_window_counts_once_and_an_overlapping_one_is_kept(cli):
    log = window() + window(snowflake_stats_end="2022-10-10 13:00:00 (86400 s)").partition("\n")[2]
    cli("run", archive(f"{BROKER}.tar.xz", log, log, window()))
    assert query(BROKER, "SELECT count(*) FROM intervals") == [(2,)]
    assert query(BROKER, "SELECT count(*) FROM proxy_type WHERE type IS NULL") == [(2,)]


def test_a_window_that_was_still_being_written_gives_way_to_the_whole(cli, build):
    build(window()[: window().index("webext 7") + len("webext 7")])
    assert ("webext", 7) not in rows("proxy_type", "type, unique_ips")
    assert rows("rejects", "reason") == {
        ("the last line has no line ending, so it may be cut short",)
    }
    build(window())
    mended = content(BROKER, without=["rejects"])
    cli("build", "metrics.log", "--replace")
    assert mended == content(BROKER, without=["rejects"])


@pytest.mark.parametrize("order", [1, -1])
def test_ties_are_broken_by_content(cli, order):
    for number, copy in enumerate([window(), window(snowflake_ips="DE=100")][::order]):
        cli("build", loose(f"copy-{number}", copy))
    assert rows("proxy_country", "country") == {("DE",)}


def test_a_growing_log_redoes_only_the_month_that_grew(cli, build):
    ends = [f"2022-{day} 12:00:00 (86400 s)" for day in ("09-30", "10-01", "10-02")]
    windows = [window(snowflake_stats_end=end) for end in ends]
    build(*windows[:2])
    output = build(*windows).stdout
    assert BROKER in output
    assert "snowflakes-2022-09" not in output
    assert query(BROKER, "SELECT count(*) FROM intervals") == [(2,)]


def test_the_real_records(cli, real):
    cli("run", real / "snowflakes")
    assert query("snowflakes-2019-08", "SELECT type, unique_ips FROM proxy_type") == [
        (None, 937),
        (None, 1178),
    ]
    assert set(query("snowflakes-2020-12", "SELECT nat_type, unique_ips FROM proxy_nat_type")) == {
        ("restricted", 3140),
        ("unrestricted", 29),
        ("unknown", 3768),
        (None, 6),
    }
