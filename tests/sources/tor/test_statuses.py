"""The bridge-network-status source."""

import tarfile
from collections import defaultdict
from itertools import permutations

import pytest
from stem.descriptor.networkstatus import BridgeNetworkStatusDocument

from tests.helpers.figures import at, build, entry, status
from tests.helpers.samples import archive, loose
from tests.helpers.support import content, file_of, manifest, outputs, query

STATUSES = "bridge-statuses-2022-10"
A, B, C = ("AA" * 20, "BB" * 20, "CC" * 20)
UPTIME = "SELECT date, hex(fingerprint), hours FROM uptime"


def test_a_bridge_runs_in_an_hour_if_any_status_of_that_hour_says_so(cli):
    statuses = [
        status(at(1, 0.25), entry(A), entry(B, "Valid"), entry(C, "NotRunning Valid")),
        status(at(1, 0.75), entry(A), entry(B)),
        status(at(1, 23.99), entry(A, "Running")),
        status(at(2), entry(B)),
    ]
    cli("run", archive(f"{STATUSES}.tar.xz", *statuses), "--source", "bridge-network-status")
    assert query(STATUSES, UPTIME) == [
        ("2022-10-01", A, 1 | 1 << 23),
        ("2022-10-01", B, 1),
        ("2022-10-02", B, 1),
    ]
    assert query(STATUSES, "SELECT bridges, running FROM statuses") == [
        (3, 1),
        (2, 2),
        (1, 1),
        (1, 1),
    ]
    assert manifest(STATUSES)["identity"]["span"] == {"begin": at(1), "end": at(2, 1)}


def test_real_statuses_read_as_stem_reads_them(real):
    expected = defaultdict(int)
    with tarfile.open(real / "bridge-statuses-2019-02.tar.xz") as tar:
        members = [tar.extractfile(each).read() for each in tar if each.isfile()][20:32]
    for member in members:
        document = BridgeNetworkStatusDocument(member.partition(b"\n")[2])
        for fingerprint, router in document.routers.items():
            if "Running" in (router.flags or ()):  # stem takes the header for a bridge
                expected[str(document.published.date()), fingerprint] |= (
                    1 << document.published.hour
                )
    build(loose("statuses", *map(bytes.decode, members)))
    rows = query("bridge-statuses-2019-02", UPTIME)
    assert {(day, fingerprint): hours for day, fingerprint, hours in rows} == expected
    assert len(rows) > 1000


def test_building_in_any_order_gives_the_same_database():
    parts = [
        loose("0", status(at(1, 1), entry(A), entry(B))),
        loose("1", status(at(1, 1), entry(A)), status(at(1, 2), entry(A), entry(C))),
        loose("2", status(at(1, 1.5), entry(C)), status(at(1, 23), entry(A))),
    ]
    at_once = content(file_of(STATUSES, data=build(*parts)))
    for number, order in enumerate(permutations(parts)):
        for part in order:
            build(part, data=f"data{number}")
        assert content(file_of(STATUSES, data=f"data{number}")) == at_once


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n\n"),
        lambda text: text.replace("\nr ", "\nr\t").replace("\ns ", "\n s  "),
        lambda text: text.replace("\ns ", "\na [fd9f:2e19:3bcf::1]:443\nnew-keyword 1\ns "),
    ],
)
def test_spacing_and_new_keywords_change_nothing(spoil):
    build(loose("status", spoil(status(at(1, 3), entry(A), entry(B, "Valid"), entry(C)))))
    assert query(STATUSES, UPTIME) == [("2022-10-01", A, 8), ("2022-10-01", C, 8)]
    assert query(STATUSES, "SELECT * FROM rejects") == []


def test_a_bad_entry_costs_only_itself_and_is_placed():
    bad = entry(B).replace(" 443 0", "")
    build(loose("status", status(at(1), entry(A), bad, entry(C).replace("\ns ", "\nv "))))
    assert query(STATUSES, UPTIME) == [("2022-10-01", A, 1)]
    assert [place for (place,) in query(STATUSES, "SELECT place FROM rejects")] == [
        "line 13",
        "line 9",
    ]


def test_a_status_that_is_cut_short_is_reported():
    build(loose("status", status(at(1), entry(A), entry(B))[:-40]))
    assert any("cut short" in reason for (reason,) in query(STATUSES, "SELECT reason FROM rejects"))


@pytest.mark.parametrize("annotated", [True, False])
def test_a_status_with_real_addresses_and_fingerprints_is_never_stored(cli, annotated):
    text = status(at(1), entry(A), entry(B, address="192.0.2.7"))
    result = cli("build", loose("status", text if annotated else text.partition("\n")[2]), status=1)
    assert "safe to store" in result.stderr
    assert "192.0.2.7" not in result.output
    assert not [name for name in outputs() if name.endswith(".sqlite3")]


def test_a_status_may_be_larger_than_any_descriptor():
    build(archive(f"{STATUSES}.tar", status(at(1), *(entry(f"{n:040x}") for n in range(9000)))))
    assert query(STATUSES, "SELECT running FROM statuses") == [(9000,)]
