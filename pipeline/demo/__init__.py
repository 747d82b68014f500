"""Seeded, made-up archives in CollecTor's layout, for the demo, the tests and the benchmarks."""

import gzip
import io
import lzma
import tarfile
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import IO

from netstrata.pipeline.core.files import replacing
from netstrata.pipeline.core.times import between
from netstrata.pipeline.demo.story import Change, Outage, Story
from netstrata.pipeline.sources.ooni import demo as ooni
from netstrata.pipeline.sources.tor.bridge_extra_infos.demo import descriptors
from netstrata.pipeline.sources.tor.bridge_statuses.demo import statuses
from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE_02
from netstrata.pipeline.sources.tor.snowflakes.demo import windows

__all__ = ["descriptors", "statuses", "windows", "write_archives", "write_tar"]

MONTHS = ("2022-09", "2022-10")
OONI_DAYS = between("2022-10-13", "2022-10-25")  # around the block
STORY = Story(
    changes=(
        Change("2022-09-21", days=99, factor=3.5, country="ir"),
        Change("2022-10-17", days=6, factor=0.1, country="cn"),
    ),
    outages=(
        Outage("2022-09-10", days=3, instances="flakey2 "),
        Outage("2022-10-06", days=4, instances=SNOWFLAKE_02),
    ),
    unrest=0.05,
)


def write_tar(file: IO[bytes], members: Iterable[tuple[str, bytes]]) -> None:
    with tarfile.open(fileobj=file, mode="w|", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def write_archives(folder: Path) -> list[Path]:
    """Two small months and some days of OONI, with a surge, a block and two outages."""
    paths = []
    for month in MONTHS:
        for source, members in (
            ("bridge-extra-infos", descriptors(month, bridges=16, instances=2, story=STORY)),
            ("bridge-statuses", statuses(month, bridges=16, instances=2)),
            ("snowflakes", windows(month, story=STORY)),
        ):
            path = folder / f"{source}-{month}.tar.xz"
            if not path.exists():
                with replacing(path) as draft, lzma.open(draft, "wb", preset=0) as file:
                    write_tar(file, members)
            paths.append(path)
    return [*paths, _write_measurements(folder / "ooni.jsonl.gz")]


def _write_measurements(path: Path) -> Path:
    if not path.exists():
        with replacing(path) as draft, gzip.GzipFile(draft, "wb", 1, mtime=0) as file:
            for day, country, test in product(OONI_DAYS, ooni.COUNTRIES, ("tor", "torsf")):
                file.writelines(ooni.measurements(day, country, test, 20, STORY, targets=2))
    return path
