"""How many blocks `netstrata series events` finds in Tor Metrics' real series, and how often it
raises an alarm. NETSTRATA_REAL_DATA names the folder that has `tor/series/`."""

import lzma
import os
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path
from random import Random

import polars as pl

from benchmarks.harness import scratch

REAL = Path(os.environ.get("NETSTRATA_REAL_DATA", Path(__file__).parents[2] / "shared/data"))
SEEDS = [int(each) for each in os.environ.get("NETSTRATA_BENCHMARK_SEEDS", "11 12 13").split()]
FILES = {
    "relay": "relay-users-2011-2016.csv.xz",
    "bridge": "userstats-bridge-country-2018-2020.csv.xz",
}
# The days from these on are also scored apart, as they had the least say in the rule's constants.
LATEST = {"relay": date(2015, 7, 1), "bridge": date(2019, 10, 1)}
FEWEST_USERS = 100

Block = tuple[str, date]


def read(kind: str) -> pl.DataFrame:
    content = lzma.decompress((REAL / "tor/series" / FILES[kind]).read_bytes())
    return pl.read_csv(content, comment_prefix="#", try_parse_dates=True)


def planted(users: pl.DataFrame, seed: int) -> tuple[pl.DataFrame, list[Block]]:
    """About every 200 days in each large enough country: 0.1 to 0.5 of its users for 3 to 14."""
    random, first, last = Random(seed), min(users["date"]), max(users["date"])
    large = users.filter(pl.col("users") >= FEWEST_USERS, pl.col("country") != "??")
    eligible = set(large.select("country", "date").rows())
    blocks, factors = [], []
    for country in large["country"].unique().sort():
        day = first + timedelta(random.randint(30, 229))
        while day < last - timedelta(14):
            if (country, day) in eligible:
                blocks.append((country, day))
                factor, days = random.uniform(0.1, 0.5), random.randint(3, 14)
                factors += [(country, day + timedelta(each), factor) for each in range(days)]
            day += timedelta(random.randint(170, 230))
    changes = pl.DataFrame(factors, ["country", "date", "factor"], orient="row")
    left = (pl.col("users") * pl.col("factor").fill_null(1)).round().cast(pl.Int64)
    changed = users.join(changes, on=["country", "date"], how="left", maintain_order="left")
    return changed.with_columns(left).drop("factor"), blocks


def events_of(kind: str, users: pl.DataFrame) -> pl.DataFrame:
    folder, program = scratch(), Path(sys.executable).with_name("netstrata")
    users.write_csv(download := folder / f"userstats-{kind}-country.csv")
    for words in (["build", download], ["series", "events"]):
        command = list(map(str, [program, *words, "--data", folder / "data"]))
        done = subprocess.run(command, check=True, capture_output=True)
    return pl.read_csv(done.stdout, infer_schema=False).with_columns(pl.col("date").str.to_date())


def starts(events: pl.DataFrame, kind: str) -> set[Block]:
    """An event of many countries counts for none of them."""
    return set(events.filter(event=kind).select("country", "date").rows())


def is_found(block: Block, found: set[Block], days: range) -> bool:
    country, day = block
    return any((country, day + timedelta(each)) in found for each in days)


def main() -> None:
    if not REAL.is_dir():
        print(f"Skipped: {REAL} does not exist.")
        return
    timeline = pl.read_csv(REAL / "tor/series/events.csv", try_parse_dates=True)
    for kind in FILES:
        users = read(kind)
        events = events_of(kind, users)
        listed = timeline.filter(series=kind).select("country", "date", "expect").rows()
        hits = [
            c for c, day, way in listed if is_found((c, day), starts(events, way), range(-3, 11))
        ]
        print(f"{kind} users: {len(hits)} of {len(listed)} listed events ({', '.join(hits)})")

        trials: list[tuple[date, bool]] = []
        for seed in SEEDS:
            changed, blocks = planted(users, seed)
            drops = starts(events_of(kind, changed), "drop")
            trials += ((block[1], is_found(block, drops, range(3))) for block in blocks)
        for label, since in (("all days", date.min), (f"from {LATEST[kind]}", LATEST[kind])):
            found = [is_hit for day, is_hit in trials if day >= since]
            is_then = pl.col("date") >= since
            years = len(users.filter(is_then, pl.col("country") != "??")) / 365.25
            alarms = {
                way: len(events.filter(is_then, event=way)) / years for way in ("drop", "rise")
            }
            print(
                f"  {label:16} {sum(found) / len(found):.1%} of {len(found):,} planted blocks; for "
                f"each country and year, {alarms['drop']:.3f} drops and {alarms['rise']:.3f} rises",
                flush=True,
            )
