"""UTC times as Unix seconds and as the `YYYY-MM-DD HH:MM:SS` text of descriptors and tables."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta

from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.core.lookup_table import LookupTable

DAY = 86_400
MONTH_PATTERN = r"\d{4}-(?:0[1-9]|1[0-2])"
DAY_PATTERN = rf"{MONTH_PATTERN}-(?:0[1-9]|[12]\d|3[01])"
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


def following(period: str) -> str:
    """The next year after a year, and likewise for a month or a day."""
    if not period[4:]:
        return str(int(period) + 1)
    return str(date.fromisoformat(period) + timedelta(1)) if period[7:] else next_month(period)


def between(first: str, last: str) -> list[str]:
    """Months or days, with both ends."""
    periods = [first]
    while periods[-1] < last:
        periods.append(following(periods[-1]))
    return periods


def spanning(periods: Sequence[str], like: str) -> list[str]:
    """All years, months or days, as `like` is one, from the first of `periods` to the last."""
    first, last = periods[0], periods[-1]
    if not like[4:]:
        return between(first[:4], last[:4])
    if not first[4:]:
        first, last = f"{first}-01", f"{last}-12"
    if not like[7:]:
        return between(first[:7], last[:7])
    if first[7:]:
        return between(first, last)
    return between(f"{first}-01", f"{next_month(last)}-01")[:-1]


def is_day(text: str) -> bool:
    try:
        return bool(re.fullmatch(DAY_PATTERN, text) and date.fromisoformat(text))
    except ValueError:
        return False


def is_asked(period: str, asked: Sequence[str] | None) -> bool:
    """Whether a month or a day has time in common with a range of either. No range is all time."""
    if not asked:
        return True
    shared = min(len(period), len(asked[0]))
    return asked[0][:shared] <= period[:shared] <= asked[-1][:shared]


def ranges_text(periods: Iterable[str]) -> str:
    """Months or days as they are typed: `2022-01..2022-03, 2022-07`."""
    runs: list[list[str]] = []
    for period in sorted(set(periods)):
        if not runs or following(runs[-1][-1]) != period:
            runs.append([])
        runs[-1].append(period)
    return ", ".join(f"{run[0]}..{run[-1]}" if run[1:] else run[0] for run in runs)


def period_range(months: str, days: str) -> list[str] | None:
    """What `--months` or `--days` asks for, or None where neither is given."""
    if months and days:
        raise UsageError("Choose --months or --days, not both.")
    return month_range(months) if months else day_range(days) if days else None


def day_range(text: str) -> list[str]:
    """The days of `2022-10-01..2022-10-07`, with both ends, or of one of Luigi's intervals."""
    today = datetime.now(UTC).date()
    spelt = text.strip().upper().replace("TODAY", str(today))
    spelt = spelt.replace("YESTERDAY", str(today - timedelta(1)))
    first, dots, last = spelt.partition("..")
    try:
        begin, end = _interval(first)[0], _interval(last if dots else first)[1]
    except ValueError:
        raise UsageError(
            f"{text!r} is not a range of days. Write 2022-10-04, 2022-10-01..2022-10-07, a week "
            "such as 2022-W40, a month or a year."
        ) from None
    if begin >= end:
        advice = f"Write {last}..{first}" if dots else "The second day is not included"
        raise UsageError(f"The days {text} run backwards. {advice}.")
    return between(str(begin), str(end - timedelta(1)))


def _interval(text: str) -> tuple[date, date]:
    """Without its end, as in Luigi."""
    if not re.match(r"(19[7-9]|2[01]\d)\d", text):
        raise ValueError(text)
    if re.fullmatch(r"\d{4}", text):
        return date(int(text), 1, 1), date(int(text) + 1, 1, 1)
    if re.fullmatch(MONTH_PATTERN, text):
        return date.fromisoformat(f"{text}-01"), date.fromisoformat(f"{next_month(text)}-01")
    if re.fullmatch(rf"{DAY_PATTERN}-2[01]\d\d-\d\d-\d\d", text):
        return date.fromisoformat(text[:10]), date.fromisoformat(text[11:])
    if not re.fullmatch(rf"{DAY_PATTERN}|\d{{4}}-W\d\d", text):
        raise ValueError(text)
    return (begin := date.fromisoformat(text)), begin + timedelta(7 if "W" in text else 1)


def month_range(text: str) -> list[str]:
    """The months of `2022-09..2022-11`, both ends included. One month is a range too."""
    today = datetime.now(UTC).date()
    spelt = text.strip().lower().replace("current", f"{today:%Y-%m}")
    spelt = spelt.replace("previous", f"{today.replace(day=1) - timedelta(1):%Y-%m}")
    match = re.fullmatch(rf"({MONTH_PATTERN})(?:\.\.({MONTH_PATTERN}))?", spelt)
    if not match or not all("1970" <= month < "2200" for month in filter(None, match.groups())):
        raise UsageError(
            f"{text!r} is not a range of months. Write 2022-10, 2022-09..2022-11 or "
            "previous..current."
        )
    first, last = match[1], match[2] or match[1]
    if first > last:
        raise UsageError(f"The months {text} run backwards. Write {last}..{first}.")
    return between(first, last)
