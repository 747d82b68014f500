"""Ranges of UTC days."""

import re
from dataclasses import dataclass
from datetime import date

from pipeline.errors import UsageError
from pipeline.times import DAY, from_text, month_range, month_start, next_month, to_text

# For this long, an instance that does not report is taken to be missing and not retired.
MEMORY = 14 * DAY


@dataclass(frozen=True)
class Days:
    """From `begin` up to `end`, which are midnights in Unix seconds."""

    begin: int
    end: int

    @classmethod
    def touched(cls, begin: int, end: int) -> "Days":
        return cls(begin - begin % DAY, end + -end % DAY)

    @classmethod
    def of_month(cls, month: str) -> "Days":
        return cls(month_start(month), month_start(next_month(month)))

    @classmethod
    def parse(cls, months: str, days: str) -> "Days | None":
        if months and days:
            raise UsageError("Give --months or --days, not both.")
        if not months and not days:
            return None
        try:
            if months:
                names = month_range(months)
                return cls(month_start(names[0]), cls.of_month(names[-1]).end)
            match = re.fullmatch(r"(\d{4}-\d\d-\d\d)(?:\.\.(\d{4}-\d\d-\d\d))?", days.strip())
            if not match:
                raise ValueError("write 2022-10-01 or 2022-10-01..2022-10-07")
            first, last = match[1], match[2] or match[1]
            begin, end = (from_text(f"{day} 00:00:00") for day in (first, last))
        except ValueError as error:
            raise UsageError(f"{months or days!r} is not a range of dates: {error}.") from None
        if begin > end:
            raise UsageError(f"The days {days} run backwards. Write {last}..{first}.")
        return cls(begin, end + DAY)

    def __str__(self) -> str:
        return f"{self.first}..{self.last}" if self.first != self.last else str(self.first)

    def __bool__(self) -> bool:
        return self.begin < self.end

    def __and__(self, other: "Days") -> "Days":
        return Days(max(self.begin, other.begin), min(self.end, other.end))

    @property
    def first(self) -> date:
        return date.fromisoformat(to_text(self.begin)[:10])

    @property
    def last(self) -> date:
        return date.fromisoformat(to_text(self.end - 1)[:10])

    @property
    def months(self) -> list[str]:
        return month_range(f"{str(self.first)[:7]}..{str(self.last)[:7]}") if self else []

    def widened(self, before: int, after: int) -> "Days":
        return Days(self.begin - before, self.end + after)
