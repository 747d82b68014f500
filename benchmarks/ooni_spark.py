"""OONI's views of one large stream: on a local Spark, and by `build` and `series`."""

import shutil

from benchmarks.harness import WORK, scratch, shell, show, timed
from benchmarks.ooni import INPUTS, SCALE
from netstrata.pipeline.core.files import replacing
from netstrata.pipeline.sources.ooni import demo


def main() -> None:
    for number in range(8):
        if not (path := INPUTS / "entries" / f"{number}.yamloo").exists():
            with replacing(path) as draft, draft.open("wb") as file:
                file.writelines(demo.report("2015-08-01", number, int(5000 * SCALE), page_bytes=1))
    data = ("--data", WORK / "scratch")
    timed(shell("netstrata", "build", INPUTS / "entries", *data), scratch, repeats=1)

    def forget() -> None:
        for folder in ("ooni", "views", "stages/series"):
            shutil.rmtree(WORK / "scratch" / folder, ignore_errors=True)

    series = (
        shell("netstrata", "series", name, *data)
        for name in ("ooni-mismatches", "ooni-reports-by-country")
    )
    baseline = timed(" && ".join([shell("netstrata", "build", *data), *series]), forget, repeats=1)
    size = sum(path.stat().st_size for path in (WORK / "scratch").glob("*-sanitised/streams/*"))
    show("a stream, by build and series (baseline)", baseline, note=f"{size / 1e6:,.0f} MB")
    spark = timed(shell("netstrata", "spark", "--master", "local[*]", *data), forget, repeats=1)
    show("  netstrata spark", spark, baseline)
