"""Fifteen years of Tor Metrics' relay users by country: building, printing and drawing them."""

from datetime import date
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import polars as pl

from benchmarks.harness import WORK, scratch, shell, show, timed
from netstrata.pipeline.demo.world import COUNTRIES

NAME = "userstats-relay-country"


def download() -> Path:
    """250 countries, from half a million users down to a few, and no ranges."""
    if not (path := WORK / "fifteen-years" / f"{NAME}.csv").exists():
        others = map("".join, product(ascii_lowercase, repeat=2))
        codes = pl.DataFrame({"country": list(dict.fromkeys([*COUNTRIES, *others]))[:250]})
        days = pl.date_range(date(2011, 9, 1), date(2026, 8, 31), eager=True).to_frame("date")
        rows = days.join(codes.with_row_index("rank", 1), how="cross").sort("date", "country")
        noise = pl.Series(np.random.default_rng(0).lognormal(0, 0.1, len(rows)))
        users = (500_000 / pl.col("rank") ** 1.8 * noise).cast(pl.Int64)
        path.parent.mkdir(parents=True, exist_ok=True)
        rows.select("date", "country", users=users, lower=None, upper=None, frac=60).write_csv(path)
    return path


def main() -> None:
    path, data = download(), scratch("fifteen-years/data")
    ours, theirs = path.with_name("ours.csv"), path.with_name("theirs.csv")
    build = shell("netstrata", "build", path, "--data", data)
    show("build 15 years of 250 countries", timed(build, lambda: scratch("fifteen-years/data")))

    baseline = timed(
        f"{shell('python', '-m', 'benchmarks.with_pandas', path, 'ranges')} > {shell(theirs)}"
    )
    show("their ranges with pandas (baseline)", baseline)
    series = f"{shell('netstrata', 'series', NAME, '--data', data)} > {shell(ours)}"
    report = shell("netstrata", "report", "--data", data, "-o", path.with_name("report.html"))
    for what, command, against in ((NAME, series, baseline), ("report", report, None)):
        first = timed(command, lambda: scratch("fifteen-years/data/stages/series"))
        show(what, first, against, f"again: {timed(command).seconds:.2f} s")

    found, expected = (pl.read_csv(each, infer_schema=False) for each in (ours, theirs))
    if not found.select(expected.columns).equals(expected):
        raise SystemExit(f"{ours} and {theirs} disagree.")
