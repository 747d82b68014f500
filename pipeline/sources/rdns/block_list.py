"""The list of `--fill`: address blocks and their owners."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from netstrata.pipeline.core.compression import decompressed
from netstrata.pipeline.core.digests import chunks
from netstrata.pipeline.core.errors import NetstrataError, Unrecognised, damaged_input
from netstrata.pipeline.sources.rdns import ranges
from netstrata.pipeline.sources.rdns.list_layouts import Entry, entries
from netstrata.pipeline.sources.rdns.ranges import RANGES
from netstrata.pipeline.sources.rdns.terms import LAST_ADDRESS, address_number, is_ipv6

_BLOCK = re.compile(r"([\d.]+)(?:/([0-9]{1,2})| *- *([\d.]+))?")


def read_blocks(path: Path, columns: Sequence[str]) -> pl.DataFrame:
    """As flat ranges. A bad row stops the build, as a wider block would take its addresses."""
    with damaged_input(path):
        content = b"".join(decompressed(chunks(path)))
        if content.startswith(b"PK"):
            raise Unrecognised("it is a ZIP archive or a workbook. Unpack it, or save it as CSV")
        if b"\0" in content:
            raise Unrecognised("it is UTF-16 or not text, and must be saved as CSV in UTF-8")
        found = entries(content.decode("utf-8-sig", errors="replace"), columns)
        if not (rows := list(_rows(path, found))):
            raise Unrecognised("it lists no IPv4 block with an owner")
    return ranges.narrowest(pl.DataFrame(rows, RANGES, orient="row"))


def _rows(path: Path, found: Iterable[Entry]) -> Iterator[tuple[str, int, int]]:
    for place, block, owner in found:
        if owner is None:
            continue
        if not (bounds := _of_block(*block) if len(block) == 1 else _of_ends(*block)):
            if _is_ipv6(block):
                continue
            raise NetstrataError(
                f"{path}, {place}: {' - '.join(block)[:60]!r} is not a block. Write its first "
                "address and length as in 192.0.2.0/24, or a range as in 192.0.2.0 - 192.0.2.99."
            )
        if not owner:
            raise NetstrataError(f"{path}, {place}: {block[0]} has no owner. Name one.")
        if re.search(r"[\0-\x1f\x7f-\x9f]", owner):
            raise NetstrataError(f"{path}, {place}: the owner has a control character. Remove it.")
        if re.search("[\ufffd\ud800-\udfff]", owner):
            raise NetstrataError(f"{path}, {place}: the owner is not UTF-8. Save it as that.")
        yield owner, *bounds


def _of_block(text: str) -> tuple[int, int] | None:
    """A CIDR block, one address, or a range as WHOIS writes it."""
    if not (match := _BLOCK.fullmatch(text)):
        return None
    first, last = address_number(match[1]), address_number(match[3] or match[1])
    if first is None or last is None or last < first or (length := int(match[2] or 32)) > 32:
        return None
    size = 1 << (32 - length)
    return None if first % size else (first, last + size - 1)


def _of_ends(*ends: str) -> tuple[int, int] | None:
    """Both dotted, or both as numbers."""
    are_numbers = all(re.fullmatch("[0-9]{1,10}", end) for end in ends)
    first, last = map(int if are_numbers else address_number, ends)
    if first is None or last is None or not first <= last <= LAST_ADDRESS:
        return None
    return first, last


def _is_ipv6(block: Sequence[str]) -> bool:
    is_number = all(re.fullmatch("[0-9]{15,39}", end) for end in block)
    return is_number or is_ipv6(re.split(r"[/ -]", block[0])[0])
