"""A full month of bridge descriptors, against `xz -dc` and against stem."""

import json
import sqlite3

from benchmarks.harness import WORK, scratch, shell, show, timed
from benchmarks.inputs import full_month

_TOTALS = """
    SELECT (SELECT count(*) FROM intervals), (SELECT sum(bytes) FROM bw_history),
        (SELECT sum(reqs) FROM dir_reqs), (SELECT count(*) FROM country_reqs),
        (SELECT sum(ips) FROM transport_ips)
"""


def main() -> None:
    archive, data = full_month(), WORK / "scratch"
    xz = timed(shell("xz", "-dc", archive))
    show("xz -dc (baseline)", xz)

    inputs = json.dumps([str(archive)])
    build = timed(shell("netstrata", "build", archive, "--data", data), scratch)
    show("netstrata build", build, xz)
    task = f"tasks.Build(inputs={inputs}, data={str(data)!r})"
    script = (
        f"import luigi; from netstrata import tasks; luigi.build([{task}], local_scheduler=True)"
    )
    for what, command in {
        "luigi --module netstrata.tasks Build": shell(
            "luigi",
            "--module",
            "netstrata.tasks",
            "Build",
            "--inputs",
            inputs,
            "--data",
            data,
            "--local-scheduler",
        ),
        "luigi.build([Build(...)])": shell("python", "-c", script),
        "netstrata run --to FOLDER": shell(
            "netstrata", "run", archive, "--data", data, "--to", data / "store"
        ),
    }.items():
        show(what, timed(command, scratch), xz)

    theirs = data / "stem.sqlite3"
    stem = timed(shell("python", "-m", "benchmarks.with_stem", archive, theirs), repeats=1)
    show("stem into SQLite", stem, xz, f"{stem.seconds / build.seconds:.1f} x netstrata build")
    ours = next(data.glob("bridge-extra-infos/*.sqlite3"))
    totals = {sqlite3.connect(path).execute(_TOTALS).fetchone() for path in (ours, theirs)}
    if len(totals) > 1:
        raise SystemExit(f"The two databases disagree: {totals}")
