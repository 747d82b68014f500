"""One downloaded file, cut by year. Each year's partition reads the file, so that must be quick."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.core.lookup_table import LookupTable
from netstrata.pipeline.sources.tor.lines import Unreadable
from netstrata.pipeline.sources.tor.tor_metrics import cells
from netstrata.pipeline.sources.tor.tor_metrics.kinds import Header, objection

SIZE_LIMIT = 1 << 30  # all years of the largest download have a fifth of that

_STRETCH = 1 << 14
_ONLY_COMMENTS = re.compile(r"(?:#.*\n?)++\s*")
_BLANK = re.compile(r"[\s,;|\"]*(#.*)?")


@dataclass(slots=True)
class Stretch:
    """Lines of one year. A line with no readable date goes with its neighbour."""

    year: str
    first_line: int
    text: str  # each line after a line break
    last_date: str


class Download:
    def __init__(self, blocks: Iterable[bytes]) -> None:
        content = bytearray()
        for block in blocks:
            content += block
            if len(content) > SIZE_LIMIT:
                raise DamagedError(f"it has over {SIZE_LIMIT >> 20} MiB. Download fewer years")
        text = content.decode("utf-8-sig", errors="replace")
        self._text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        header = Header.find(self._text)
        if _ONLY_COMMENTS.fullmatch(
            self._text
        ):  # the site's answer for days that it has nothing of
            header, self._text = Header(["date"], ",", "", 1), "\n"
        elif not (header and header.kinds):
            is_page = self._text.lstrip().startswith("<")
            raise DamagedError(
                "it is a web page, probably the error page of a failed download"
                if is_page
                else objection(self._text[:_STRETCH]) or "it has no header of Tor Metrics' files"
            )
        if not self._text.endswith("\n"):
            last_line = self._text.count("\n") + 1
            raise DamagedError(
                f"it is cut short in line {last_line:,}, which has no line "
                "ending (if that line is whole, add one)"
            )
        self.header = header
        self._date_column, self._dates = header.names.index("date"), LookupTable(_date_or_none)

    @cached_property
    def stretches(self) -> list[Stretch]:
        found = list(self._cut())
        year = next((each.year for each in found if each.year), "")
        if found and not year:
            raise DamagedError(
                f"no row from line {found[0].first_line} on has a date such as 2022-10-31. Dates "
                "such as 10/31/22 leave their order open, so save them as YYYY-MM-DD"
            )
        for each in found:
            each.year = year = each.year or year
        return found

    @property
    def last_date(self) -> str:
        return max((each.last_date for each in self.stretches), default="")

    def rows(self, year: str) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and cells."""
        for stretch in self.stretches:
            if stretch.year == year:
                yield from enumerate(
                    map(self._cells, stretch.text[1:].split("\n")), stretch.first_line
                )

    def _cells(self, line: str) -> list[str]:
        if '"' in line and len(line) < csv.field_size_limit():
            return next(csv.reader([line], delimiter=self.header.separator))
        return line.split(self.header.separator)

    def _cut(self) -> Iterator[Stretch]:
        text, start = self._text, self.header.end - 1
        number = text.count("\n", 0, start) + 2
        while start < len(text) - 1:
            end = text.find("\n", min(start + _STRETCH, len(text) - 1))
            lines, start = text[start:end], end
            count = lines.count("\n")
            # Nearly always they start with dates of one year, and the last line has the latest.
            last = self._date(lines.rpartition("\n")[2])
            if last and lines.count(f"\n{last[:5]}") == count:
                yield Stretch(last[:4], number, lines, last)
            else:
                for offset, line in enumerate(lines[1:].split("\n")):
                    if not _BLANK.fullmatch(line):
                        date = self._date(line)
                        yield Stretch(date[:4], number + offset, f"\n{line}", date)
            number += count

    def _date(self, line: str) -> str:
        found = self._cells(line)
        return self._dates[found[self._date_column]] if len(found) > self._date_column else ""


def _date_or_none(cell: str) -> str:
    with suppress(Unreadable):
        return cells.day(cell.strip())
    return ""
