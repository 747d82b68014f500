"""The report's page with ten years of all countries: making it, opening it, picking a country."""

import os
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path
from statistics import median
from string import ascii_lowercase

import numpy as np
import polars as pl
from selenium import webdriver

from benchmarks.harness import REPEATS, WORK, shell, show, timed
from benchmarks.inputs import archive
from netstrata.pipeline.core.times import month_range
from netstrata.pipeline.demo.world import COUNTRIES
from netstrata.pipeline.sources.tor.snowflakes.demo import windows

YEARS = int(os.environ.get("NETSTRATA_BENCHMARK_YEARS", 10))
FIRST, LAST = date(2025 - YEARS, 1, 1), date(2024, 12, 31)
TRANSPORTS = ("obfs4", "snowflake", "meek", "<OR>")

_OTHERS = (first + second for first in ascii_lowercase for second in ascii_lowercase)
_CODES = list(dict.fromkeys([*COUNTRIES, *_OTHERS]))[:240]

# Each ends when the browser has painted what was drawn.
_PAINTED = """
    const [fragment, done] = arguments;
    const start = fragment ? performance.now() : 0;
    if (fragment) document.body.classList.remove("drawn"), (location.hash = fragment);
    const look = () => document.body.classList.contains("drawn")
        ? requestAnimationFrame(() => setTimeout(() => done((performance.now() - start) / 1000)))
        : setTimeout(look, 2);
    look();
"""


def _download(kind: str, keys: dict[str, list[str]], figures: dict[str, float]) -> Path:
    """Each line has a size of its own, a slow swell and a tenth of daily noise."""
    rows = pl.date_range(FIRST, LAST, eager=True).to_frame("date")
    size = pl.lit(400_000.0)
    for key, values in keys.items():
        rows = rows.join(pl.DataFrame({key: values}).with_row_index(f"{key}s", 1), how="cross")
        size /= pl.col(f"{key}s") ** 1.35
    noise = pl.Series(np.random.default_rng(0).lognormal(0, 0.1, len(rows)))
    users = size * noise * (1.5 + (pl.col("date").to_physical() / 300 + size).sin())
    columns = {name: (users * share).cast(pl.Int64) for name, share in figures.items()}
    path = WORK / f"page-{YEARS}" / f"userstats-{kind}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows.select("date", *keys, **columns, frac=80).write_csv(path)
    return path


def _data() -> Path:
    """Four of Tor Metrics' downloads, and a year of the broker's statistics."""
    if not (data := WORK / f"page-{YEARS}" / "data").exists():
        countries, transports = {"country": _CODES}, {"transport": list(TRANSPORTS)}
        inputs = [
            _download("relay-country", countries, {"users": 1, "lower": 0.7, "upper": 1.4}),
            _download("bridge-country", countries, {"users": 0.1}),
            _download("bridge-transport", transports, {"users": 0.3}),
            _download("bridge-combined", countries | transports, {"low": 0.05, "high": 0.06}),
            *(
                archive(f"snowflakes-{at}.tar", windows(at))
                for at in month_range("2024-01..2024-12")
            ),
        ]
        netstrata = Path(sys.executable).with_name("netstrata")
        subprocess.run(
            [netstrata, "build", *inputs, "--data", data], check=True, capture_output=True
        )
    return data


def _browser() -> webdriver.Chrome:
    options, driver = webdriver.ChromeOptions(), shutil.which("chromedriver")
    if not driver:
        sys.exit("This needs Chromium and chromedriver: Debian's chromium and chromium-driver.")
    for flag in ("--headless", "--no-sandbox", "--disable-background-networking"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.add_argument("--window-size=1280,1000")
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def main() -> None:
    data = _data()
    page = data.with_name("report.html")
    made = timed(shell("netstrata", "report", "--data", data, "-o", page))
    show(
        f"report, {YEARS} years of {len(_CODES)} countries",
        made,
        note=f"{page.stat().st_size / 1e6:.0f} MB of HTML",
    )
    with _browser() as browser:
        opened, switched = list[float](), list[float]()
        for _ in range(REPEATS):
            browser.get("about:blank")
            browser.get(page.as_uri())
            opened.append(browser.execute_async_script(_PAINTED, ""))
            switched += (
                browser.execute_async_script(_PAINTED, f"country={code}")
                for code in ("fr", "br", "eg")
            )
    print(f"{'Chromium opens it':50} {median(opened):7.2f} s")
    print(f"{'Chromium shows another country':50} {median(switched):7.2f} s")
