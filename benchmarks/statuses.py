"""A full month of bridge statuses, against `xz -dc` and `grep -c Running`."""

import lzma
from pathlib import Path

from benchmarks.harness import WORK, scratch, shell, show, timed
from benchmarks.inputs import BRIDGES
from netstrata.pipeline.core.files import replacing
from netstrata.pipeline.demo import statuses, write_tar


def full_month() -> Path:
    path = WORK / "bridge-statuses-2022-10.tar.xz"
    if not path.exists():  # a status repeats the one before, so a small dictionary does
        with replacing(path) as draft, lzma.open(draft, "wb", preset=2) as file:
            write_tar(file, statuses("2022-10", BRIDGES))
    return path


def main() -> None:
    archive = full_month()
    baseline = timed(f"{shell('xz', '-dc', archive)} | grep -ac Running | cat")
    show("xz -dc | grep -c Running (baseline)", baseline)
    show("xz -dc", timed(shell("xz", "-dc", archive)), baseline)
    build = shell("netstrata", "build", archive, "--data", WORK / "scratch")
    show("netstrata build", timed(build, scratch), baseline)
