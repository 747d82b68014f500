"""The UTC day of a time as collectors store it."""

import re
from datetime import UTC, date, datetime, timedelta

from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.core.times import DAY

_EPOCH = date(1970, 1, 1).toordinal()
# Seconds from 1973 to 2286. Outside of them a number is more likely something else, such as 0
# for unknown, 20241001, a Julian day or microseconds.
_SECONDS = (10**8, 10**10)


def utc_day(value: object) -> int | None:
    """As `date.toordinal` counts, or None for what is no time. Text comes as bytes."""
    if isinstance(value, bytes):
        text = value.decode("latin-1")
        try:
            return _iso_day(text) if text[4:5] == "-" else utc_day(float(text))
        except (ValueError, OverflowError):
            tidied = text.strip().upper().removesuffix("UTC").rstrip()
            return (
                utc_day(tidied.encode("latin-1", "replace"))
                if tidied != text and text.isascii()
                else None
            )
    if isinstance(value, int | float):
        seconds = value if value < _SECONDS[1] else value // 1000
        if _SECONDS[0] <= seconds < _SECONDS[1]:
            return _EPOCH + int(seconds // DAY)
    return None


def _iso_day(text: str) -> int:
    time = datetime.fromisoformat(text)
    return (time.astimezone(UTC) if time.tzinfo not in (None, UTC) else time).toordinal()


def parse_day(text: str) -> date:
    try:
        if match := re.fullmatch(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)", text.strip()):
            return date(*map(int, match.groups()))
    except ValueError:
        pass
    raise UsageError(f"{text!r} is not a day. Write it as YYYY-MM-DD.")


def days_between(first: date, last: date) -> list[date]:
    if first > last:
        raise UsageError(f"The days run backwards, from {first} to {last}.")
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]
