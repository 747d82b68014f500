"""From the days that stand out in one line to its events: when each began, and how long it held."""

from dataclasses import dataclass
from math import log
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from netstrata.pipeline.analysis.events.departures import (
    LAG,
    MEMORY,
    SHARP,
    SLIGHT,
    VAST,
    WEEK,
)

PAUSE = 3  # reported days in a row at the old level end an event
BACK = log(1.5)  # a day this near to the old level is at it
SETTLED = WEEK + LAG  # days after which an event's level is the usual one
FAINT = log(1.1)  # a day that moved less is never the start of an event
UNDER_WAY = 0.4  # the part of a slow change that has to show on its first day


@dataclass
class Spell:
    """Its days are positions in the line."""

    sign: int
    before: float  # the level that it left,
    usual_on: int  # which was the usual one on this day
    first: int
    noticed: int  # the first day that stood out,
    latest: int  # and the latest
    last: int
    is_over: bool
    is_own: bool  # whether it stood out from the other countries too


class Line:
    """One line's rows of `departures`."""

    def __init__(self, days: pl.DataFrame) -> None:
        def column(name: str) -> Any:
            return days[name].to_numpy()

        self._days = days["date", "country", "transport", "users", "partial"]
        self._sign, self._is_own = days["sign"].fill_null(0).to_numpy(), column("is_own")
        self._is_crowded = column("is_crowded")
        self._step, self._habit_step = column("step"), column("habit_step")
        # By a change's sign, the bounds that speak against it.
        self._level = {-1: column("high"), 1: column("low")}
        self._usual = {-1: column("floor"), 1: column("ceiling")}

    def events(self) -> list[dict[str, Any]]:
        found: list[Spell] = []
        for day in np.flatnonzero(self._sign).tolist():
            sign = int(self._sign[day])
            near = [each for each in found if day <= each.last + SETTLED]
            if same := [each for each in near if self._continues(each, day)]:
                same[-1].latest = day
                same[-1].is_own |= bool(self._is_own[day])
                continue
            opposite = [each for each in near if each.sign != sign]
            if not any(self._is_return(each, day) for each in opposite):
                spell = self._spell(day, near)
                if spell.last > day or self._away(sign, day, spell.before) > VAST:
                    found.append(spell)
        return [self._row(each) for each in found]

    def _away(self, sign: int, days: int | slice, level: float) -> Any:
        """How far the days certainly lie from a level, in that direction."""
        return sign * (self._level[sign][days] - level)

    def _is_leap(self, day: int) -> bool:
        """Whether the line moved sharply on this day, after a calm one."""
        step, previous = self._sign[day] * self._step[[day, day - 1]]
        return bool(step > max(SHARP, self._habit_step[day]) and previous < SHARP / 2)

    def _continues(self, spell: Spell, day: int) -> bool:
        is_within = day <= min(spell.latest + WEEK, spell.last)
        is_anew = day >= spell.noticed + WEEK - LAG and self._is_leap(day)
        return spell.sign == self._sign[day] and is_within and not is_anew

    def _is_recent(self, spell: Spell, day: int) -> bool:
        return min(day, spell.last) <= spell.first + MEMORY

    def _is_return(self, spell: Spell, day: int) -> bool:
        """Whether a day stands out only because the days of an opposite event had become usual."""
        if not self._is_recent(spell, day):
            return False
        rose_with_crowd = (
            spell.sign > 0 and self._is_crowded[spell.noticed : spell.latest + 1].any()
        )
        if rose_with_crowd and self._is_leap(day) and not self._is_crowded[day]:
            return False  # the others are still up
        past_old_level = self._away(-spell.sign, day, self._usual[-spell.sign][spell.usual_on])
        if past_old_level > (SLIGHT if self._is_leap(day) else BACK):
            return False
        # A fall from a surge that had settled, and not back to where it began, may be a block.
        is_part_way = spell.last >= day + PAUSE - 1
        return not (spell.sign > 0 and day >= spell.noticed + SETTLED and is_part_way)

    def _spell(self, day: int, near: list[Spell]) -> Spell:
        sign = int(self._sign[day])
        # A rise straight after a drop is measured from the level before both.
        drops = [each for each in near if each.sign < 0 < sign and self._is_recent(each, day)]
        usual_on = max([day, *(each.usual_on for each in drops)], key=self._usual[sign].item)
        before = float(self._usual[sign][usual_on])
        away = self._away(sign, slice(day, None), before)
        margin = np.minimum(np.maximum.accumulate(away) / 2, BACK)
        is_back = self._away(-sign, slice(day, None), before) >= -margin
        ends = np.flatnonzero(np.convolve(is_back, np.ones(PAUSE))[: len(away)] == PAUSE)
        last = day + int(np.flatnonzero((away > margin)[: ends[0] if len(ends) else None])[-1])
        # It cannot begin before the one that it follows or deepens.
        free = [1 + (e.last if e.last < day and e.sign == sign else e.noticed) for e in near]
        first = self._start(day, before, max([day - WEEK + 1, *free]))
        return Spell(
            sign, before, usual_on, first, day, day, last, len(ends) > 0, bool(self._is_own[day])
        )

    def _start(self, day: int, before: float, earliest: int) -> int:
        """Back from the day that stood out, while the line was already on its way."""
        sign, first = int(self._sign[day]), day
        depth, unusual = self._away(sign, day, before), np.clip(self._habit_step[day], FAINT, SHARP)
        while first > earliest:
            away = self._away(sign, first - 1, before)
            eve_step, step = sign * self._step[[first - 1, first]]
            has_moved = away > FAINT and eve_step > unusual
            if not has_moved and not (away > UNDER_WAY * depth and step < SHARP):
                break
            first -= 1
        return first

    def _row(self, spell: Spell) -> dict[str, Any]:
        """With the figures of the median day of its first weeks, a well reported one if it can."""
        days = self._days[spell.noticed : min(spell.last + 1, spell.noticed + 2 * WEEK)]
        rows = days.to_dicts()
        rows = sorted([row for row in rows if not row["partial"]] or rows, key=itemgetter("users"))
        typical = rows[(len(rows) - (spell.sign < 0)) // 2]
        dates = self._days["date"]
        usual = self._days["users"][: spell.usual_on - LAG + 1].tail(WEEK)
        return {
            **typical,
            "date": dates[spell.first],
            "last": dates[spell.last],
            "ongoing": not spell.is_over,
            "sign": spell.sign,
            "expected": usual.median(),
            "is_own": spell.is_own,
        }
