"""Edge lists as text: CSV and its relatives, and CAIDA's AS relationships."""

import shlex
from collections.abc import Iterator
from itertools import chain

import numpy as np

from netstrata.pipeline.core.compression import decompressed
from netstrata.pipeline.core.digests import chunks
from netstrata.pipeline.core.errors import DamagedError, Unrecognised
from netstrata.pipeline.graphs.compiled import Array, helper, kernel
from netstrata.pipeline.graphs.inputs.batch import Batch
from netstrata.pipeline.graphs.inputs.input import Input
from netstrata.pipeline.graphs.inputs.layout import Layout
from netstrata.pipeline.graphs.texts import Texts

_LONGEST_ROW = 1 << 20
_DISK_BLOCK = 4096  # a full disk or a killed writer leaves a multiple of this many bytes
_ROWS_FOR_A_PATTERN = 100
_TAB, _LF, _CR, _SPACE, _QUOTE, _HASH, _PERCENT, _BAR = b'\t\n\r "#%|'
_UNFINISHED, _WRONG_WIDTH, _BAD_QUOTE, _NO_SOURCE = -1, -2, -3, -4
_RELATIONSHIPS = Texts.of([b"provider-customer", b"peer"])


def batches(source: Input) -> Iterator[Batch]:
    layout, size = source.layout, source.path.stat().st_size
    done, total, line, rest = 0.0, 0, 0, b""
    earlier: Batch | None = None

    def note(fraction: float) -> None:
        nonlocal done
        done = fraction

    for block in chain(filter(None, decompressed(chunks(source.path, None, note))), [b""]):
        content = rest + (block if total else block.removeprefix(b"\xef\xbb\xbf"))
        total += len(block)
        lacks_ending = not block and content[-1:] not in b"\r\n" and size == total
        if not block and content:
            content += b"\n"
        batch, used, lines = _parse(content, layout, line, done)
        line, rest = line + lines, content[used:]
        if len(rest) > _LONGEST_ROW or (rest and not block):
            raise DamagedError(
                f"line {line + 1:,} has a quote that is never closed, or is over 1 MB"
            )
        if lacks_ending and (size % _DISK_BLOCK == 0 or (earlier and _falls_short(batch, earlier))):
            raise Unrecognised(
                f"it seems to be cut short in line {line:,}, which has no line ending. If it is "
                f"whole, add one with `echo >> {shlex.quote(str(source.path))}`"
            )
        if len(batch.sources.lengths) >= _ROWS_FOR_A_PATTERN:
            earlier = batch
        yield _with_relationships(batch) if layout.is_caida else batch


def _falls_short(last: Batch, earlier: Batch) -> bool:
    """Whether a field is empty where no other is, or shorter where all others have one length."""
    for ours, others in ((last.targets, earlier.targets), (last.label_names, earlier.label_names)):
        if ours is not None and others is not None:
            shortest, longest = others.lengths.min(), others.lengths.max()
            if (ours.lengths < (shortest if shortest == longest else min(shortest, 0))).any():
                return True
    return False


def _parse(content: bytes, layout: Layout, line: int, done: float) -> tuple[Batch, int, int]:
    data, names = np.frombuffer(content, np.uint8), np.empty(len(content), np.uint8)
    spans = np.empty((len(layout.columns), 2, len(content) // 2 + 1), np.int64)
    fields, counts = np.empty((layout.fields, 2), np.int64), np.zeros(4, np.int64)
    columns, skip = np.array(layout.columns), layout.lines_before - line
    used, fault = _split(data, ord(layout.separator), skip, columns, fields, names, spans, counts)
    lines, records, rows, others = counts.tolist()
    if fault < _UNFINISHED:
        cause = {
            _WRONG_WIDTH: f"does not have {layout.fields} fields, as the first row has. Put a name "
            'that holds the separator in "quotes", and write a node without edges with an empty '
            "target. If the file is cut short, get all of it",
            _BAD_QUOTE: "goes on after a closing quote. Inside quotes, write a quote twice",
            _NO_SOURCE: "has no source. Mend or remove the line",
        }[fault]
        raise Unrecognised(f"line {line + lines + 1:,} {cause}")
    sources, targets, *labels = (Texts(names, *span[:, :rows]) for span in spans)
    skipped = {"header, comment or empty line": others}
    label_names = labels[0] if labels else None
    return Batch(sources, targets, records, done, label_names, skipped=skipped), used, lines


def _with_relationships(batch: Batch) -> Batch:
    """-1 is an arc from provider to customer. Peering has no direction, so 0 gives two arcs."""
    assert batch.label_names
    data, starts, lengths = batch.label_names
    first, second = data.take(starts, mode="clip"), data.take(starts + 1, mode="clip")
    is_peer = (lengths == 1) & (first == ord("0"))
    is_known = is_peer | (lengths == 2) & (first == ord("-")) & (second == ord("1"))
    if len(wrong := np.flatnonzero(~is_known | (batch.targets.lengths < 0))[:1]):
        ends = "|".join(side.take(wrong).as_str()[0] for side in (batch.sources, batch.targets))
        raise Unrecognised(
            f"it starts like CAIDA's AS relationships, but that of {ends} is neither -1 nor 0. To "
            "read it as a plain edge list, pass --columns 1,2"
        )

    def extended(side: Texts, other: Texts) -> Texts:
        back = other.take(is_peer)
        return Texts(
            data, np.append(side.starts, back.starts), np.append(side.lengths, back.lengths)
        )

    kinds = np.append(is_peer, is_peer[is_peer]).astype(np.int64)
    return Batch(
        extended(batch.sources, batch.targets),
        extended(batch.targets, batch.sources),
        batch.read + int(is_peer.sum()),
        batch.done,
        _RELATIONSHIPS.take(kinds),
        skipped=batch.skipped,
    )


@kernel
def _split(
    data: Array,
    separator: int,
    skip: int,
    columns: Array,
    fields: Array,
    names: Array,
    spans: Array,
    counts: Array,
) -> tuple[int, int]:
    """Copies the fields of whole rows to `names`. Returns the bytes used, and why it stopped.

    `counts` are of lines, records, rows with a source, and records that are none.
    """
    at = filled = 0
    while at < len(data):
        end, found, lines = at, 0, 1
        is_marked = data[at] == _HASH or data[at] == _PERCENT
        is_remark = counts[0] < skip or (is_marked and _is_comment(data, at, separator))
        if not is_remark:
            end, found, lines, filled = _read_row(data, at, separator, fields, names, filled)
            is_remark = is_marked and found != len(fields) and found != _UNFINISHED
        if is_remark:
            end, found, lines = at, 0, 1
            while end < len(data) and data[end] != _LF and data[end] != _CR:
                end += 1
        if found < 0:
            return at, found
        if end >= len(data) - (data[min(end, len(data) - 1)] == _CR):
            return at, _UNFINISHED
        if found:
            if found != len(fields):
                return at, _WRONG_WIDTH
            if fields[columns[0], 1] < 0:
                return at, _NO_SOURCE
            for i in range(len(columns)):
                spans[i, 0, counts[2]] = fields[columns[i], 0]
                spans[i, 1, counts[2]] = fields[columns[i], 1]
        counts[0] += lines
        counts[1] += 1
        counts[2 if found else 3] += 1
        at = end + 1 + (data[end] == _CR and data[end + 1] == _LF)
    return at, 0


@helper
def _is_comment(data: Array, at: int, separator: int) -> bool:
    """For a line that starts with # or %. Otherwise its number of fields decides."""
    while at < len(data) - 1 and (data[at] == _HASH or data[at] == _PERCENT):
        at += 1
    is_comment: bool = separator in (_SPACE, _BAR) or data[at] <= _SPACE
    return is_comment


@helper
def _is_padding(byte: int, separator: int) -> bool:
    return byte == _SPACE or (byte == _TAB and separator != _TAB)


@helper
def _read_row(
    data: Array, at: int, separator: int, fields: Array, names: Array, filled: int
) -> tuple[int, int, int, int]:
    """Where the row ends, its fields (0 if all are empty) or a fault, its lines, and `filled`."""
    size, found, lines, row_start = len(data), 0, 1, filled
    also = _TAB if separator == _SPACE else separator
    while True:
        while at < size and _is_padding(data[at], separator):
            at += 1
        if at == size:
            return at, _UNFINISHED, lines, filled
        if separator == _SPACE and (data[at] == _LF or data[at] == _CR):
            break
        start, is_quoted = filled, data[at] == _QUOTE
        if is_quoted:
            at += 1
            while at < size - 1 and (data[at] != _QUOTE or data[at + 1] == _QUOTE):
                names[filled] = data[at]
                lines += data[at] == _LF
                at, filled = at + 1 + (data[at] == _QUOTE), filled + 1
            at += 1
        end = filled
        while at < size:
            byte = data[np.uint64(at)]
            if byte == separator or byte == also or byte == _LF or byte == _CR:  # noqa: SIM109
                break
            names[np.uint64(filled)] = byte
            at, filled = at + 1, filled + 1
        while filled > end and _is_padding(names[filled - 1], separator):
            filled -= 1
        if at >= size:
            return at, _UNFINISHED, lines, filled
        if is_quoted and filled > end:
            return at, _BAD_QUOTE, lines, filled
        if found < len(fields):
            fields[found, 0], fields[found, 1] = start, filled - start if filled > start else -1
        found += 1
        if data[at] == _LF or data[at] == _CR:
            break
        at += 1
    return at, found if filled > row_start else 0, lines, filled
