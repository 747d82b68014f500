"""A dataset as CSV, JSON or Parquet. Each writer returns the number of rows."""

from pathlib import Path
from typing import IO

import polars as pl

from netstrata.pipeline.core import files
from netstrata.pipeline.core.spreadsheets import FORMULA_START
from netstrata.pipeline.export.datasets import Dataset
from netstrata.pipeline.export.exports import Exports, Format
from netstrata.pipeline.sources import registry


def write_csv(dataset: Dataset, file: IO[bytes]) -> int:
    text = pl.col(pl.String)
    inert = text.str.replace(FORMULA_START, "'$0")
    count = 0
    for number, frame in enumerate(dataset.rows()):
        content = _with_hex(frame.with_columns(inert)).write_csv(
            include_header=not number, float_precision=dataset.decimals, float_scientific=False
        )
        file.write(content.encode())
        count += len(frame)
    return count


def write_json(dataset: Dataset, file: IO[bytes]) -> int:
    count = 0
    for frame in dataset.rows():
        if lines := _with_hex(frame).write_ndjson().rstrip("\n"):
            file.write(b",\n" if count else b"[")
            file.write(lines.replace("\n", ",\n").encode())
            count += len(frame)
    file.write(b"]\n" if count else b"[]\n")
    return count


def write_parquet(dataset: Dataset, file: IO[bytes]) -> int:
    with files.drafting(Path(file.name)) as folder:
        folder.mkdir()
        parts, count = list[Path](), 0
        for frame in dataset.rows():  # they wait on disk, as a Parquet file cannot be added to
            parts.append(folder / str(len(parts)))
            frame.write_ipc(parts[-1], compression="lz4")
            count += len(frame)
        pl.scan_ipc(parts, glob=False).sink_parquet(file)
    return count


def _with_hex(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.Binary).bin.encode("hex").str.to_uppercase())


def all_formats() -> dict[str, Format]:
    """By the suffix of their files."""
    formats = {"parquet": Format(write_parquet), "csv": Format(write_csv)}
    for source in registry.SOURCES:
        formats |= Exports.of(source).formats
    return formats
