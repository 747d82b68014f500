"""The sources relay-extra-infos and consensuses."""

import tarfile
from collections import Counter, defaultdict
from contextlib import closing
from sqlite3 import connect

import pytest
from stem.descriptor.extrainfo_descriptor import RelayExtraInfoDescriptor
from stem.descriptor.networkstatus import NetworkStatusDocumentV3

from netstrata.pipeline.sources.registry import source_named
from netstrata.pipeline.sources.tor import collector
from netstrata.pipeline.sources.tor.extra_infos.second_opinion import agree, claims, stored_values
from tests.helpers.figures import entry
from tests.helpers.samples import (
    BRIDGES,
    FINGERPRINT,
    archive,
    consensus,
    descriptor,
    loose,
    relay_descriptor,
)
from tests.helpers.scanning import scan
from tests.helpers.servers import write_index
from tests.helpers.support import content, file_of, manifest, outputs, query

RELAYS, CONSENSUSES = "relay-extra-infos-2022-10", "consensuses-2022-10"
A, B, C = ("AA" * 20, "BB" * 20, "CC" * 20)


def members_of(path):
    with tarfile.open(path) as tar:
        return [tar.extractfile(each).read().partition(b"\n")[2] for each in tar if each.isfile()]


def unannotated(text):
    return text.partition("\n")[2]


def test_every_real_descriptor_reads_as_stem_reads_it(cli, real):
    cli("build", path := real / "relays/extra-infos-2019-02.tar.xz", "--strict")
    copies = defaultdict(list)
    for found in map(RelayExtraInfoDescriptor, members_of(path)):
        for claim in claims(found, of_bridges=False):
            copies[found.fingerprint, *claim.interval].append((str(found.published), claim.values))
    with closing(connect(file_of("relay-extra-infos-2019-02"))) as connection:
        stored = connection.execute(
            "SELECT hex(fingerprint), type, begin, end, published, intervals.id"
            " FROM intervals JOIN descriptors ON descriptor = descriptors.id"
        ).fetchall()
        assert sorted(row[:4] for row in stored) == sorted(copies)
        for row in stored:
            published, values = max(copies[row[:4]], key=lambda copy: copy[0])
            assert row[4] == published
            assert agree(values, stored_values(connection, row[5], of_bridges=False))
    (report,) = manifest("relay-extra-infos-2019-02")["identity"]["inputs"]
    assert (report["books"]["read"], report.get("unknown_keywords")) == (2817, None)


def test_a_relay_is_its_fingerprint_alone(cli):
    renamed = {"extra_info": f"new {FINGERPRINT}", "published": "2022-10-10 19:00:00"}
    cli("run", loose("a", relay_descriptor()))
    cli("run", loose("b", relay_descriptor(**renamed, dirreq_v3_resp="ok=204")))
    assert query(RELAYS, "SELECT country, reqs FROM country_reqs") == [("ru", 150), ("us", 50)]
    assert query(RELAYS, "SELECT type, bytes FROM bw_history") == [
        ("dirreq-write", 500),
        ("dirreq-write", 600),
    ]


def test_addresses_never_stand_in_for_a_relays_requests():
    text = relay_descriptor(dirreq_v3_reqs=None, dirreq_v3_ips="ru=8", bridge_ips="ir=8")
    tables, _ = scan("relay-extra-infos", loose("a", text))
    assert [row[:2] for row in tables["country_reqs"]] == [("??", 100)]


@pytest.mark.parametrize(
    ("name", "text", "words", "cause"),
    [
        (f"{BRIDGES}.tar.xz", relay_descriptor(), (), "named for bridges and holds relays'"),
        ("a.tar", relay_descriptor(), ("--source", "bridge-extra-infos"), "relay-extra-infos"),
        ("a.tar", descriptor(), ("--source", "relay-extra-infos"), "bridge-extra-infos"),
        ("extra-infos-2022-10.tar.xz", descriptor(), (), "named for relays and holds bridges'"),
        ("a.tar", relay_descriptor().replace("@type ", "@type bridge-"), (), "a relay's descr"),
    ],
)
def test_one_kind_passed_off_as_the_other_is_refused(cli, name, text, words, cause):
    assert cause in cli("build", archive(name, text), *words, status=1).stderr
    assert not [each for each in outputs() if each.endswith(".sqlite3")]


def test_a_descriptor_with_no_annotation_is_a_relays_only_when_the_user_says_so(cli, real):
    path = real / "relay-extra-info-with-junk-countries"
    assert "pass --source relay-extra-infos" in cli("build", path, status=1).stderr
    cli("run", path, "--source", "relay-extra-infos")
    assert query("relay-extra-infos-2016-03", "SELECT country, reqs FROM country_reqs") == [
        ("??", 4)
    ]


@pytest.mark.parametrize(
    "secret",
    [
        unannotated(relay_descriptor(transport="obfs4 203.0.113.7:443")),
        unannotated(relay_descriptor(bridge_ips="")),
        "@purpose bridge\n" + unannotated(relay_descriptor()),
    ],
)
def test_an_unsanitised_bridge_is_never_stored_as_a_relay(secret):
    public = relay_descriptor(extra_info=f"relay {A}", transport="obfs4")
    tables, (report,) = scan("relay-extra-infos", archive("a.tar", public, secret))
    assert [row[2].hex().upper() for row in tables["descriptors"]] == [A]
    assert FINGERPRINT not in str(tables)
    assert report.books.rejected == 1


def test_real_consensuses_give_the_published_size_of_the_network(cli, real):
    cli("run", path := real / "relays/consensuses-2019-02.tar.xz", "--strict")
    day = """
        SELECT flag, sum(flags.relays) / 14 FROM flags JOIN consensuses ON id = consensus
        WHERE date(valid_after) = '2019-02-05' GROUP BY flag
    """
    published = {"Running": 6684, "Exit": 885, "Fast": 5856, "Guard": 2751, "HSDir": 3659}
    assert published.items() <= dict(query("consensuses-2019-02", day)).items()
    routers = NetworkStatusDocumentV3(members_of(path)[0]).routers.values()
    first = "SELECT flag, relays FROM flags WHERE consensus = (SELECT min(id) FROM consensuses)"
    assert dict(query("consensuses-2019-02", first)) == Counter(f for r in routers for f in r.flags)


def test_only_running_relays_count_and_the_fullest_copy_stays(cli):
    relays = entry(A, "Exit Running"), entry(B, "Exit"), entry(C, "hsdir running")
    full, short = loose("full", consensus(*relays)), loose("short", consensus(relays[0]))
    cli("run", full), cli("run", short)
    assert query(CONSENSUSES, "SELECT relays, running FROM consensuses") == [(3, 2)]
    flags = query(CONSENSUSES, "SELECT flag, relays FROM flags")
    assert flags == [("Exit", 1), ("HSDir", 1), ("Running", 2)]
    cli("build", short, "--data", "other"), cli("build", full, "--data", "other")
    assert content(file_of(CONSENSUSES, data="other")) == content(CONSENSUSES)


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace("directory-footer\n", ""),  # as before 2010
        unannotated,
    ],
)
def test_a_retyped_consensus_gives_the_same_rows(retype):
    text = consensus(entry(A), entry(B, "Guard Running"))
    retyped = scan("consensuses", loose("retyped", retype(text)))
    assert retyped[0] == scan("consensuses", loose("clean", text))[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (consensus(entry(A), entry(B)).partition("directory-footer")[0], "it is cut short"),
        (unannotated(consensus()).replace("version 3", "version 3 microdesc"), "microdescriptors"),
        (unannotated(consensus()).replace("status consensus", "status vote"), "a vote"),
    ],
)
def test_what_is_no_whole_consensus_is_refused(cli, text, cause):
    assert cause in cli("build", loose("consensus", text), status=1).stderr


def test_relays_are_fetched_only_when_asked_for(cli, web):
    archive(f"mirror/archive/bridge-descriptors/extra-infos/{BRIDGES}.tar.xz", descriptor())
    folder = "mirror/archive/relay-descriptors"
    archive(f"{folder}/extra-infos/extra-infos-2022-10.tar.xz", relay_descriptor())
    archive(f"{folder}/consensuses/{CONSENSUSES}.tar.xz", consensus(entry(A)))
    write_index("mirror")
    server = web("mirror")
    fetch = ("build", "--months", "2022-10", "--collector", server.url, "--workers", 1)
    cli(*fetch)
    assert server.count("relay-descriptors") == 0
    cli(*fetch, "--source", "relay-extra-infos,consensuses")
    assert query(RELAYS, "SELECT reqs FROM dir_reqs") == [(100,)]
    assert query(CONSENSUSES, "SELECT running FROM consensuses") == [(1,)]


@pytest.mark.parametrize("name", ["relay-extra-infos", "consensuses"])
def test_the_real_index_lists_only_their_own_files(real, web, name):
    index = (real / "collector-index-2022-07-14.json.xz").read_bytes()
    loose("mirror/index/index.json.xz", index.decode("latin-1"))
    months = collector.listing(web("mirror").url, source_named(name))
    folders = {file.url.split("/", 3)[3].rpartition("/")[0] for file in months["2022-07"]}
    kind = name.removeprefix("relay-")
    assert folders == {f"{age}/relay-descriptors/{kind}" for age in ("archive", "recent")}
    assert len(months["2019-02"]) == 1
