"""200 partitions with nothing left to do, against importing Luigi."""

import json

from benchmarks.harness import WORK, scratch, shell, show, timed
from benchmarks.inputs import archive
from netstrata.pipeline.core.times import month_range
from netstrata.pipeline.sources.tor.bridge_extra_infos.demo import descriptors
from netstrata.pipeline.sources.tor.snowflakes.demo import windows


def main() -> None:
    for month in month_range("2015-01..2023-04"):
        archive(f"many/snowflakes-{month}.tar.xz", windows(month))
        archive(f"many/bridge-extra-infos-{month}.tar.xz", descriptors(month, 2, instances=0))
    folder, data = WORK / "many", scratch()
    places = ("--data", data, "--to", data / "store")
    run = shell("netstrata", "run", folder, *places)
    luigi = shell(
        "luigi",
        "--module",
        "netstrata.tasks",
        "Run",
        "--inputs",
        json.dumps([str(folder)]),
        *places,
    )

    baseline = timed(shell("python", "-c", "import luigi"))
    show("import luigi (baseline)", baseline)
    show("netstrata run, first time", timed(run, repeats=1))
    show("netstrata run, again", timed(run), baseline)
    show("luigi --module netstrata.tasks Run, again", timed(f"{luigi} --local-scheduler"), baseline)
    show("netstrata status", timed(shell("netstrata", "status", "--data", data)), baseline)
    show("netstrata --help", timed("netstrata --help"), baseline)
