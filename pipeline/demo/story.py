"""What happens in a made-up world: blocks, surges and lost descriptors."""

from dataclasses import dataclass
from functools import lru_cache
from math import exp, sin, tau
from random import Random

from netstrata.pipeline.core.times import DAY, from_text

DIRECT = "direct"  # in place of a transport, for those who connect to relays and use no bridge


@dataclass(frozen=True)
class _Spell:
    first: str  # a date
    days: int

    def overlap(self, begin: int, end: int) -> int:
        start = from_text(f"{self.first} 00:00:00")
        return max(0, min(end, start + self.days * DAY) - max(begin, start))


@dataclass(frozen=True)
class Change(_Spell):
    """A block or a surge. With no country or transport named, it is of them all."""

    factor: float
    country: str = ""
    transport: str = ""


@dataclass(frozen=True)
class Outage(_Spell):
    """Instances go on serving users, and their descriptors are lost."""

    instances: str  # part of `NICKNAME FINGERPRINT`


@dataclass(frozen=True)
class Story:
    changes: tuple[Change, ...] = ()
    outages: tuple[Outage, ...] = ()
    unrest: float = 0.0  # how far a country's users move from day to day and through the week
    crowd: float = 1.0  # how many ordinary bridges each made-up one stands for
    months: tuple[str, ...] = ()  # that its archives cover
    probed_days: tuple[str, ...] = ()  # the fewer days of sources that have a partition a day

    def demand(self, country: str, transport: str, end: int) -> float:
        """The requests of the day up to `end`, where 1 is the usual."""
        demand = exp(self.unrest * _mood(country, end // DAY)) if self.unrest else 1.0
        for change in self.changes:
            if change.country in ("", country) and change.transport in ("", transport):
                demand *= 1 + (change.factor - 1) * change.overlap(end - DAY, end) / DAY
        return demand

    def loses(self, instance: str, published: int) -> bool:
        return any(
            outage.instances in instance and outage.overlap(published, published + 1)
            for outage in self.outages
        )


UNEVENTFUL = Story()


@lru_cache(maxsize=1 << 14)
def _mood(country: str, day: int) -> float:
    """A weekly cycle, and noise that lingers for some days."""
    noise = sum(Random(f"{country} {day - ago}").gauss() * 0.6**ago for ago in range(5))
    return sin(tau * day / 7) + noise
