"""Runs that are killed or interrupted at random moments. NETSTRATA_KILLS says how many."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from itertools import islice
from pathlib import Path
from random import Random

import boto3
import psutil
import pytest

from netstrata.pipeline.core import files
from netstrata.pipeline.sources.ooni import demo as ooni
from netstrata.pipeline.sources.tor.bridge_extra_infos.demo import descriptors
from netstrata.pipeline.sources.tor.bridge_statuses.demo import statuses
from netstrata.pipeline.sources.tor.snowflakes.demo import windows
from tests.helpers import scans
from tests.helpers.samples import BRIDGES, BROKER, archive, descriptor, loose, window
from tests.helpers.servers import write_index
from tests.helpers.support import call, content, program, wait_for

JOBS = {
    "folder": "run ../in --to store --to-private private",
    "s3": "run ../in --to s3://{bucket}/tor",
    "fetch": "run --months 2022-10 --collector {collector} --drop-raw --to s3://{bucket}/tor",
    "pull": "pull ../published",
    "merge": "merge all.db ../published/bridge-extra-infos",
    "carve": "carve ../posts.db --table posts --column at --from 2024-10-01 --to 2024-10-06 --out dumps --upload store",
    "intake": "intake incoming --move",
    "replace": "run ../in/archive/snowflakes-2022-10.tar.xz --replace --to store",
    "site": "site --data ../data --to store",
    "graph": "graph compress ../edges.csv --name links --to store",
    "export": "export --data ../data -o tables",
}
KILLS = -(-int(os.environ.get("NETSTRATA_KILLS", 22)) // len(JOBS))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kills")
    archive(folder / f"in/archive/{BRIDGES}.tar.xz", *descriptors("2022-10", 8, instances=1))
    archive(folder / f"in/archive/{BROKER}.tar.xz", *windows("2022-10"))
    archive(
        folder / "in/archive/bridge-statuses-2022-10.tar.xz",
        *islice(statuses("2022-10", 8, instances=1), 200),
    )
    shutil.copytree(folder / "in", folder / "collector"), write_index(folder / "collector")
    (folder / "in/reports").mkdir()
    for number in range(8):
        (folder / f"in/reports/{number}.yamloo").write_bytes(
            b"".join(ooni.report("2015-07-01", number, entries=10))
        )
    (folder / "in/ooni.jsonl").write_bytes(
        b"".join(
            line
            for day in ("2024-01-01", "2024-01-02")
            for line in ooni.measurements(day, "IR", "tor", 50)
        )
    )
    scans.write(str(folder / "in/scan.json.gz"), ((n, f"a.b{n // 9}.org") for n in range(20_000)))
    with closing(sqlite3.connect(folder / "posts.db")) as database, database:
        database.execute("CREATE TABLE posts (id INTEGER PRIMARY KEY, at)")
        database.executemany(
            "INSERT INTO posts VALUES (?, ?)", ((n, 1727740800 + 10 * n) for n in range(50_000))
        )
    call("netstrata", "run", "in", "--to", "published", cwd=folder)
    loose(folder / "edges.csv", *(f"n{n % 997},n{n * n % 991}\n" for n in range(20_000)))
    later = window(snowflake_stats_end="2022-10-31 23:00:00 (60 s)")
    call(
        "netstrata",
        "run",
        loose(folder / "later", later),
        "--to",
        "store",
        cwd=made(folder / "earlier"),
    )
    return folder


def made(folder):
    folder.mkdir()
    return folder


def left_behind(folder, bucket):
    """Every file, hidden ones too, with its content where that is the same in every run."""
    s3, found = boto3.Session().client("s3"), {}
    for path in folder.rglob("*"):
        # An empty lock file may stay, until the next run that takes that lock.
        if path.is_file() and "hashes" not in path.parts and path.suffix != ".lock":
            is_fixed = path.suffix in (".zst", ".yaml", ".parquet") or "streams" in path.parts
            # A graph's record of times is published under its hash.
            name = re.sub(r"\w{16}(?=\.compression\.json)", "", str(path.relative_to(folder)))
            found[name] = content(path) if path.suffix == ".db" else is_fixed and path.read_bytes()
    for key in (each["Key"] for each in s3.list_objects_v2(Bucket=bucket).get("Contents", [])):
        found[key] = key.endswith(".zst") and s3.get_object(Bucket=bucket, Key=key)["Body"].read()
    return found


@pytest.mark.parametrize("job", JOBS)
def test_a_rerun_leaves_what_an_undisturbed_run_does(job, inputs, new_bucket, web):
    shutil.copytree(inputs, ".", dirs_exist_ok=True)
    random, collector, folder = Random(job), web("collector").url, Path("work")

    def afresh():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree("in/reports", folder / "incoming")
        if job == "replace":
            shutil.copytree("earlier", folder, dirs_exist_ok=True)
        if job == "site":
            shutil.copytree("published", folder / "store")
        bucket = new_bucket("minio")
        return bucket, JOBS[job].format(bucket=bucket, collector=collector).split()

    bucket, words = afresh()
    start = time.monotonic()
    call("netstrata", *words, cwd=folder)
    seconds, expected = time.monotonic() - start, left_behind(folder, bucket)
    for count in range(KILLS):
        bucket, words = afresh()
        how, moment = (signal.SIGINT if count % 4 == 1 else signal.SIGKILL), random.uniform(0.3, 1)
        with subprocess.Popen(
            [program("netstrata"), *words],
            cwd=folder,
            process_group=0,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as run:
            time.sleep(moment * seconds)
            with suppress(ProcessLookupError):
                os.killpg(run.pid, how)
            try:
                run.wait(timeout=60)
            finally:
                run.kill()
        call("netstrata", *words, cwd=folder)
        found = left_behind(folder, bucket)
        assert found.keys() ^ expected.keys() == set(), (how, moment)
        assert [name for name in found if found[name] != expected[name]] == [], (how, moment)


def waits_for_a_lock(process):
    with suppress(psutil.Error):
        return any(file.path.endswith(".lock") for file in process.open_files())


def test_ctrl_c_shows_no_traceback_from_any_worker():
    inputs = [loose("a", descriptor()), loose("b", window())]
    with ExitStack() as stack:
        for name in (BRIDGES, BROKER):  # the workers wait for these
            stack.enter_context(files.locked(Path("data"), name))
        command = [program("netstrata"), "build", *inputs, "--workers", "2"]
        run = subprocess.Popen(command, process_group=0, stderr=subprocess.PIPE, text=True)
        workers = psutil.Process(run.pid).children
        wait_for(lambda: any(map(waits_for_a_lock, workers())))
        os.killpg(run.pid, signal.SIGINT)
        assert run.communicate(timeout=60)[1].strip() in ("Aborted!", "")
    assert run.returncode
