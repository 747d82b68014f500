"""Working out from its first lines how an edge list is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from netstrata.pipeline.core.errors import Unrecognised

SPACES = " "  # as a separator, any run of spaces and tabs
_SEPARATORS = ("\t", ",", ";", "|", SPACES)
_SAMPLE_LINES = 200
_SUFFIX = "(node|vertex)?(id|name|host|url|as|asn)?"
_SOURCE = re.compile(f"(source|src|from|parent){_SUFFIX}")
_TARGET = re.compile(f"(target|tgt|dst|dest|destination|to|child){_SUFFIX}")
_LABEL = re.compile("label|relationship")
_OTHER_FORMATS = {
    rb"PK\x03\x04": "a zip archive or a spreadsheet",
    rb"(?s).{257}ustar[\0 ]": "a tar archive",
    rb"\xff\xfe|\xfe\xff": "text in UTF-16, and must be saved as UTF-8",
    rb"SQLite format 3": "an SQLite database",
    rb"%%MatrixMarket": "a Matrix Market file",
    rb"\s*<(\?xml|graphml|gexf|!(?i:doctype)|html)": "XML or a web page",
    rb'\s*(\[\s*)?\{\s*"|\s*\[\s*\[': "JSON",
    rb"\s*(strict )?(di)?graph\b[^\n]*\s[{\[]\s": "a graph in DOT or GML",
    rb"[^\0]*\0": "binary data",
}
ACCEPTED = (
    "netstrata reads edge lists as text or Parquet, CAIDA's AS relationships, BV graphs and "
    "Software Heritage exports"
)


@dataclass(frozen=True)
class Choices:
    """What the user says about edge lists. What is empty is worked out."""

    header: str = ""  # "yes" or "no"
    columns: tuple[str, ...] = ()  # of source, target and label, by name or from 1
    separator: str = ""


@dataclass(frozen=True)
class Layout:
    separator: str = ","
    fields: int = 2
    columns: tuple[int, ...] = (0, 1)  # of source, target and perhaps label
    lines_before: int = 0  # comments, a title and the header
    first_row: tuple[str, ...] = ()
    has_header: bool = False
    is_caida: bool = False


def layout_of(head: bytes, is_whole: bool, choices: Choices) -> Layout:
    for pattern, kind in _OTHER_FORMATS.items():
        if re.match(pattern, head):
            raise Unrecognised(f"it seems to be {kind}. {ACCEPTED}")
    lines = re.split("\r\n|\r|\n", head.decode("utf-8-sig", "replace"))[: None if is_whole else -1]
    numbered = [(n, line) for n, line in enumerate(lines) if not _is_remark(line)][:_SAMPLE_LINES]
    if not numbered:
        if not is_whole:
            raise Unrecognised(f"its first {len(head):,} bytes have no edge. {ACCEPTED}")
        return Layout(lines_before=len(lines))

    def agreement(separator: str) -> int:
        widths = Counter(len(_fields(line, separator)) for _, line in numbered)
        return max((rows for width, rows in widths.items() if width > 1), default=0)

    separator = choices.separator or max(_SEPARATORS, key=agreement)
    rows = [
        (number, _fields(line, separator))
        for number, line in numbered
        if not line.startswith(("#", "%")) or _is_row(line, separator, numbered[-1][1])
    ]
    rows = [(number, row) for number, row in rows if any(row)]
    if not rows:
        return Layout(separator, lines_before=len(lines) if is_whole else 0)
    header = _header_row([row for _, row in rows], choices)
    number, first = rows[header or 0]
    if len(first) < 2:
        raise Unrecognised(
            f"line {number + 1} does not have two names with a comma, tab, semicolon, bar or "
            f"space between them. For another separator, pass --separator. {ACCEPTED}"
        )
    is_caida = separator == "|" and not choices.columns and header is None
    if is_caida and re.match(r"\d+\|\d+\|(-1|0)(\||$)", "|".join(first)):
        return Layout(separator, len(first), (0, 1, 2), number, tuple(first), is_caida=True)
    has_header = header is not None
    columns = columns_of(first if has_header else [""] * len(first), choices.columns)
    return Layout(separator, len(first), columns, number + has_header, tuple(first), has_header)


def columns_of(titles: Sequence[str], asked: Sequence[str]) -> tuple[int, ...]:
    if not asked:
        source, target, label = (_find(each, titles) for each in (_SOURCE, _TARGET, _LABEL))
        ends = (0, 1) if source is None or target is None else (source, target)
        return ends if label is None or label in ends else (*ends, label)
    places = {str(place + 1): place for place in range(len(titles))}
    places |= {title.lower(): place for place, title in enumerate(titles) if title}
    for name in asked:
        if name.lower() not in places:
            known = ", ".join(title or str(place + 1) for place, title in enumerate(titles))
            raise Unrecognised(f"it has no column {name!r}. Give --columns two of these: {known}")
    return tuple(places[name.lower()] for name in asked)


def _find(pattern: re.Pattern[str], titles: Sequence[str]) -> int | None:
    plain = (re.sub("[^a-z0-9]", "", title.lower()) for title in titles)
    return next((place for place, title in enumerate(plain) if pattern.fullmatch(title)), None)


def _is_remark(line: str) -> bool:
    return not line.strip() or bool(re.match(r"[#%]+(\s|$)", line))


def _is_row(line: str, separator: str, last_line: str) -> bool:
    """A name may start with #, as in `#tor,#privacy`."""
    fields = len(_fields(line, separator))
    return separator not in (SPACES, "|") and 1 < fields == len(_fields(last_line, separator))


def _fields(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = line.replace("\t", " ").strip()
    row = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return [field.strip() for field in row]


def _header_row(rows: list[list[str]], choices: Choices) -> int | None:
    if choices.header == "no":
        return None
    names = {name.lower() for name in choices.columns if not name.isdigit()}
    for place, row in enumerate(rows[:5]):
        is_known = _find(_SOURCE, row) is not None and _find(_TARGET, row) is not None
        if is_known or (names and names <= {title.lower() for title in row}):
            return place
        if len(row) > 1 and len(row) == len(rows[-1]) and all(row[:2]):
            break  # not a title
    ends = [[end.isdigit() or not end for end in row[:2]] for row in rows]
    words_over_numbers = len(rows) > 2 and not any(ends[0]) and all(map(all, ends[1:]))
    return 0 if choices.header == "yes" or names or words_over_numbers else None
