"""A full month's database as a dump, against the sqlite3 shell and zstd."""

from benchmarks.harness import scratch, shell, show, timed
from benchmarks.inputs import full_year


def main() -> None:
    database = next(full_year().glob("*/bridge-extra-infos-2022-10.sqlite3"))
    theirs, ours = (folder := scratch()) / "theirs.zst", folder / "ours.zst"
    baseline = timed(f"{shell('sqlite3', database, '.dump')} | zstd -15 -T0 > {shell(theirs)}")
    show(
        "sqlite3 .dump | zstd -15 -T0 (baseline)", baseline, note=f"{theirs.stat().st_size:,} bytes"
    )
    script = (
        "import sys, pathlib; from pipeline.artifacts.dump import write_dump;"
        "write_dump(*map(pathlib.Path, sys.argv[1:]), units='intervals')"
    )
    dumping = timed(shell("python", "-c", script, database, ours))
    show(
        "write_dump",
        dumping,
        baseline,
        f"{ours.stat().st_size / theirs.stat().st_size:.3f} x its size",
    )
