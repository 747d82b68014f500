"""A full month of relay descriptors, against `xz -dc`."""

from pathlib import Path

from benchmarks.harness import WORK, scratch, shell, show, timed
from benchmarks.inputs import RELAYS, archive
from netstrata.pipeline.sources.tor.relay_extra_infos.demo import descriptors


def full_month() -> Path:
    return archive("extra-infos-2022-10.tar.xz", descriptors("2022-10", RELAYS), is_quick=True)


def main() -> None:
    path = full_month()
    xz = timed(shell("xz", "-dc", path))
    show("xz -dc (baseline)", xz)
    build = shell("netstrata", "build", path, "--data", WORK / "scratch")
    show("netstrata build", timed(build, scratch), xz)
