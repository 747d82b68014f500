"""Finding two columns in CSV as a spreadsheet saves it, with or without titles and a header."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

PADDING = ' \t"\xa0\ufeff'
_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 100


@dataclass(frozen=True)
class Column:
    titles: Sequence[str]  # in order of preference
    could_hold: Callable[[str], object]  # for finding it where there is no header

    def place_in(self, header: Sequence[str]) -> int | None:
        bare = [_bare(cell) for cell in header]
        return next((bare.index(each) for each in map(_bare, self.titles) if each in bare), None)


@dataclass(frozen=True)
class Layout:
    separator: str
    key: int
    value: int
    heading: int  # the number of lines above the data

    def pair(self, line: str) -> tuple[str, str] | None:
        """None for an empty row."""
        if not any(row := _cells(line, self.separator)):
            return None
        row += [""] * (max(self.key, self.value) + 1 - len(row))
        return row[self.key], row[self.value]


def find_layout(lines: Sequence[str], key: Column, value: Column) -> Layout | None:
    for number, line in enumerate(lines[:_LINES_SEARCHED]):
        for separator in _SEPARATORS:
            row = _cells(line, separator)
            first, second = key.place_in(row), value.place_in(row)
            if first is not None and second is not None:
                return Layout(separator, first, second, number + 1)
            if len(filled := [place for place, cell in enumerate(row) if cell]) != 2:
                continue
            for first, second in (filled, filled[::-1]):
                if key.could_hold(row[first]) and value.could_hold(row[second]):
                    above = (_cells(each, separator)[first : first + 1] for each in lines)
                    heading = next(n for n, at in enumerate(above) if any(map(key.could_hold, at)))
                    return Layout(separator, first, second, heading)
    return None


def _cells(line: str, separator: str) -> list[str]:
    # A line at a time, so that a stray quote cannot swallow the lines after it.
    try:
        row = next(csv.reader([line], delimiter=separator)) if '"' in line else None
    except csv.Error:
        row = [line]
    return [cell.strip(PADDING) for cell in row or line.split(separator)]


def _bare(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower())
