"""The layouts of lists of address blocks: which cells have a row's block, and which its owner."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from netstrata.pipeline.core.errors import DamagedError, Unrecognised
from netstrata.pipeline.sources.rdns.json_lines import field_of
from netstrata.pipeline.sources.rdns.sheets import Sheet, Test, bare, places_in
from netstrata.pipeline.sources.rdns.terms import is_ipv6


class Entry(NamedTuple):
    place: str
    block: Sequence[str]  # one cell, or the first address and the last
    owner: str | None  # None where the list says that nobody has the block


_BLOCK = (
    "cidr",
    "network",
    "prefix",
    "ip_prefix",
    "block",
    "inetnum",
    "route",
    "range",
    "ip_range",
)
_FIRST = ("start_ip", "ip_start", "first_ip", "ip_from", "range_start", "ip_range_start", "hostmin")
_LAST = ("end_ip", "ip_end", "last_ip", "ip_to", "range_end", "ip_range_end", "hostmax")
_OWNER = ("owner", "domain_stub", "stub", "org", "organisation", "organization", "provider")
# Lists of autonomous systems also have rows for blocks that none announces.
_AS_NAME = ("autonomous_system_organization", "as_name", "as_org", "as_description")
_ANY_OWNER = (*_OWNER, "netname", "vendor", "company", "isp", *_AS_NAME, "name")
_HEADERS = (
    (_BLOCK, _ANY_OWNER),
    ((*_FIRST, "start", "first", "from"), (*_LAST, "end", "last", "to"), _ANY_OWNER),
)
_NOBODY = ("-", "Not routed")

_DOTTED = r"\d+(\.\d+){3}"
_KINDS: dict[str, Test] = {
    "M": re.compile(r"255(\.\d+){3}").fullmatch,  # a netmask, which is no last address
    "A": lambda text: re.fullmatch(_DOTTED, text) or is_ipv6(text),
    "B": lambda text: _is_block(text),
    "N": re.compile(r"\d+|AS\d+|-").fullmatch,
    "U": re.compile(r"https?://").match,
    "C": re.compile(r"[A-Z]{2}|None|Unknown").fullmatch,
    "T": re.compile(r"[^\W\d]").search,
}
# The columns are addresses, blocks, numbers, URLs, countries and other text.
_SHAPES = {
    **dict.fromkeys(("BT", "BC", "AT", "BTU"), (0, 1)),
    **dict.fromkeys(("TB", "CB", "TA"), (1, 0)),
    **dict.fromkeys(("AAT", "AAC", "AATU", "NNT"), (0, 1, 2)),  # ipcat
    "BNT": (0, 2),  # GeoLite2 ASN
    **dict.fromkeys(("AANT", "NNNT"), (0, 1, 3)),  # DB-IP
    **dict.fromkeys(("AANCT", "NNNCT", "NNBNT"), (0, 1, 4)),  # iptoasn and IP2Location
}
_OF_SYSTEMS = 3  # the place of the owner, from which on a shape is of autonomous systems
_NAME_THEM = (
    "Name its columns with --fill-columns BLOCK,OWNER or FIRST,LAST,OWNER, by title or number. If "
    "all of it has one owner, write that after =, as in --fill-columns {},=cloudflare"
)


def entries(text: str, columns: Sequence[str]) -> Iterator[Entry]:
    """`columns` are those of `--fill-columns`, if it is given."""
    owner = columns[-1][1:].strip() if columns and columns[-1].startswith("=") else ""
    named = columns[:-1] if owner else columns
    is_json = re.match(r'\s*(\[\s*[{"\]]|\{)', text)
    for place, cells, may_lack_owner in (_of_json if is_json else _of_table)(text, named):
        *block, name = [*cells, owner] if owner else cells
        is_unowned = name in _NOBODY or (may_lack_owner and not name)
        yield Entry(place, block, None if is_unowned else " ".join(name.split()))


Cells = Iterator[tuple[str, Sequence[str], bool]]


def _of_table(text: str, named: Sequence[str]) -> Cells:
    lines = re.split("\r\n?|\n", text)
    sheet = Sheet(lines, lambda cell: _is_block(cell) or re.fullmatch(r"0|\d{8,}", cell))
    layout = (
        sheet.by_option("--fill-columns", named)
        if named
        else next(filter(None, map(sheet.by_header, _HEADERS)), None)
        or sheet.by_rows(_KINDS, _SHAPES)
    )
    if not layout:
        raise Unrecognised(
            "--fill needs columns named `cidr` and `owner`, or the layout of a well-known list. "
            + _NAME_THEM.format(1)
        )
    is_of_systems = _is_of_systems(layout.titles) or (
        not layout.titles and not named and layout.places[-1] - layout.places[0] >= _OF_SYSTEMS
    )
    for number, line in enumerate(lines[layout.heading :], layout.heading + 1):
        cells = layout.cells(line)
        if cells and (_is_block(cells[0]) or not line.startswith("#")):
            yield f"line {number}", cells, is_of_systems


def _of_json(text: str, named: Sequence[str]) -> Cells:
    records = (record for document in _documents(text) for record in _records(document))
    for number, record in enumerate(records, 1):
        if named:
            fields = list(named)
        elif places := next(filter(None, (places_in(list(record), h) for h in _HEADERS)), None):
            fields = [list(record)[place] for place in places]
        else:
            raise Unrecognised(
                f"its entry {number} is not of AWS's, Google's or Azure's list, and has no fields "
                f"named `cidr` and `owner`. {_NAME_THEM.format('FIELD')}"
            )
        cells = [field_of(record, field) for field in fields]
        texts = ["" if cell is None else str(cell).strip() for cell in cells]
        yield f"entry {number}", texts, _is_of_systems(fields)


def _documents(text: str) -> Iterator[Any]:
    """One after another, as JSON lines are, and as `cat` joins two lists."""
    decoder, start, at = json.JSONDecoder(), re.compile(r"\S"), 0
    while found := start.search(text, at):
        try:
            document, at = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            raise DamagedError(f"its JSON is cut short or corrupt ({error})") from error
        yield document


def _records(document: Any) -> Iterator[dict[Any, Any]]:
    """A cloud's blocks get the stub that its own hostnames have, so that its ranges join."""
    match document:
        case {"syncToken": _, "prefixes": [*prefixes]}:
            for each in (each for each in prefixes if isinstance(each, dict)):
                if "ip_prefix" in each:
                    yield each | {"owner": "amazonaws"}
                elif "ipv6Prefix" not in each:
                    owner = "googleusercontent" if "service" in each else "google"
                    yield each | {"cidr": each.get("ipv4Prefix"), "owner": owner}
        case {"changeNumber": _, "values": [*services]}:
            for service in services:
                match service:
                    case {"properties": {"addressPrefixes": [*blocks]}}:
                        yield from ({**service, "cidr": b, "owner": "azure"} for b in blocks)
        case {**fields} if lists := [v for v in fields.values() if _lists_objects(v)]:
            yield from _records(lists[0])
        case {**fields}:
            yield fields
        case [*items]:
            yield from (each if isinstance(each, dict) else {"1": each} for each in items)


def _lists_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(each, dict) for each in value[:1])


def _is_of_systems(titles: Sequence[str]) -> bool:
    return bool(titles) and bare(titles[-1]) in map(bare, _AS_NAME)


def _is_block(text: str) -> bool:
    is_ipv4 = re.fullmatch(rf"{_DOTTED}(/\d+| *- *{_DOTTED})?", text)
    return bool(is_ipv4) or is_ipv6(re.split(r"[/ -]", text)[0])
