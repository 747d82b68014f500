"""UTC times as Unix seconds and as the `YYYY-MM-DD HH:MM:SS` text of descriptors and tables."""

import re
import time
from datetime import UTC, datetime

from pipeline.errors import UsageError

DAY = 86_400
MONTH_PATTERN = r"\d{4}-(?:0[1-9]|1[0-2])"


def to_text(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds))


def month_start(month: str) -> int:
    return int(datetime(int(month[:4]), int(month[5:]), 1, tzinfo=UTC).timestamp())


def next_month(month: str) -> str:
    year, index = divmod(int(month[:4]) * 12 + int(month[5:]), 12)
    return f"{year:04}-{index + 1:02}"


def month_range(text: str) -> list[str]:
    """The months of `2022-09..2022-11`, both ends included. One month is a range too."""
    match = re.fullmatch(rf"({MONTH_PATTERN})(?:\.\.({MONTH_PATTERN}))?", text.strip())
    if not match:
        raise UsageError(f"{text!r} is not a range of months. Write 2022-10 or 2022-09..2022-11.")
    first, last = match[1], match[2] or match[1]
    if first > last:
        raise UsageError(f"The months {text} run backwards. Write {last}..{first}.")
    months = [first]
    while months[-1] != last:
        months.append(next_month(months[-1]))
    return months
