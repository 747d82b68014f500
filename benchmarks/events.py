"""Hits and false alarms of `series events`, in made-up half-years with planted changes."""

import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.harness import scratch
from netstrata import series
from netstrata.pipeline.core.times import month_range
from netstrata.pipeline.demo import descriptors, write_tar
from netstrata.pipeline.demo.story import Change, Outage, Story
from netstrata.pipeline.demo.world import COUNTRIES, weight
from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE_01, SNOWFLAKE_02

MONTHS, FIRST, DAYS = month_range("2022-01..2022-06"), date(2022, 1, 1), 181
SEEDS = range(3)
USERS = 16_000  # of two Snowflake bridges with two instances each; the others add a few hundred
SIZES = ((100, "over 100 users"), (20, "20 to 100 users"), (0, "under 20 users"))
LATEST = timedelta(2)  # how long after a change its event may begin


def planted(random: Random) -> Iterator[Change]:
    """One change in each of the 60 largest countries: two thirds are blocks."""
    for country in COUNTRIES[:60]:
        factor = random.uniform(0, 0.3) if random.random() < 2 / 3 else random.uniform(3, 6)
        yield Change(_some_day(random), random.randint(3, 20), factor, country)


def outages(random: Random) -> Iterator[Outage]:
    """Of an instance, a bridge, a ninth of the ordinary bridges, and everything."""
    for instances, longest in (
        *[("flakey1 ", 10)] * 2,
        (SNOWFLAKE_01, 5),
        (SNOWFLAKE_01, 40),
        (SNOWFLAKE_02, 20),
        ("madeup1", 30),
        ("", 4),
    ):
        yield Outage(_some_day(random), random.randint(longest // 2, longest), instances)


def events_of(story: Story, seed: int) -> list[dict[str, Any]]:
    folder = scratch()
    for month in MONTHS:
        with (folder / f"bridge-extra-infos-{month}.tar").open("wb") as file:
            write_tar(file, descriptors(month, 30, instances=2, seed=seed, story=story))
    command = [Path(sys.executable).with_name("netstrata"), "build", folder, "--data", folder / "d"]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return series("events", folder / "d", bridges="all").to_dicts()


def main() -> None:
    for unrest in (0.1, 0.25):
        for has_changes, has_outages in (
            (False, False),
            (False, True),
            (True, False),
            (True, True),
        ):
            hits, plants, alarms = Counter[str](), Counter[str](), 0
            for seed in SEEDS:
                changes = tuple(planted(Random(seed))) * has_changes
                lost = tuple(outages(Random(f"outages {seed}"))) * has_outages
                found = events_of(Story(changes, lost, unrest), seed)
                alarms += sum(not any(_explains(c, event) for c in changes) for event in found)
                for change in changes:
                    users = USERS * weight(change.country)
                    size = next(name for least, name in SIZES if users >= least)
                    plants[size] += 1
                    hits[size] += any(_is_hit(change, event) for event in found)
            world = f"unrest {unrest}{', changes' * has_changes}{', outages' * has_outages}"
            scores = "".join(f"; {size}: {hits[size]} of {plants[size]}" for size in plants)
            print(f"{world:32} {alarms} false alarms{scores}", flush=True)


def _some_day(random: Random) -> str:
    return str(FIRST + timedelta(random.randrange(22, DAYS - 5)))


def _kind(change: Change) -> str:
    return "drop" if change.factor < 1 else "rise"


def _is_hit(change: Change, event: dict[str, Any]) -> bool:
    first = date.fromisoformat(change.first)
    is_in_time: bool = first - timedelta(1) <= event["date"] <= first + LATEST
    return is_in_time and (event["country"], event["event"]) == (change.country, _kind(change))


def _explains(change: Change, event: dict[str, Any]) -> bool:
    """An event that is late, or that is the end of a long change, is true all the same."""
    first = date.fromisoformat(change.first)
    end = first + timedelta(change.days)
    since, until = (first, end) if event["event"] == _kind(change) else (end, end + LATEST)
    is_then: bool = since - timedelta(1) <= event["date"] <= until
    # Where most of a transport's users are in one country, its change is the transport's too.
    is_there = event["country"] == change.country or (
        event["country"] is None and change.country == COUNTRIES[0]
    )
    return is_then and is_there
