"""A full month of bridge descriptors against stem, which must come to the same totals."""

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
    build = timed(shell("netstrata", "build", archive, "--data", data), scratch, repeats=1)
    theirs = data / "stem.sqlite3"
    stem = timed(shell("python", "-m", "benchmarks.with_stem", archive, theirs), repeats=1)
    show("stem into SQLite (baseline)", stem)
    show("netstrata build", build, stem)
    ours = next(data.glob("bridge-extra-infos/*.sqlite3"))
    totals = {sqlite3.connect(path).execute(_TOTALS).fetchone() for path in (ours, theirs)}
    if len(totals) > 1:
        raise SystemExit(f"The two databases disagree: {totals}")
