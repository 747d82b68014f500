"""A reverse DNS scan of 30 million lines, against `gzip -dc` and jq, tldextract and SQLite."""

import sys
from pathlib import Path
from threading import Event, Thread

from benchmarks.harness import WORK, Timing, scratch, shell, show, timed
from benchmarks.scans import scan
from netstrata.pipeline.core.files import size_text
from netstrata.pipeline.database import sqlite

SIZES = (3_000_000, 30_000_000)
WHOLE_SCAN = 1_270_000_000
_DATA = WORK / "scratch"
_DATABASE = _DATA / "rdns" / "rdns-undated.sqlite3"


def _disk_used() -> int:
    try:
        return sum(path.stat().st_size for path in _DATA.rglob("*"))
    except FileNotFoundError:  # a file went meanwhile
        return 0


def _build(path: Path) -> tuple[Timing, int]:
    """With the most that the data folder held at once."""
    finished, sizes = Event(), [0]

    def watch() -> None:
        while not finished.wait(0.05):
            sizes.append(_disk_used())

    scratch()
    Thread(target=watch, daemon=True).start()
    timing = timed(shell("netstrata", "build", path, "--data", _DATA), scratch)
    finished.set()
    return timing, max(*sizes, _disk_used())


def _ranges(database: Path) -> list[sqlite.Row]:
    with sqlite.reading(database) as connection:
        return connection.execute("SELECT * FROM ip_ranges ORDER BY start").fetchall()


def measure(lines: int, shuffled: bool) -> Timing:
    path, what = scan(lines, shuffled), f"{lines:,} {'shuffled' if shuffled else 'sorted'} lines"
    baseline = timed(shell("gzip", "-dc", path))
    show(f"{what}: gzip -dc (baseline)", baseline, note=size_text(path.stat().st_size))
    timing, disk = _build(path)
    database = _DATABASE.stat().st_size
    sizes = f"{len(_ranges(_DATABASE)):,} ranges in {size_text(database)}, disk {size_text(disk)}"
    show(
        f"{what}: netstrata build",
        timing,
        baseline,
        f"{sizes}; target at full size: {1.8 if shuffled else 1.2}",
    )
    if lines == SIZES[-1]:
        scale = WHOLE_SCAN / lines
        print(
            f"  in proportion, {WHOLE_SCAN:,} lines: {timing.seconds * scale / 60:.0f} minutes, "
            f"{size_text(disk * scale)} of disk, a database of {size_text(database * scale)}"
        )
    return timing


def usual_recipe(lines: int) -> Timing:
    path, database = scan(lines), WORK / "recipe" / "names.sqlite3"
    steps = (
        shell("gzip", "-dc", path),
        shell("jq", "-r", 'select(.type == "ptr") | [.name, .value] | @tsv'),
        shell(sys.executable, Path(__file__).with_name("with_tldextract.py"), database),
    )
    timing = timed(" | ".join(steps), lambda: scratch("recipe"), repeats=1)
    timed(shell("netstrata", "build", path, "--data", _DATA), scratch, repeats=1)
    if _ranges(database) != _ranges(_DATABASE):
        sys.exit("netstrata's ranges are not those of jq, tldextract and SQLite.")
    show(f"{lines:,} sorted lines: jq, tldextract, SQLite", timing, note="the same ranges")
    return timing


def main() -> None:
    builds = [measure(lines, shuffled=False) for lines in SIZES]
    for lines in SIZES:
        measure(lines, shuffled=True)
    recipe = usual_recipe(SIZES[0]).seconds * SIZES[-1] / SIZES[0]
    print(f"  for a line, netstrata is {recipe / builds[-1].seconds:.1f} times as fast")
