"""Finding the columns of a table as programs and spreadsheets save it.

A header decides. Without one, the rows decide together, and only for a shape that is known.
"""

import csv
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from netstrata.pipeline.core.errors import Unrecognised

PADDING = ' \t"\xa0\ufeff'
_SEPARATORS = ",;\t|"
_TITLE_LINES, _LINES_JUDGED = 100, 1000

Row = Sequence[str]
Test = Callable[[str], object]


@dataclass(frozen=True)
class Layout:
    separator: str
    places: tuple[int, ...]  # of the columns that are wanted. The first has the addresses
    heading: int  # the number of lines above the data
    titles: tuple[str, ...] = ()  # of the same columns, where there is a header

    def cells(self, line: str) -> list[str] | None:
        """None for an empty row."""
        row = _cells(line, self.separator)
        return [_at(row, place) for place in self.places] if any(row) else None


class Sheet:
    """The start of a table. `is_key` tells the cells that make a row one of data."""

    def __init__(self, lines: Sequence[str], is_key: Test) -> None:
        self._lines, self._is_key = lines[:_LINES_JUDGED], is_key

    def by_header(self, columns: Sequence[Sequence[str]]) -> Layout | None:
        """Each column is given as the titles that it may have, the best first."""
        for number, line in enumerate(self._lines[:_TITLE_LINES]):
            for separator in _SEPARATORS:
                row = _cells(line, separator)
                if (places := places_in(row, columns)) and not any(map(self._is_key, row)):
                    above = Sheet(self._lines[:number], self._is_key)
                    if above._heading(separator, places[0]) < number and above.has_data():
                        return None  # it is an odd row among the data
                    return Layout(separator, places, number + 1, tuple(row[n] for n in places))
        return None

    def by_rows(
        self, kinds: Mapping[str, Test], shapes: Mapping[str, tuple[int, ...]]
    ) -> Layout | None:
        """A shape has a letter of `kinds` for each column, and says which of them are wanted."""
        separator, rows = self._data()
        filled = [
            [cell for row in rows if (cell := _at(row, place))]
            for place in range(max(map(len, rows), default=0))
        ]
        for least in (len(rows) // 2 + 1, 1):  # a note beside a few rows is not a column
            used = [place for place, cells in enumerate(filled) if len(cells) >= least]
            if wanted := shapes.get("".join(_kind(filled[place], kinds) for place in used)):
                places = tuple(used[n] for n in wanted)
                heading = self._heading(separator, places[0])
                below = sum(any(_cells(line, separator)) for line in self._lines[heading:])
                return Layout(separator, places, heading) if 2 * len(rows) >= below else None
        return None

    def by_option(self, flag: str, names: Sequence[str]) -> Layout:
        """The columns that the user names, by their titles or counting from 1."""
        if all(name.isdecimal() for name in names):
            separator, rows = self._data()
            places = tuple(int(name) - 1 for name in names)
            if any(len(row) > max(places) and self._is_key(row[places[0]]) for row in rows):
                return Layout(separator, places, self._heading(separator, places[0]))
        elif layout := self.by_header([[name] for name in names]):
            return layout
        raise Unrecognised(
            f"it has no addresses in the columns {','.join(names)}. Give {flag} the titles in its "
            "header, or the columns' numbers counted from 1"
        )

    def has_data(self) -> bool:
        _, rows = self._data()
        return 2 * len(rows) >= sum(bool(line.strip()) for line in self._lines) > 0

    def _data(self) -> tuple[str, list[Row]]:
        """The separator that gives the most rows of data, and those rows."""

        def with_keys(separator: str) -> tuple[str, list[Row]]:
            rows = (_cells(line, separator) for line in self._lines)
            return separator, [row for row in rows if any(map(self._is_key, row))]

        def worth(found: tuple[str, list[Row]]) -> tuple[int, int]:
            return len(found[1]), sum(len(row) > 1 for row in found[1])

        return max(map(with_keys, _SEPARATORS), key=worth)

    def _heading(self, separator: str, place: int) -> int:
        cells = (_at(_cells(line, separator), place) for line in self._lines)
        return next((n for n, cell in enumerate(cells) if self._is_key(cell)), len(self._lines))


def places_in(header: Row, columns: Iterable[Sequence[str]]) -> tuple[int, ...] | None:
    """None unless the header has one of the titles of every column."""
    present, places = [bare(cell) for cell in header], []
    for titles in columns:
        if (title := next((each for each in map(bare, titles) if each in present), None)) is None:
            return None
        places.append(present.index(title))
    return tuple(places)


def bare(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower())


def _kind(cells: Sequence[str], kinds: Mapping[str, Test]) -> str:
    fitting = (k for k, test in kinds.items() if 2 * sum(map(bool, map(test, cells))) >= len(cells))
    return next(fitting, "?")


def _at(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def _cells(line: str, separator: str) -> list[str]:
    # A line at a time, so that a stray quote cannot swallow the lines after it.
    try:
        reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
        row = next(reader) if '"' in line else None
    except csv.Error:
        row = [line]
    return [cell.strip(PADDING) for cell in row or line.split(separator)]
