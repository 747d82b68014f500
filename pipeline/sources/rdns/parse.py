"""From a scan's files to runs of addresses in the stage file, a block at a time."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from netstrata.pipeline.core import files
from netstrata.pipeline.core.compression import decompressed
from netstrata.pipeline.core.digests import checked_chunks
from netstrata.pipeline.core.errors import Unrecognised, UsageError, damaged_input
from netstrata.pipeline.core.manifest import Books, InputReport
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.core.threads import ahead, in_order
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.partitions.source import Input, Parsed, with_shares
from netstrata.pipeline.sources.rdns import blocks, formats, parquet, ranges
from netstrata.pipeline.sources.rdns.block_list import read_blocks
from netstrata.pipeline.sources.rdns.blocks import Reading
from netstrata.pipeline.sources.rdns.columns import because, scanned_numbers
from netstrata.pipeline.sources.rdns.stage import Spill, packed
from netstrata.pipeline.sources.rdns.stubs import SuffixList, icann_list
from netstrata.pipeline.sources.rdns.terms import REJECTED, Reason

REJECTS_KEPT = 1000  # of each file
_EXAMPLES = 3
_PLAIN = (Reason.MALFORMED, Reason.NOT_PTR)  # whatever stands in the address's place
_THREADS = 4  # more would only wait for the one that decompresses
_IPV6 = r"(?i)^[0-9a-f]{0,4}(:[0-9a-f]{0,4}){2,8}(\.\d+){0,3}$|\.ip6\.arpa\.?$"


@dataclass(frozen=True)
class _Block:
    lines: int
    used: int
    runs: pl.DataFrame
    unusable: pl.DataFrame  # of `line` and `reason`


def parse(
    inputs: Sequence[Input], options: dict[str, str], target: Path, progress: Progress
) -> Parsed:
    columns, fill_columns = (_split(options.get(f"{of}-columns", "")) for of in ("scan", "fill"))
    if fill := options.get("fill"):
        listed = read_blocks(Path(fill), fill_columns)
    elif fill_columns:
        raise UsageError("--fill-columns needs a list to read them from. Name it with --fill.")
    else:
        listed = ranges.RANGES.to_frame()
    parsed = Parsed([], [])
    with sqlite.writing(target) as stage:
        stage.executescript(sqlite.script(__package__, "stage.sql"))
        stage.execute("BEGIN")
        filling = (options.get("max-gap", ""), packed(listed))
        stage.execute("INSERT INTO filling VALUES (?, ?)", filling)
        for each, share in with_shares(inputs, progress):
            # Compressed Parquet is read from its end, so it is unpacked to a file first.
            with (
                damaged_input(each.path),
                files.drafting(target, is_private=True) as unpacked,
                files.drafting(target, is_private=True) as runs,
                runs.open("w+b") as scratch,
            ):
                _take_in(
                    each, _readings(each, columns, unpacked, share), Spill(scratch), stage, parsed
                )
        stage.execute("COMMIT")
    return parsed


def _split(columns: str) -> list[str]:
    return columns.split(",") if columns else []


def _readings(
    source: Input, columns: Sequence[str], unpacked: Path, progress: Progress
) -> Iterator[Reading]:
    if formats.is_parquet(source.path):
        yield from parquet.readings(source.path, columns, progress)
        return
    content = decompressed(checked_chunks(source.path, source.file, progress))
    first = next(content, b"")
    if first.startswith(formats.PARQUET_START.encode()):
        with unpacked.open("wb") as file:
            file.writelines(chain([first], content))
        yield from parquet.readings(unpacked, columns, progress)
    else:
        yield from blocks.readings(chain([first], content), columns)


def _take_in(
    source: Input,
    readings: Iterator[Reading],
    spill: Spill,
    stage: sqlite3.Connection,
    parsed: Parsed,
) -> None:
    suffixes = icann_list()
    report = InputReport(source.content.sha256, source.content.size, read_with=suffixes.versions)
    books = report.books = Books()
    skipped, rejects, lines = Counter[str](), list[tuple[str, str]](), 0
    # The thread that decompresses stays ahead of those that reduce.
    with closing(in_order(partial(_reduce, suffixes), ahead(readings, 1), _THREADS)) as reduced:
        for block in reduced:
            spill.add(block.runs)
            skipped.update(dict(block.unusable["reason"].value_counts().iter_rows()))
            bad = block.unusable.filter(pl.col("reason").is_in(REJECTED)).unique(
                "line", maintain_order=True
            )
            for line, reason in bad.head(REJECTS_KEPT - len(rejects)).iter_rows():
                rejects.append((f"line {lines + line + 1}", reason))
            books.read += block.used + len(block.unusable)
            report.records += block.used
            report.rejects += len(bad)
            lines += block.lines
    # A file of a scan may well hold only IPv6 or failed queries, but not only faults.
    if not report.records and skipped.keys() <= set(REJECTED):
        first = " ({}: {})".format(*rejects[0]) if rejects else ""
        raise Unrecognised(f"it holds no line with an address and a hostname{first}")
    report.skipped = dict(sorted(skipped.items()))
    books.skipped = {why: count for why, count in report.skipped.items() if why not in REJECTED}
    books.rejected = sum(skipped[why] for why in REJECTED)
    spill.settle(stage, books)
    parsed.reports.append(report)
    parsed.examples += [f"{source.path}, {place}: {why}" for place, why in rejects[:_EXAMPLES]]
    stage.executemany(
        "INSERT INTO rejects VALUES (?, ?, ?)", ((*r, report.sha256[:16]) for r in rejects)
    )


def _reduce(suffixes: SuffixList, read: Reading) -> _Block:
    names, lines = read()
    found, rows = suffixes.stubs(names["hostname"])
    numbers = scanned_numbers(names["address"])
    of_name = found["reason"].gather(rows)
    is_unusable = numbers.is_null() | names["reason"].is_not_null() | of_name.is_not_null()
    unusable = names.with_columns(number=numbers, of_name=of_name).filter(is_unusable)
    reason = (
        pl.when(pl.col("number").is_not_null() | pl.col("reason").is_in(_PLAIN))
        .then(pl.coalesce("reason", "of_name"))
        .when(pl.col("address").str.contains(_IPV6))
        .then(because(Reason.IPV6))
        .otherwise(because(Reason.BAD_ADDRESS))
    )
    is_usable = ~is_unusable
    runs = ranges.runs(
        numbers.filter(is_usable).to_numpy(), rows[is_usable.to_numpy()], found["stub"]
    )
    return _Block(lines, len(names) - len(unusable), runs, unusable.select("line", reason=reason))
