"""The rules that turn bridge descriptors into rows, each on one changed line."""

import pytest

from tests.helpers.samples import BRIDGES, FINGERPRINT, descriptor, loose
from tests.helpers.support import content, manifest, query


@pytest.fixture
def build(cli):
    return lambda *records: cli("build", loose("descriptors", *records))


@pytest.fixture(params=["together", "forwards", "backwards"])
def build_copies(request, cli):
    """Copies of an interval compete in one input, or meet in the database in either order."""

    def build(*records):
        if request.param == "together":
            records = ["".join(records)]
        for number, record in enumerate(records[:: -1 if request.param == "backwards" else 1]):
            cli("build", loose(f"copy-{number}", record))

    return build


def rows(table, columns):
    return query(BRIDGES, f"SELECT {columns} FROM {table} ORDER BY 1")


def shares(kind):
    return dict(rows(f"{kind}_reqs", f"{kind}, reqs"))


def report():
    return manifest(BRIDGES)["identity"]["inputs"][0]


def test_a_descriptor_fills_every_table(build):
    build(descriptor())
    assert rows("dir_reqs", "reqs") == [(100,)]
    assert shares("country") == {"ru": 75.0, "us": 25.0}
    assert shares("transport") == {"<OR>": 10.0, "obfs4": 90.0}
    assert shares("version") == {"v4": 75.0, "v6": 25.0}
    history = (
        "SELECT bw_history.type, begin, end, bytes FROM bw_history JOIN intervals ON interval = id"
    )
    assert sorted(query(BRIDGES, history)) == [
        ("read", "2022-10-08 12:00:00", "2022-10-09 12:00:00", 3000),
        ("read", "2022-10-09 12:00:00", "2022-10-10 12:00:00", 4000),
        ("write", "2022-10-08 12:00:00", "2022-10-09 12:00:00", 1000),
        ("write", "2022-10-09 12:00:00", "2022-10-10 12:00:00", 2000),
    ]


def test_the_query_that_users_have_needs_no_table_prefixes(build):
    build(descriptor())
    start = (
        "2022-10-10 18:00:00",
        FINGERPRINT,
        "2022-10-09 06:00:07",
        "2022-10-10 06:00:07",
        "example",
    )
    assert query(
        BRIDGES,
        """SELECT published, hex(fingerprint), begin, end, nickname, transport, ips FROM transport_ips
        JOIN intervals ON interval = intervals.id JOIN descriptors ON descriptor = descriptors.id""",
    ) == [(*start, "<OR>", 4), (*start, "obfs4", 36)]


@pytest.mark.parametrize(
    ("changes", "kind", "expected"),
    [
        ({"dirreq_v3_reqs": None}, "country", {"ir": 100}),
        ({"dirreq_v3_reqs": ""}, "country", {"??": 100}),
        ({"dirreq_v3_reqs": "ru=4,us=0"}, "country", {"??": 100}),
        ({"dirreq_v3_reqs": "RU=8,na=8,us=4"}, "country", {"ru": 50, "na": 50}),
        ({"dirreq_v3_reqs": None, "bridge_ips": None}, "country", {"??": 100}),
        ({"dirreq_v3_resp": "ok=0"}, "country", {"ru": 0, "us": 0}),
        ({"bridge_ip_transports": None}, "transport", {"<OR>": 100}),
        ({"bridge_ip_transports": "<??>=8"}, "transport", {"<??>": 100}),
        ({"bridge_ip_versions": "v4=0,v6=0"}, "version", {"v4": 100}),
        ({"bridge_ip_versions": None}, "version", {"v4": 100}),
    ],
)
def test_requests_are_shared_out(build, changes, kind, expected):
    build(descriptor(**changes))
    assert shares(kind) == expected


def test_an_empty_breakdown_still_has_its_interval(build):
    build(descriptor(bridge_ip_transports=""))
    assert rows("transport_ips", "ips") == []
    assert ("bridge-stats",) in rows("intervals", "type")


@pytest.mark.parametrize(
    ("changes", "skipped"),
    [
        ({"dirreq_stats_end": "2022-10-03 18:00:00 (86400 s)"}, None),
        ({"dirreq_stats_end": "2022-10-03 17:59:59 (86400 s)"}, {"stale": 1}),
        ({"dirreq_stats_end": "1970-01-02 00:00:00 (86400 s)"}, {"stale": 1}),
        ({"dirreq_stats_end": "2022-10-10 06:00:00 (89999 s)"}, None),
        ({"dirreq_stats_end": "2022-10-10 06:00:00 (90000 s)"}, {"too_long": 1}),
        ({"dirreq_v3_resp": None}, {"no_request_count": 1}),
    ],
)
def test_old_long_and_countless_statistics_are_skipped_and_counted(build, changes, skipped):
    build(descriptor(**changes))
    assert report().get("skipped") == skipped
    assert len(rows("dir_reqs", "reqs")) == (0 if skipped else 1)


@pytest.mark.parametrize("order", [1, -1])
def test_a_line_is_stale_only_in_the_descriptors_that_come_too_late(build, order):
    times = [
        "2022-10-10 18:00:00",
        "2022-10-11 18:00:00",
        "2022-10-25 18:00:00",
        "2022-10-26 18:00:00",
    ]
    build(*[descriptor(published=time) for time in times[::order]])
    assert rows("descriptors", "published") == [("2022-10-11 18:00:00",)]
    assert report()["skipped"] == {"stale": 8}


def test_the_copy_published_last_wins_whole(build_copies):
    build_copies(
        descriptor(),
        descriptor(
            published="2022-10-11 13:00:00",
            dirreq_v3_reqs="cn=8",
            write_history="2022-10-11 12:00:00 (86400 s) 1999,5000",
        ),
    )
    assert shares("country") == {"cn": 100}
    assert rows("bw_history WHERE type = 'write'", "bytes") == [(1000,), (1999,), (5000,)]


def test_requests_with_transports_beat_later_ones_without(build_copies):
    build_copies(
        descriptor(),
        descriptor(
            published="2022-10-11 00:00:00", bridge_ip_transports=None, dirreq_v3_resp="ok=8"
        ),
    )
    assert rows("dir_reqs", "reqs") == [(100,)]


def test_ties_are_broken_by_content(build_copies, cli):
    build_copies(
        descriptor(dirreq_v3_reqs="us=8", write_history="2022-10-10 12:00:00 (86400 s) 900,2001"),
        descriptor(),
    )
    assert shares("country") == {"us": 100}
    assert rows("bw_history WHERE type = 'write'", "bytes") == [(1000,), (2001,)]
    cli("run")  # stem's reading of the losing copy is no mismatch


def test_overlapping_intervals_and_other_instances_are_all_kept(build_copies):
    build_copies(
        descriptor(),
        descriptor(dirreq_stats_end="2022-10-10 06:00:00 (86401 s)"),
        descriptor(dirreq_stats_end="2022-10-10 07:00:00 (86400 s)"),
        descriptor(extra_info=f"other {FINGERPRINT}"),
    )
    assert rows("dir_reqs", "reqs") == [(100,)] * 4


def test_a_descriptor_that_wins_nothing_has_no_row(build_copies):
    build_copies(descriptor(), descriptor(published="2022-10-10 21:00:00"))
    assert rows("descriptors", "published") == [("2022-10-10 21:00:00",)]


def test_unknown_keywords_are_counted(build):
    build(descriptor(brand_new="1 2 3"), descriptor(brand_new="4") + "after-the-digest 5\n")
    assert report()["unknown_keywords"] == {"brand-new": 2, "after-the-digest": 1}
    assert rows("rejects", "reason") == []


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\xef\xbb\xbf" + text,
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n", " \n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "  "),
        lambda text: text.replace("\nwrite-history", "\nopt write-history"),
        lambda text: text.replace("bridge-ip-transports", "Bridge-IP-Transports"),
        lambda text: text.replace(FINGERPRINT, FINGERPRINT.lower()),
        lambda text: text.replace("@type bridge-extra-info 1.3\n", ""),
        lambda text: text.rstrip(),
    ],
)
def test_retyped_files_give_the_same_rows(cli, retype):
    text = descriptor() + descriptor(extra_info=f"other {FINGERPRINT}")
    cli("build", loose("clean", text))
    expected = content(BRIDGES, without=["samples"])
    cli("run", loose("retyped", retype(text)), "--replace")
    assert content(BRIDGES, without=["samples"]) == expected
