"""A text file as blocks of whole lines, and a block as a frame of names.

Polars reads a block at once. Where it cannot account for every line, the block is read again a
line at a time, so that a bad line costs only itself.
"""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from netstrata.pipeline.core.errors import DamagedError, Unrecognised
from netstrata.pipeline.sources.rdns import dns_text, formats, json_lines, uniform_json
from netstrata.pipeline.sources.rdns.columns import NAMES, because
from netstrata.pipeline.sources.rdns.sheets import PADDING, Layout, Sheet
from netstrata.pipeline.sources.rdns.terms import Name, Reason, is_address

BLOCK_BYTES = 16 << 20
_LINE_LIMIT = 16 << 20
_START = 64 << 10

# Reads some of a file, on whichever thread is free. Returns names and the number of lines.
Reading = Callable[[], tuple[pl.DataFrame, int]]


def readings(content: Iterable[bytes], columns: Sequence[str]) -> Iterator[Reading]:
    """`columns` are those of `--scan-columns`, if it is given."""
    rest = map(_with_newlines, _whole_lines(content))
    first = next(rest, b"").removeprefix(BOM_UTF8)
    start = first[:_START].decode(errors="replace")
    lines, blocks = start.split("\n"), chain([first], rest)
    read: Callable[[bytes], tuple[pl.DataFrame, int]]
    if columns and formats.is_json(lines):
        read = partial(_read, None, partial(json_lines.named_fields, columns))
    elif not columns and json_lines.is_scan(lines):
        read = partial(_read, _json_at_once, json_lines.names)
    elif not columns and formats.is_dns_text(lines):
        read, blocks = dns_text.read, chain(dns_text.whole_answers(blocks))
    else:
        layout = _csv_layout(start, columns)
        yield lambda: (NAMES.to_frame(), layout.heading)
        read = partial(_read, partial(_csv_at_once, layout), partial(formats.csv_names, layout))
        blocks = chain([first.split(b"\n", layout.heading)[-1]], rest)
    yield from (partial(read, block) for block in blocks)


def _csv_layout(start: str, columns: Sequence[str]) -> Layout:
    lines = start.split("\n")
    if columns:
        return Sheet(lines, is_address).by_option("--scan-columns", columns)
    if formats.is_json(lines) or not (layout := formats.csv_layout(lines)):
        raise Unrecognised(formats.refusal(start))
    return layout


def _whole_lines(content: Iterable[bytes]) -> Iterator[bytes]:
    parts, size, unfinished = list[bytes](), 0, 0
    for part in content:
        # A CR at the very end may be half of a CRLF.
        end = (part.rfind(b"\n") + 1) or (part.rfind(b"\r", 0, -1) + 1)
        unfinished = len(part) - end if end else unfinished + len(part)
        if unfinished > _LINE_LIMIT:
            raise DamagedError(f"it has a line of over {_LINE_LIMIT >> 20} MiB")
        size += len(part)
        if size >= BLOCK_BYTES and end:
            yield b"".join([*parts, memoryview(part)[:end]])
            parts, size = [part[end:]], unfinished
        else:
            parts.append(part)
    if rest := b"".join(parts):
        yield rest if rest.endswith(b"\n") else rest + b"\n"


def _with_newlines(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _read(
    at_once: Callable[[bytes], pl.DataFrame | None] | None,
    singly: Callable[[bytes], Sequence[Name]],
    block: bytes,
) -> tuple[pl.DataFrame, int]:
    with suppress(pl.exceptions.PolarsError, ValueError):
        names = at_once(block) if at_once else None
        if names is not None and not names["address"].has_nulls():
            return names.with_row_index("line"), len(names)
    lines = block.count(b"\n")
    rows = [(line, *name) for line, text in enumerate(block.split(b"\n")) for name in singly(text)]
    columns = zip(*rows, strict=True) if rows else [()] * len(NAMES)
    return pl.DataFrame(dict(zip(NAMES, columns, strict=True)), schema=NAMES), lines


def _json_at_once(block: bytes) -> pl.DataFrame | None:
    first = block[: block.find(b"\n")]
    if b'"hostname"' in first:
        found = _fields(block, ("ip", "hostname"))
        return found.select(address="ip", hostname="hostname", reason=because(None))
    if b'"value"' in first:
        found = _fields(block, ("name", "value", "type"))
        kinds = found["type"].filter(found["type"] != "ptr").unique()
        others = [kind for kind in kinds if kind.lower() != "ptr"]
        reason = pl.when(pl.col("type").is_in(others)).then(because(Reason.NOT_PTR))
        if not found["value"].has_nulls():
            return found.select(address="name", hostname="value", reason=reason)
    return None


def _fields(block: bytes, names: Sequence[str]) -> pl.DataFrame:
    with suppress(pl.exceptions.PolarsError, ValueError):
        if (found := uniform_json.read(block, names)) is not None:
            return found
    return _row_a_line(block, pl.read_ndjson(block, schema=dict.fromkeys(names, pl.String)))


def _row_a_line(block: bytes, found: pl.DataFrame) -> pl.DataFrame:
    if len(found) != np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")):
        raise ValueError("Polars has passed over a line or joined two.")
    return found


def _csv_at_once(layout: Layout, block: bytes) -> pl.DataFrame:
    found = pl.read_csv(
        block,
        has_header=False,
        separator=layout.separator,
        infer_schema=False,
        encoding="utf8-lossy",
    )
    address, hostname = (pl.nth(n).str.strip_chars(PADDING) for n in layout.places)
    found = _row_a_line(block, found)
    return found.select(address=address.replace("", None), hostname=hostname, reason=because(None))
