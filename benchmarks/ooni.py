"""Days of OONI's YAML reports and JSON lines, against plain scripts."""

import gzip
import sqlite3
from pathlib import Path

from benchmarks.harness import WORK, scratch, shell, show, timed
from netstrata.pipeline.core.files import replacing
from netstrata.pipeline.core.times import between
from netstrata.pipeline.sources.ooni import demo as ooni


def reports(name: str, days: list[str], count: int) -> Path:
    """A report of `http_requests` has 400 pages, and some 25 MB."""
    for day in days:
        for number in range(count):
            if not (path := WORK / name / day / f"{number}.yamloo").exists():
                with replacing(path) as draft, draft.open("wb") as file:
                    file.writelines(ooni.report(day, number, entries=400))
    return WORK / name


def measurements(days: list[str]) -> Path:
    """As the bucket has them: 10,000 of `tor` a day, and as many of each other test."""
    for day in days:
        for country in ooni.COUNTRIES:
            for test in ("tor", "torsf", "vanilla_tor"):
                key = f"raw/{day.replace('-', '')}/00/{country}/{test.replace('_', '')}/0.jsonl.gz"
                if not (path := WORK / "ooni-json" / key).exists():
                    with replacing(path) as draft, gzip.open(draft, "wb", 6) as file:
                        file.writelines(ooni.measurements(day, country, test, 2000))
    return WORK / "ooni-json"


def main() -> None:
    json = measurements(between("2024-01-01", "2024-01-02"))
    for what, kind, folder in (
        ("4 days of YAML", "yaml", reports("ooni-days", between("2015-07-01", "2015-07-04"), 8)),
        ("one large day of YAML", "yaml", reports("ooni-day", ["2015-08-01"], 32)),
        ("2 days of JSON lines", "json", json),
        ("one day of JSON lines", "json", json / "raw" / "20240101"),
    ):
        out = WORK / "scratch"
        size = sum(path.stat().st_size for path in folder.rglob("*.*"))
        script = shell("python", "-m", "benchmarks.with_plain_ooni", kind, folder, out)
        baseline = timed(script, scratch, repeats=1)
        show(f"{what}, by a script (baseline)", baseline, note=f"{size / 1e6:,.0f} MB")
        theirs = _count(out)
        build = timed(shell("netstrata", "build", folder, "--data", out), scratch)
        show("  netstrata build", build, baseline)
        if _count(out) != theirs:
            raise SystemExit("The databases disagree on the number of measurements.")


def _count(folder: Path) -> int:
    return sum(
        sqlite3.connect(path).execute("SELECT count(*) FROM measurements").fetchone()[0]
        for path in folder.rglob("*.sqlite3")
    )
