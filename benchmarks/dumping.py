"""What `run` adds to `build` for a full month: its dump, and the verification of that."""

import shutil

from benchmarks.harness import WORK, scratch, shell, show, timed
from benchmarks.inputs import full_month


def main() -> None:
    month, built, data = full_month(), scratch("built"), WORK / "scratch"
    timed(shell("netstrata", "build", month, "--data", built), repeats=1)
    database, theirs = next(built.glob("*/*.sqlite3")), built / "theirs.zst"

    def only_built() -> None:
        shutil.copytree(built, scratch(), dirs_exist_ok=True)

    unpacking = timed(shell("xz", "-dc", month), repeats=1)
    show("xz -dc (baseline)", unpacking)
    ours = timed(shell("netstrata", "run", "--data", data), only_built)
    size = next(data.glob("*/*.sql.zst")).stat().st_size
    show("netstrata run on the built month", ours, unpacking, f"{size:,} bytes")
    by_shell = timed(
        f"{shell('sqlite3', database, '.dump')} | zstd -15 -T0 > {shell(theirs)}", repeats=1
    )
    note = f"{theirs.stat().st_size:,} bytes, unverified"
    show("sqlite3 .dump | zstd -15 -T0", by_shell, unpacking, note)
    shutil.rmtree(built)
