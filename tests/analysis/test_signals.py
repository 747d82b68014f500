"""Events from several sources together: Tor Metrics' figures, the broker's and OONI's."""

import pytest

from netstrata import series
from tests.helpers.changes import during, published, reports
from tests.helpers.figures import at, build, columns, date, entry, status
from tests.helpers.probes import measurement
from tests.helpers.samples import loose, window

pytestmark = pytest.mark.filterwarnings("ignore:(Not judged|Withheld)")


def found(*names, **options):
    return series("events", **options).select(*names).cast(str).rows()


@pytest.mark.parametrize(
    ("bridge_factor", "others", "reading"),
    [
        (4, "bridge users +300%", "block"),
        (0.1, "bridge users -90%", "outage"),
        (1, "bridge users +0%", None),
    ],
)
def test_the_other_sources_tell_a_block_from_an_outage(bridge_factor, others, reading):
    build(
        published("relay", during(30, 36, 0.1)), published("bridge", during(30, 36, bridge_factor))
    )
    direct, *bridge = sorted(
        found("signal", "country", "others", "reading", "source"), reverse=True
    )
    assert direct == ("direct users", "IR", others, reading, "tor-metrics")
    assert bridge == [("bridge users", "IR", "direct users -90%", reading, "tor-metrics")] * (
        bridge_factor != 1
    )


def test_polls_and_probes_bear_witness():
    polls = (
        window(
            snowflake_stats_end=f"{at(day + 1)} (86400 s)",
            client_http_ips=f"IR={2400 if day >= 20 else 800}",
        )
        for day in range(1, 26)
    )
    probes = (
        measurement(at(day, hour), keys={"failure": "generic_timeout_error" if day >= 20 else None})
        for day in (17, 20)
        for hour in range(6)
    )
    build(
        loose("in", *reports(during(20, 23, 0.1), range(1, 26))),
        loose("metrics.log", *polls),
        loose("ooni.jsonl", *probes),
    )
    assert found("others", "reading") == [
        ("polls +200%; OONI torsf 100% anomalies in 6 (0% before)", "block")
    ]


def test_a_country_that_a_download_leaves_out_is_unknown_unless_it_has_all_others(cli):
    both = published("relay", during(0, 0, 1), days=range(1, 30), name="both.csv")
    build(both, published("relay", during(0, 0, 1), ["ru"], range(30, 40)))
    result = cli("series", "events", "--country", "ir", "--days", f"{date(31)}..{date(35)}")
    assert columns(result, "event") == [("not judged",)]
    assert found("event") == []

    world = [first + second for first in "abc" for second in "abcdefghijklmnopqrst"]
    everyone = published("relay", during(0, 0, 1), [*world, "ir"], range(1, 30), name="all.csv")
    build(everyone, published("relay", during(0, 0, 1), world, range(30, 40)), data="whole")
    assert found("date", "country", "users", data="whole") == [(date(30), "IR", "0")]


def test_a_day_that_few_bridges_reported_on_is_not_judged(cli):
    build(published("bridge", during(30, 31, 0.1), frac=lambda day: 15 if day in (30, 31) else 60))
    result = cli("series", "events")
    assert columns(result, "event") == []
    assert f"{date(30)}..{date(31)} (reports are missing)" in result.stderr


def all_bridges(change, last):
    descriptors = reports(change, range(1, last + 1))
    histories = (f"dirreq-write-history {at(day + 1)} (86400 s) 9\n" for day in range(1, last + 1))
    joined = (
        text.replace("dirreq-stats-end", history + "dirreq-stats-end")
        for text, history in zip(descriptors, histories, strict=True)
    )
    statuses = (
        status(at(day, hour), entry("ab" * 20)) for day in range(1, last + 1) for hour in range(24)
    )
    return loose("descriptors", *joined), loose("statuses", *statuses)


def test_a_provisional_day_raises_nothing_even_if_it_is_asked_for(cli):
    build(*all_bridges(during(20, 20, 0.01), 20))
    for more in ([], ["--provisional"]):
        result = cli("series", "events", "--bridges", "all", *more)
        assert columns(result, "event") == []
        assert f"{date(20)} (reports are still arriving)" in result.stderr


def test_our_own_figures_speak_where_tor_metrics_has_the_same_days():
    def block(day, code):
        return during(20, 23, 0.1)(day, code) * during(40, 43, 0.1)(day, code)

    build(*all_bridges(block, 30), published("bridge", block))
    assert found("date", "source", bridges="all") == [
        (date(20), "netstrata"),
        (date(40), "tor-metrics"),
    ]


def test_an_event_of_many_countries_is_listed_for_each_of_them(cli):
    world = [first + second for first in "abc" for second in "abcdefghijklmnopqrst"]
    build(published("relay", during(30, 35, 5, world[:30]), world))
    for country, rows in (("ab", [("", " ".join(world[:30]))]), ("ct", [])):
        assert (
            columns(cli("series", "events", "--country", country), "country", "countries") == rows
        )


@pytest.mark.parametrize(("probes_left", "reading"), [(20, "block"), (6, "outage")])
def test_everything_down_is_a_block_only_if_probes_are_still_online(probes_left, reading):
    before = (measurement(at(28, hour)) for hour in range(20))
    failed = (
        measurement(at(31, hour), keys={"failure": "eof_error"}) for hour in range(probes_left)
    )
    users = (published(kind, during(30, 36, 0.1)) for kind in ("relay", "bridge"))
    build(*users, loose("ooni.jsonl", *before, *failed))
    assert found("reading") == [(reading,)] * 2
