"""Aggregates over twelve full months, the first time and once the tables' copies are kept."""

import shutil

from benchmarks.harness import shell, show, timed
from benchmarks.inputs import full_year

_QUERIES = {
    "bytes by type": "SELECT type, sum(bytes) FROM bw_history GROUP BY type",
    "requests by month and country": (
        "SELECT left(i.end, 7), country, sum(reqs) FROM country_reqs c"
        " JOIN intervals i ON i.id = c.interval GROUP BY ALL"
    ),
}


def main() -> None:
    data = full_year()

    def forget() -> None:
        shutil.rmtree(data / "stages" / "series" / "sql", ignore_errors=True)

    for what, query in _QUERIES.items():
        command = shell("netstrata", "sql", query, "--source", "bridge-extra-infos", "--data", data)
        show(f"{what}, the first time", timed(command, forget, repeats=1))
        show(f"{what}, again", timed(command))
