"""The files that a source's `demo` module offers, packed as their publisher packs them."""

import gzip
import io
import lzma
import tarfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from netstrata.pipeline.demo.story import Story

Members = Iterable[tuple[str, bytes]]


@dataclass(frozen=True)
class Archive:
    name: str
    write: Callable[[Path], None]  # called only where the file is not there yet


def monthly_tars(stem: str, story: Story, members: Callable[[str], Members]) -> Iterator[Archive]:
    """`STEM-YYYY-MM.tar.xz` for each month of the story."""

    def write(month: str, path: Path) -> None:
        with lzma.open(path, "wb", preset=0) as file:
            write_tar(file, members(month))

    for month in story.months:
        yield Archive(f"{stem}-{month}.tar.xz", partial(write, month))


def gzipped(name: str, lines: Iterable[bytes]) -> Archive:
    def write(path: Path) -> None:
        with path.open("wb") as raw, gzip.GzipFile("", "wb", 1, raw, mtime=0) as file:
            file.writelines(lines)

    return Archive(name, write)


def write_tar(file: IO[bytes], members: Members) -> None:
    with tarfile.open(fileobj=file, mode="w|", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
