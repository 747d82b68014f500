"""The values in a download's cells. No message quotes a cell, as messages are published."""

import re
from collections.abc import Callable

from netstrata.pipeline.core.times import is_day
from netstrata.pipeline.sources.tor.lines import COUNTRY, Unreadable

YEAR = r"20\d\d"
_MIDNIGHT = r"(?:[ T]0?0:00(?::00(?:\.0+)?)?(?:Z|\+00:00)?)?"
_YEAR_FIRST = re.compile(rf"(?P<y>{YEAR})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?){_MIDNIGHT}", re.A)
_DAY_FIRST = re.compile(rf"(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>{YEAR}){_MIDNIGHT}", re.A)
_GROUPED = re.compile(r"\d{1,3}(,\d{3})+", re.A)
# Tor Metrics writes with R, which spells 100000 as 1e+05.
_WHOLE = re.compile(r"\d{1,12}(\.00?)?|\d(\.\d+)?e\+0?\d", re.A)
_BOUND = re.compile(r"-?\d{1,12}(\.\d+)?(e\+0?\d)?", re.A)
_ABSENT = ("", "na", "nan")


def day(text: str) -> str:
    match = _YEAR_FIRST.fullmatch(text) or _DAY_FIRST.fullmatch(text)
    if not match or not is_day(spelt := f"{match['y']}-{match['m']:0>2}-{match['d']:0>2}"):
        raise Unreadable("expected a date as YYYY-MM-DD")
    return spelt


def _count(text: str) -> int:
    if _GROUPED.fullmatch(text):
        text = text.replace(",", "")
    if not _WHOLE.fullmatch(text.lower()):
        raise Unreadable("expected a whole number")
    return round(float(text))


def _optional_count(text: str) -> int | None:
    return None if text.lower() in _ABSENT else _count(text)


def _bound(text: str) -> int | None:
    """Older downloads have fractions, and lower bounds below 0."""
    return max(0, int(float(text))) if _BOUND.fullmatch(text.lower()) else _optional_count(text)


def _word(pattern: str, expected: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if not re.fullmatch(f"{pattern}|", text, re.A | re.I):
            raise Unreadable(f"expected {expected}")
        return text.upper() if "<" in text else text.lower()

    return read


READERS: dict[str, Callable[[str], str | int | None]] = {
    "date": day,
    "country": _word(COUNTRY, "a country's two-letter code"),
    "transport": _word(r"!?<OR>|<\?\?>|[a-z_][a-z0-9_-]{0,19}", "a transport's name"),
    "version": _word("v[46]", "v4 or v6"),
    **dict.fromkeys(["users", "low", "high"], _count),
    **dict.fromkeys(["lower", "upper"], _bound),
    "frac": _optional_count,
}
