"""Days as they are typed."""

import re
from datetime import date, timedelta

from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.core.times import day_range


def parse_day(text: str) -> date:
    try:
        if match := re.fullmatch(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)", text.strip()):
            return date(*map(int, match.groups()))
    except ValueError:
        pass
    raise UsageError(f"{text!r} is not a day. Write it as YYYY-MM-DD.")


def span(first: str, last: str, days: str, default: date) -> tuple[date, date]:
    """The first and the last day, from those two or from a range. Each may be left empty."""
    if days:
        if first or last:
            raise UsageError("Give --days, or --from and --to, but not both.")
        asked = day_range(days)
        first, last = asked[0], asked[-1]
    end = parse_day(last) if last else default
    if (begin := parse_day(first) if first else end) > end:
        raise UsageError(f"The days run backwards, from {begin} to {end}.")
    return begin, end


def days_between(first: date, last: date) -> list[date]:
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]
