"""The documented cron job, against a mirror that does what CollecTor does."""

import lzma
from pathlib import Path

from netstrata.pipeline.core.times import between
from tests.helpers.samples import archive, loose, window
from tests.helpers.servers import write_index
from tests.helpers.support import file_of, manifest, query

NIGHTS = between("2022-09-20", "2022-11-03")


def record(day):
    return window(snowflake_stats_end=f"{day} 03:00:00 (86400 s)")


def recent(day):
    return Path(f"mirror/recent/snowflakes/{day}-03-00-00-snowflake-stats")


def tarball(month):
    return Path(f"mirror/archive/snowflakes/snowflakes-{month}.tar.xz")


def pack(night):
    """The tarballs as they are before that night's record. A month without any is an empty one."""
    for month in {day[:7] for day in NIGHTS if day <= night}:
        if days := [day for day in NIGHTS if day < night and day.startswith(month)]:
            archive(tarball(month), *map(record, days))
        else:
            loose(tarball(month), lzma.compress(bytes(10240)).decode("latin-1"))


def built():
    months = {f"snowflakes-{day[:7]}" for day in NIGHTS}
    ends = (query(m, "SELECT end FROM intervals") for m in months if file_of(m).exists())
    return {end[:10] for rows in ends for (end,) in rows}


def test_45_nights_lose_nothing_and_never_fail(cli, web):
    assert len(NIGHTS) == 45
    Path("mirror").mkdir()
    mirror, left_out = web("mirror"), 0
    for number, night in enumerate(NIGHTS):
        if number % 3 == 0 or night.endswith("-01"):
            pack(night)
        is_late = night == "2022-11-01"  # the month's only file is its empty tarball
        for day in NIGHTS[: number + 1 - is_late]:
            loose(recent(day), record(day))
        for day in NIGHTS[: max(0, number - 3)]:
            recent(day).unlink()
        if number == 20:
            loose(recent(night).with_name(f"{night}-04-00-00-snowflake-stats"), record(night)[:60])
        write_index("mirror")
        index = Path("mirror/index/index.json.xz")
        index.with_suffix("").write_bytes(lzma.decompress(index.read_bytes()))

        is_delayed = is_late or number % 10 in (4, 7)
        if number % 5 == 1:
            index.write_bytes(index.read_bytes()[:24])
        if number % 10 == 4:
            recent(night).unlink()
        if number % 10 == 7:
            loose(recent(night), record(night), "\n")
        if number % 9 == 6:
            archive(tarball(night[:7]), record(night))

        months = f"{max('2022-09', NIGHTS[max(0, number - 31)][:7])}..{night[:7]}"
        words = ("--months", months, "--collector", mirror.url, "--drop-raw", "--workers", 1)
        said = cli("run", *words, "--to", "store").stderr
        left_out += "Left out until the next run" in said
        assert built() == set(NIGHTS[: number + 1 - is_delayed]), night
    assert left_out >= 9
    loose(recent(night), record(night))  # the same listing, and now the file is there
    cli("run", *words, "--to", "store")
    assert built() == set(NIGHTS)
    assert manifest("snowflakes-2022-11", "store") == manifest("snowflakes-2022-11")
    cli("verify", "store")
