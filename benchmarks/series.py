"""Series and the report over twelve full months, and the whole-network series against pandas."""

import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl

from benchmarks.harness import WORK, Timing, scratch, shell, show, timed
from benchmarks.inputs import BRIDGES, YEAR, archive, full_year
from netstrata.pipeline.sources.tor.bridge_statuses.demo import statuses


def year_with_statuses() -> Path:
    data = full_year()
    for month in YEAR:
        if not (data / "bridge-statuses" / f"bridge-statuses-{month}.sqlite3").exists():
            tar = archive(f"bridge-statuses-{month}.tar", statuses(month, BRIDGES))
            netstrata = Path(sys.executable).with_name("netstrata")
            subprocess.run(
                [netstrata, "build", tar, "--data", data], check=True, capture_output=True
            )
            tar.unlink()
    return data


def main() -> None:
    data = year_with_statuses()
    snowflake(data)
    every_bridge(data)
    for key in ("country", "combined"):
        whole_network(data, key)
    reports(data)
    adding_a_month(data)


def snowflake(data: Path) -> None:
    for name in ("userstats-bridge-combined-multi", "bandwidth-multi", "proxy-country"):
        _first_and_again(name, shell("netstrata", "series", name), data)
    name, out = "userstats-bridge-combined-multi", scratch() / "series.csv"
    call = f"from netstrata import series; series({name!r}, {str(data)!r})"
    show(
        "  the combined one from Python", timed(shell("python", "-c", call), lambda: _forget(data))
    )
    luigi = shell("luigi", "--module", "netstrata.tasks", "Series", "--name", name, "--path", out)
    command = f"rm -f {shell(out)}; {luigi} --local-scheduler --data {shell(data)}"
    show("  and under Luigi", timed(command, lambda: _forget(data)))


def every_bridge(data: Path) -> None:
    """Their memory must not grow with the range."""
    for name, months in (
        ("userstats-bridge-combined-multi", YEAR[5]),
        ("userstats-bridge-combined-multi", f"{YEAR[0]}..{YEAR[-1]}"),
        ("bandwidth-multi", f"{YEAR[0]}..{YEAR[-1]}"),
    ):
        words = ("series", name, "--bridges", "all", "--months", months, "--data", data)
        show(
            f"{name}, all bridges, {months}",
            timed(shell("netstrata", *words), lambda: _forget(data), 1),
        )


def whole_network(data: Path, key: str) -> None:
    name, ours, theirs = f"userstats-bridge-{key}", scratch() / "a.csv", WORK / "scratch" / "b.csv"
    script = shell("python", "-m", "benchmarks.with_pandas", data, key)
    baseline = timed(f"{script} > {shell(theirs)}", repeats=1)
    show(f"{name} with pandas (baseline)", baseline)
    _first_and_again(name, f"> {shell(ours)} {shell('netstrata', 'series', name)}", data, baseline)
    found, expected = pl.read_csv(ours), pl.read_csv(theirs)
    settled = expected.filter(pl.col("date") <= found["date"].max())  # pandas withholds no day
    if not found.select(expected.columns).equals(settled):
        raise SystemExit(f"{ours} and {theirs} disagree.")


def reports(data: Path) -> None:
    report = shell("netstrata", "report", "-o", scratch() / "report.html")
    _first_and_again("report of Snowflake", f"{report} --bridges snowflake", data)
    _first_and_again("report with the whole network too", report, data)
    _first_and_again("events of Snowflake", "netstrata series events --bridges snowflake", data)


def adding_a_month(data: Path) -> None:
    """On a second folder of links to the same databases."""
    folder = WORK / "scratch"
    command = shell("netstrata", "series", "userstats-bridge-country", "--data", folder)

    def link(months: list[str]) -> None:
        for path in (path for month in months for path in data.glob(f"bridge-*/*-{month}.*")):
            (folder / path.parent.name).mkdir(exist_ok=True)
            (folder / path.relative_to(data)).symlink_to(path)

    scratch()
    link(YEAR[:-1])
    eleven = timed(command, repeats=1)
    link(YEAR[-1:])
    show("userstats-bridge-country after adding December", timed(command, repeats=1), eleven)


def _first_and_again(what: str, command: str, data: Path, baseline: Timing | None = None) -> None:
    command += f" --data {shell(data)}"
    first = timed(command, lambda: _forget(data))
    show(what, first, baseline, f"again: {timed(command).seconds:.2f} s")


def _forget(data: Path) -> None:
    shutil.rmtree(data / "stages" / "series", ignore_errors=True)
