"""Six full months into one database, against the plain recipe on ordinary dumps."""

import subprocess

from benchmarks.harness import WORK, scratch, shell, show, timed
from benchmarks.inputs import full_year
from netstrata.pipeline.core.files import replacing

_RECIPE = "zstdcat {} | sed 's/INSERT INTO/INSERT OR IGNORE INTO/g' | sqlite3 {}"


def main() -> None:
    folder, ordinary = full_year() / "bridge-extra-infos", []
    databases = sorted(folder.glob("*.sqlite3"))[:6]
    for database in databases:
        ordinary.append(WORK / "ordinary" / f"{database.stem}.sql.zst")
        if not ordinary[-1].exists():
            with replacing(ordinary[-1]) as draft:
                subprocess.run(
                    f"{shell('sqlite3', database, '.dump')} | zstd > {shell(draft)}",
                    shell=True,
                    check=True,
                )
    out = WORK / "scratch" / "merged.sqlite3"
    # It complains of each repeated CREATE TABLE, and carries on.
    baseline = timed(_RECIPE.format(shell(*ordinary), shell(out)) + " || true", scratch, repeats=1)
    show("the plain recipe (baseline)", baseline, note=f"{out.stat().st_size:,} bytes")
    dumps = (database.with_suffix(".sql.zst") for database in databases)
    merging = timed(shell("netstrata", "merge", out, *dumps), scratch, repeats=1)
    show("netstrata merge", merging, baseline, f"{out.stat().st_size:,} bytes")
