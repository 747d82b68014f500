"""What the other sources saw in an event's country on its days, and what that suggests."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from math import log, sqrt
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netstrata.pipeline.analysis.events.departures import (
    CERTAIN_DAYS,
    CHANCE,
    CUSHION,
    LAG,
    SLIGHT,
    WEEK,
)
from netstrata.pipeline.analysis.events.signal import Probes, Signal

FEWEST_TESTS = 5
MORE_ANOMALIES = 0.25  # of the tests, over the share before

Event = Mapping[str, Any]


class Testimony(NamedTuple):
    text: str
    way: str = ""  # none where there is nothing to go by
    sign: int = 0


class Witness:
    def __init__(self, signal: Signal | Probes) -> None:
        self.signal = signal
        rows = (
            signal.rows
            if isinstance(signal, Probes)
            else signal.rows.filter(transport="").drop_nulls("least")
        )
        self._countries = rows.sort("date").partition_by("country", as_dict=True)

    def saw(self, event: Event) -> Testimony | None:
        """In the first week that it has of the event, against the week before."""
        if (days := self._countries.get((event["country"],))) is None:
            return None
        before = _between(
            days, event["date"] - timedelta(2 * WEEK), event["date"] - timedelta(LAG)
        ).tail(WEEK)
        during = _between(days, event["date"], event["last"]).head(WEEK)
        if during.is_empty():
            return None
        if isinstance(self.signal, Probes):
            return _of_probes(self.signal, before, during)
        if len(before) < CERTAIN_DAYS:
            return None
        since, until = before["date"][0], during["date"][-1]
        if any(since < change.date <= until for change in self.signal.changes):
            return Testimony(f"{self.signal.name} not comparable")
        return _of_users(self.signal, before, during)


def account(event: Event, way: str, witnesses: Sequence[Witness]) -> tuple[str | None, str | None]:
    """The columns `others` and `reading`. `way` is that of the event's own signal."""
    heard: dict[str, Testimony] = {}
    for witness in witnesses:
        name = witness.signal.name
        is_other = name != event["signal"] or (event["country"] and event["transport"])
        if is_other and name not in heard and (testimony := witness.saw(event)):
            heard[name] = testimony
    signs = [(way, event["sign"]), *((each.way, each.sign) for each in heard.values())]
    return "; ".join(each.text for each in heard.values()) or None, _reading(signs)


def _reading(signs: list[tuple[str, int]]) -> str | None:
    direct, around, probes = (
        {sign for each, sign in signs if each == way}
        for way in ("direct", "circumvention", "probes")
    )
    is_drop = signs[0][1] < 0
    if (-1 in direct and 1 in around) or (is_drop and 1 in around | probes):
        return "block"
    return "outage" if direct == around == {-1} else None


def _between(days: pl.DataFrame, first: date, last: date) -> pl.DataFrame:
    start, end = (
        days["date"].to_numpy().searchsorted(np.array([first, last + timedelta(1)], "M8[D]"))
    )
    return days[start:end]


def _of_users(signal: Signal, before: pl.DataFrame, during: pl.DataFrame) -> Testimony:
    old, new = (
        {name: median(days[name]) for name in ("least", "users", "most")}
        for days in (before, during)
    )
    if max(old["most"], new["most"]) < CHANCE**2:
        return Testimony(f"{signal.name} too few")
    sign = _is_above(new["least"], old["most"]) - _is_above(old["least"], new["most"])
    change = (
        f"{new['users'] / old['users'] - 1:+.0%}".replace("-0%", "+0%")
        if old["users"] >= 1
        else f"from none to {new['users']:.0f}"
    )
    is_partial = median(during["partial"]) > 0 and not sign
    if is_partial:
        return Testimony(f"{signal.name} {change} (partly reported)")
    return Testimony(f"{signal.name} {change}", signal.way, sign)


def _is_above(high: float, low: float) -> bool:
    return log((high + CUSHION) / (low + CUSHION)) > SLIGHT and sqrt(high) - sqrt(low) > CHANCE / 2


def _of_probes(probes: Probes, before: pl.DataFrame, during: pl.DataFrame) -> Testimony:
    (old_anomalies, old_tests), (anomalies, tests) = (
        days.select("anomalies", "tests").sum().row(0) for days in (before, during)
    )
    text = f"{probes.name} {anomalies / tests:.0%} anomalies in {tests}"
    if old_tests < FEWEST_TESTS:
        return Testimony(text)
    usual = old_anomalies / old_tests
    # In an outage the few probes that get through fail too. In a block they go on testing.
    are_online = tests >= FEWEST_TESTS and tests / len(during) >= old_tests / len(before) / 2
    is_worse = are_online and anomalies / tests - usual >= MORE_ANOMALIES
    return Testimony(f"{text} ({usual:.0%} before)", "probes", int(is_worse))
