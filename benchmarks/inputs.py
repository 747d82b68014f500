"""Generated inputs that several benchmarks share. Each is made once."""

import lzma
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from benchmarks.harness import WORK
from netstrata.pipeline.core.files import replacing
from netstrata.pipeline.core.times import month_range
from netstrata.pipeline.demo.archives import write_tar
from netstrata.pipeline.sources.tor.bridge_extra_infos.demo import descriptors
from netstrata.pipeline.sources.tor.snowflakes.demo import windows

BRIDGES = 2476  # 2,500 instances with Snowflake's 24
RELAYS = 6700
YEAR = month_range("2022-01..2022-12")

# One block with the dictionary of `xz -9`, as at CollecTor, from a quicker search for matches.
_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 3, "dict_size": 64 << 20}]


def archive(name: str, members: Iterable[tuple[str, bytes]], is_quick: bool = False) -> Path:
    """`is_quick` packs with a dictionary of 8 MiB, which takes a fraction of the time."""
    filters = [_FILTERS[0] | {"dict_size": 8 << 20}] if is_quick else _FILTERS
    path = WORK / name
    if not path.exists():
        print(f"Generating {name} ...", file=sys.stderr)
        with (
            replacing(path) as draft,
            lzma.open(draft, "wb", filters=filters)
            if path.suffix == ".xz"
            else draft.open("wb") as file,
        ):
            write_tar(file, members)
    return path


def full_month() -> Path:
    return archive("bridge-extra-infos-2022-10.tar.xz", descriptors("2022-10", BRIDGES))


def full_year() -> Path:
    """A data folder with twelve full months of both sources, built, dumped and verified."""
    data = WORK / "year"
    for month in YEAR:
        for source, members in (
            ("bridge-extra-infos", descriptors(month, BRIDGES)),
            ("snowflakes", windows(month)),
        ):
            if not (data / source / f"{source}-{month}.sql.zst").exists():
                tar = archive(f"{source}-{month}.tar", members)
                netstrata = Path(sys.executable).with_name("netstrata")
                subprocess.run(
                    [netstrata, "run", tar, "--data", data], check=True, capture_output=True
                )
                tar.unlink()
    return data
