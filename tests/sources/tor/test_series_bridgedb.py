"""BridgeDB's requests."""

import pytest

from tests.helpers.figures import at, build, columns, date
from tests.helpers.samples import archive, loose
from tests.helpers.support import content, manifest

PARTITION = "bridgedb-metrics-2022-10"


def day(end, *counts, version=2):
    lines = [f"bridgedb-metrics-end {end} (86400 s)", f"bridgedb-metrics-version {version}"]
    return "".join(
        f"{line}\n" for line in lines + [f"bridgedb-metric-count {each}" for each in counts]
    )


def test_requests_lose_half_a_bin_and_go_to_the_day_that_they_end_on(cli):
    counts = (
        "https.obfs4.ir.success.none 100",
        "https.obfs4.ir.fail.none 20",
        "https.obfs4.zz.fail.none 9000",
        "https.vanilla.ru.success.none 0",
        "email.vanilla.gmail.success.none 10",
        "moat.obfs4.?? 50",
        "internal.handouts.min 70",
        "https.obfs4 30",
    )
    cli("run", loose("in", day(at(1), *counts)), "--strict")
    assert cli("series", "bridgedb-transport", "--months", "2022-10").stdout == (
        "date,transport,requests\n2022-10-01,obfs4,155\n2022-10-01,vanilla,5\n"
    )
    by_country = cli("series", "bridgedb-distributor", "--by-country")
    assert columns(by_country, "country", "distributor", "requests") == [
        ("??", "email", "5"),
        ("??", "moat", "45"),
        ("ir", "https", "110"),
    ]
    assert cli("series", "bridgedb-transport", "--country", "IR").stdout == (
        "date,country,transport,requests\n2022-10-01,ir,obfs4,110\n"
    )
    skipped = manifest(PARTITION)["identity"]["inputs"][0]["skipped"]
    assert skipped == {"not_requests": 2, "under_ten": 1}


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_files_that_end_on_one_day_the_earlier_counts_for_what_both_have(cli, order):
    early = day(at(5, 3), "https.obfs4.ir.fail.none 20")
    late = day(at(5, 20), "https.obfs4.ru.fail.none 90", "moat.obfs4.ru.fail.none 40")
    for number, record in enumerate([early, late, early][::order]):
        build(loose(f"in-{number}", record))
    build(archive("bridgedb-metrics-2022-11.tar", late))
    assert columns(cli("series", "bridgedb-distributor"), "date", "distributor", "requests") == [
        (date(5), "https", "15"),
        (date(5), "moat", "35"),
    ]


def test_bad_lines_and_days_are_set_aside_and_counted(cli):
    good = day(
        at(1), "https.obfs4.ir.fail.none 20", "https.obfs4.10.1.2.3.fail.none 20", "moat.obfs4.ir x"
    )
    cut = day(at(3), "https.obfs4.ir.fail.none 200")[:-2]
    cli("run", loose("in", good, good, day(at(2), "https.obfs4.ir.fail.none 20", version=3), cut))
    books = manifest(PARTITION)["identity"]["inputs"][0]["books"]
    assert [books[name] for name in ("read", "stored", "repeats", "rejected")] == [4, 1, 1, 2]
    assert "10.1.2" not in str(content(PARTITION))
    assert columns(cli("series", "bridgedb-transport"), "date", "requests") == [(date(1), "15")]
