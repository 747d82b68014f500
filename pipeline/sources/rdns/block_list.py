"""The list of `--fill`: a CSV of address blocks and their owners."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from netstrata.pipeline.core.compression import decompressed
from netstrata.pipeline.core.digests import chunks
from netstrata.pipeline.core.errors import DamagedError, NetstrataError, damaged_input
from netstrata.pipeline.sources.rdns import ranges
from netstrata.pipeline.sources.rdns.ranges import RANGES
from netstrata.pipeline.sources.rdns.sheets import Column, Layout, find_layout
from netstrata.pipeline.sources.rdns.terms import address_number, is_ipv6

_BLOCK = re.compile(r"([\d.]+)(?:/([0-9]{1,2})| *- *([\d.]+))?")


def _bounds(text: str) -> tuple[int, int] | None:
    """Of a CIDR block, one address, or a range as WHOIS writes it."""
    if not (match := _BLOCK.fullmatch(text)):
        return None
    first, last = address_number(match[1]), address_number(match[3] or match[1])
    if first is None or last is None or last < first or (length := int(match[2] or 32)) > 32:
        return None
    size = 1 << (32 - length)
    return None if first % size else (first, last + size - 1)


def _is_ipv6_block(text: str) -> bool:
    return is_ipv6(re.split(r"[/ -]", text)[0])


_BLOCKS = Column(
    ("cidr", "network", "prefix", "ip_prefix", "block", "inetnum", "route", "range", "ip_range"),
    lambda text: (_BLOCK.fullmatch(text) and text.count(".") >= 3) or _is_ipv6_block(text),
)
_OWNERS = Column(
    ("owner", "domain_stub", "stub", "org", "organisation", "organization", "provider", "netname"),
    lambda text: re.search(r"[^\W\d]", text),
)


def read_blocks(path: Path) -> pl.DataFrame:
    """As flat ranges. A bad row stops the build, as a wider block would take its addresses."""
    with damaged_input(path):
        content = b"".join(decompressed(chunks(path)))
        if b"\0" in content:
            raise DamagedError("it is UTF-16 or not text, and must be saved as CSV in UTF-8")
        lines = [line.decode(errors="replace") for line in content.splitlines()]
        if not (layout := find_layout(lines, _BLOCKS, _OWNERS)):
            raise DamagedError("--fill needs columns named `cidr` and `owner`, and it has none")
        if not (rows := list(_rows(path, lines, layout))):
            raise DamagedError("it lists no IPv4 block")
    return ranges.narrowest(pl.DataFrame(rows, RANGES, orient="row"))


def _rows(path: Path, lines: Sequence[str], layout: Layout) -> Iterator[tuple[str, int, int]]:
    for number, line in enumerate(lines[layout.heading :], layout.heading + 1):
        if not (pair := layout.pair(line)):
            continue
        block, owner = pair
        if not (bounds := _bounds(block)):
            if _is_ipv6_block(block):
                continue
            raise NetstrataError(
                f"{path}, line {number}: {block[:60]!r} is not a block. Write its first address "
                "and length as in 192.0.2.0/24, or a range as in 192.0.2.0 - 192.0.2.99."
            )
        if not owner:
            raise NetstrataError(f"{path}, line {number}: {block} has no owner. Name one.")
        if "\ufffd" in owner:
            raise NetstrataError(f"{path}, line {number}: the owner is not UTF-8. Save it as that.")
        yield owner, *bounds
