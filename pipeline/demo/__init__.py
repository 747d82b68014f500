"""Seeded, made-up archives in CollecTor's layout, for the demo, the tests and the benchmarks."""

import io
import lzma
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from pipeline.demo.bridges import descriptors
from pipeline.demo.broker import windows
from pipeline.files import replacing

__all__ = ["descriptors", "windows", "write_archives", "write_tar"]

MONTHS = ("2022-09", "2022-10")


def write_tar(file: IO[bytes], members: Iterable[tuple[str, bytes]]) -> None:
    with tarfile.open(fileobj=file, mode="w|", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def write_archives(folder: Path) -> list[Path]:
    """Two small months of each source."""
    paths = []
    for month in MONTHS:
        for source, members in (
            ("bridge-extra-infos", descriptors(month, bridges=16, instances=2)),
            ("snowflakes", windows(month)),
        ):
            path = folder / f"{source}-{month}.tar.xz"
            if not path.exists():
                with replacing(path) as draft, lzma.open(draft, "wb", preset=0) as file:
                    write_tar(file, members)
            paths.append(path)
    return paths
