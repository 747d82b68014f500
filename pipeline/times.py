"""UTC times as Unix seconds and as the `YYYY-MM-DD HH:MM:SS` text of descriptors and tables."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

from pipeline.errors import UsageError
from pipeline.lookup_table import LookupTable

DAY = 86_400
MONTH_PATTERN = r"\d{4}-(?:0[1-9]|1[0-2])"
_EPOCH = date(1970, 1, 1)

# Millions of times fall on a few dates, and `datetime` takes three times as long over each.
_MIDNIGHTS = LookupTable[str, int](lambda day: (date.fromisoformat(day) - _EPOCH).days * DAY)
_DATES = LookupTable[int, str](lambda day: f"{_EPOCH + timedelta(day)} ")
_MINUTE_TEXTS = [f"{minute // 60:02}:{minute % 60:02}:" for minute in range(24 * 60)]
_SECOND_TEXTS = [f"{second:02}" for second in range(60)]
_MINUTES = {text: 60 * minute for minute, text in enumerate(_MINUTE_TEXTS)}
_SECONDS = {text: second for second, text in enumerate(_SECOND_TEXTS)}


def to_text(seconds: int) -> str:
    return (
        f"{_DATES[seconds // DAY]}{_MINUTE_TEXTS[seconds % DAY // 60]}{_SECOND_TEXTS[seconds % 60]}"
    )


def from_text(text: str) -> int:
    try:
        return _MIDNIGHTS[text[:10]] + _MINUTES[text[11:17]] + _SECONDS[text[17:]]
    except KeyError:
        raise ValueError(f"{text!r} has no time of day") from None


def month_start(month: str) -> int:
    return _MIDNIGHTS[f"{month}-01"]


def next_month(month: str) -> str:
    year, index = divmod(int(month[:4]) * 12 + int(month[5:]), 12)
    return f"{year:04}-{index + 1:02}"


def ranges_text(months: Iterable[str]) -> str:
    """Months as they are typed: `2022-01..2022-03, 2022-07`."""
    runs: list[list[str]] = []
    for month in sorted(set(months)):
        if not runs or next_month(runs[-1][-1]) != month:
            runs.append([])
        runs[-1].append(month)
    return ", ".join(f"{run[0]}..{run[-1]}" if run[1:] else run[0] for run in runs)


def month_range(text: str) -> list[str]:
    """The months of `2022-09..2022-11`, both ends included. One month is a range too."""
    today = datetime.now(UTC).date()
    spelt = text.strip().lower().replace("current", f"{today:%Y-%m}")
    spelt = spelt.replace("previous", f"{today.replace(day=1) - timedelta(1):%Y-%m}")
    match = re.fullmatch(rf"({MONTH_PATTERN})(?:\.\.({MONTH_PATTERN}))?", spelt)
    if not match:
        raise UsageError(
            f"{text!r} is not a range of months. Write 2022-10, 2022-09..2022-11 or "
            "previous..current."
        )
    first, last = match[1], match[2] or match[1]
    if first > last:
        raise UsageError(f"The months {text} run backwards. Write {last}..{first}.")
    months = [first]
    while months[-1] != last:
        months.append(next_month(months[-1]))
    return months
