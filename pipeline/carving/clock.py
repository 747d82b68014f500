"""The UTC day of a time, as applications store it."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache

from dateutil import parser

from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.core.times import DAY

# How many of each make a day.
UNITS = {"days": 1, "s": DAY, "ms": DAY * 10**3, "us": DAY * 10**6}
UNITS |= {"100ns": DAY * 10**7, "ns": DAY * 10**9}
_SECONDS_OR_LESS = ("s", "ms", "us", "ns")


def _start(text: str) -> float:
    """In days, as `date.toordinal` counts them."""
    time = datetime.fromisoformat(text)
    return date(1970, 1, 1).toordinal() + time.replace(tzinfo=time.tzinfo or UTC).timestamp() / DAY


# Each epoch's start, and the units that are counted from it.
EPOCHS: dict[str, tuple[float, tuple[str, ...]]] = {
    "unix": (_start("1970-01-01"), _SECONDS_OR_LESS),
    "julian": (_start("1970-01-01") - 2440587.5, ("days",)),
    "chrome": (_start("1601-01-01"), ("us",)),
    "apple": (_start("2001-01-01"), _SECONDS_OR_LESS),
    "dotnet": (_start("0001-01-01"), ("100ns",)),
    "windows": (_start("1601-01-01"), ("100ns",)),
    "excel": (_start("1899-12-30"), ("days",)),
}
_USUAL_EPOCHS = ("unix", "julian", "chrome")  # no number is a likely time in two of them
# Outside of these days a number is more likely something else, such as 0 for unknown.
_LIKELY = range(date(1973, 3, 4).toordinal(), date(2286, 11, 20).toordinal())
_POSSIBLE = range(1, date.max.toordinal() + 1)
DATE_ORDERS = ("dmy", "mdy")

_SECONDS = re.compile(r"((?<!\d)\d\d?:\d\d):\d\d(?:[.,]\d+)?")
# What Go and JavaScript write around an offset. dateutil takes GMT+0200 for two hours behind.
_AROUND_OFFSET = re.compile(
    r"(:\d\d(?: ?[AP]M)?) ?(?:GMT|UTC)?([+-]\d\d?(?::?\d\d)?)(?:\[.*| [^\d].*)?$"
)
_WEB_LOG = re.compile(r"^\[?(\d\d/[A-Z]{3}/\d{4}):([^]]*)\]?$")
_DOTNET_JSON = re.compile(r"\\?/DATE\((\d+)(?:[+-]\d{4})?\)\\?/")
_DAY_AND_MONTH = re.compile(r"(?<![\d/.-])\d\d?([/.-])\d\d?\1\d\d")
# The hours ahead of UTC of mail's zones, and of others whose name means one thing.
_ZONES = {"UT": 0, "UTC": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5}
_ZONES |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_FILLERS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 2, tzinfo=UTC))


@dataclass(frozen=True)
class Clock:
    """How a column's values are read. What is left empty is told from each value."""

    epoch: str = ""  # one of `EPOCHS`, or a time
    unit: str = ""
    date_order: str = ""

    def check(self) -> None:
        for what, given, known in (
            ("unit", self.unit, UNITS),
            ("date order", self.date_order, DATE_ORDERS),
        ):
            if given and given not in known:
                raise UsageError(f"{given!r} is not a {what}. Choose from {', '.join(known)}.")
        self.day(1)

    def day(self, value: object) -> int | None:
        """As `date.toordinal` counts, or None for what is no time. Text may come as bytes."""
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        if isinstance(value, str):
            found = self._day_of_text(value)
            return None if found == 1 else found  # Go and .NET write 0001-01-01 for no time
        if not isinstance(value, int | float) or not abs(value) < 2**64:
            return None
        for start, per_day, days in self._scales:
            whole, rest = divmod(value, per_day)  # exact for nanoseconds, as a float is not
            day = int(whole + start // 1) + (rest >= (1 - start % 1) * per_day)
            if day in days and (value > 0 or self.unit):
                return day
        return None

    @cached_property
    def _scales(self) -> list[tuple[float, int, range]]:
        names = [self.epoch] if self.epoch else ["unix"] if self.unit else _USUAL_EPOCHS
        try:
            epochs = [
                EPOCHS.get(name) or (_start(name.upper()), _SECONDS_OR_LESS) for name in names
            ]
        except ValueError:
            raise UsageError(
                f"{self.epoch!r} is not an epoch. Choose from {', '.join(EPOCHS)}, or give the "
                "date that the numbers count from, such as 2001-01-01."
            ) from None
        return [
            (start, UNITS[unit], _POSSIBLE if self.unit else _LIKELY)
            for start, units in epochs
            for unit in ([self.unit] if self.unit else units)
        ]

    def _day_of_text(self, text: str) -> int | None:
        try:
            if text[4:5] == "-":
                return _utc_day(datetime.fromisoformat(text))
            return self.day(int(text) if text.isdigit() else float(text))
        except (ValueError, OverflowError):
            # Seconds cannot change the day, and without them most times have been seen before.
            return _parsed(_SECONDS.sub(r"\1", text[:100]), self.date_order)


def _utc_day(time: datetime) -> int:
    return (time.astimezone(UTC) if time.tzinfo not in (None, UTC) else time).toordinal()


@lru_cache(maxsize=1 << 16)
def _parsed(text: str, date_order: str) -> int | None:
    text = " ".join(text.strip('"').upper().split())  # Java and JavaScript write narrow spaces
    text = _AROUND_OFFSET.sub(r"\1\2", _WEB_LOG.sub(r"\1 \2", text))
    if milliseconds := _DOTNET_JSON.fullmatch(text):
        return Clock(unit="ms").day(int(milliseconds[1]))
    numbers = _DAY_AND_MONTH.search(text)
    if numbers and not date_order and numbers[1] != ".":
        return None  # 01/10/2024 is in January in some countries
    if not text.isascii() or not re.search(r"\d{4}|\d[-/.]\w+[-/.]\d\d|\d \w{3} \d\d ", text):
        return None
    is_day_first = bool(numbers) and date_order != "mdy"
    try:
        # A text that lacks its year, month or day gets the filler's, and so two answers.
        one, other = (
            _utc_day(parser.parse(text, default=filler, dayfirst=is_day_first, tzinfos=_zone))
            for filler in _FILLERS
        )
    except (ValueError, OverflowError, KeyError):
        return None
    return one if one == other else None


def _zone(name: str | None, offset: int | None) -> int:
    return offset if offset is not None else _ZONES[name or "UTC"] * 3600
