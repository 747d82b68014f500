"""Dividing a range of months or days among machines."""

import hashlib
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from netstrata.pipeline.core.times import ranges_text


@dataclass(frozen=True)
class Backfill:
    """A call of `netstrata run`, apart from its range."""

    words: tuple[str, ...]  # the options that decide what is published, and where
    manner: tuple[str, ...]  # the others, such as --workers
    periods: tuple[str, ...]  # months or days, in order

    @property
    def name(self) -> str:
        """The same for two launches whose machines would do each other's work."""
        return hashlib.sha256(shlex.join(self.words).encode()).hexdigest()[:12]

    def command(self, share: str) -> list[str]:
        flag = "--days" if self.periods[0][7:] else "--months"
        return ["run", flag, share, *self.words, *self.manner]


def divided(periods: Iterable[str], months_each: int) -> list[str]:
    """Ranges as they are typed. They follow the calendar, so that 12 gives whole years."""

    def machine(period: str) -> int:
        return (int(period[:4]) * 12 + int(period[5:7]) - 1) // months_each

    groups = groupby(sorted(periods), machine)
    return [share for _, group in groups for share in ranges_text(group).split(", ")]


def bounds(share: str) -> Sequence[str]:
    return share.split("..")
