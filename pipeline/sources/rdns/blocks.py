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

from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.sources.rdns import formats
from netstrata.pipeline.sources.rdns.columns import NAMES, because
from netstrata.pipeline.sources.rdns.formats import Name
from netstrata.pipeline.sources.rdns.sheets import PADDING, Layout
from netstrata.pipeline.sources.rdns.terms import Reason

BLOCK_BYTES = 16 << 20
_LINE_LIMIT = 16 << 20
_START = 64 << 10

# Reads some of a file, on whichever thread is free. Returns names and the number of lines.
Reading = Callable[[], tuple[pl.DataFrame, int]]


def readings(content: Iterable[bytes]) -> Iterator[Reading]:
    blocks = map(_with_newlines, _whole_lines(content))
    first = next(blocks, b"").removeprefix(BOM_UTF8)
    start = first[:_START].decode(errors="replace").split("\n")
    if formats.is_json(start) or not (layout := formats.csv_layout(start)):
        yield from (partial(_read_json, block) for block in chain([first], blocks))
        return
    yield lambda: (NAMES.to_frame(), layout.heading)
    data = first.split(b"\n", layout.heading)[-1]
    yield from (partial(_read_csv, layout, block) for block in chain([data], blocks))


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


def _read_json(block: bytes) -> tuple[pl.DataFrame, int]:
    return _read(block, _json_at_once, formats.json_names)


def _read_csv(layout: Layout, block: bytes) -> tuple[pl.DataFrame, int]:
    return _read(block, partial(_csv_at_once, layout), partial(formats.csv_names, layout))


def _read(
    block: bytes,
    at_once: Callable[[bytes], pl.DataFrame | None],
    singly: Callable[[bytes], Sequence[Name]],
) -> tuple[pl.DataFrame, int]:
    lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
    with suppress(pl.exceptions.PolarsError):
        names = at_once(block)
        if names is not None and len(names) == lines and not names["address"].has_nulls():
            return names.with_row_index("line"), lines
    rows = [(line, *name) for line, text in enumerate(block.split(b"\n")) for name in singly(text)]
    columns = zip(*rows, strict=True) if rows else [()] * len(NAMES)
    return pl.DataFrame(dict(zip(NAMES, columns, strict=True)), schema=NAMES), lines


def _json_at_once(block: bytes) -> pl.DataFrame | None:
    first = block[: block.find(b"\n")]
    if b'"hostname"' in first:
        found = pl.read_ndjson(block, schema=dict.fromkeys(("ip", "hostname"), pl.String))
        return found.select(address="ip", hostname="hostname", reason=because(None))
    if b'"value"' in first:
        found = pl.read_ndjson(block, schema=dict.fromkeys(("name", "value", "type"), pl.String))
        others = [kind for kind in found["type"].drop_nulls().unique() if kind.lower() != "ptr"]
        reason = pl.when(pl.col("type").is_in(others)).then(because(Reason.NOT_PTR))
        if not found["value"].has_nulls():
            return found.select(address="name", hostname="value", reason=reason)
    return None


def _csv_at_once(layout: Layout, block: bytes) -> pl.DataFrame:
    found = pl.read_csv(
        block,
        has_header=False,
        separator=layout.separator,
        infer_schema=False,
        encoding="utf8-lossy",
    )
    address, hostname = (pl.nth(n).str.strip_chars(PADDING) for n in (layout.key, layout.value))
    return found.select(address=address.replace("", None), hostname=hostname, reason=because(None))
