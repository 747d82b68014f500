"""24 small months under a luigid, on workers that have only it and a bucket in common."""

import base64
import json
import lzma
import shutil
import sys
from collections import Counter
from pathlib import Path

import boto3

from benchmarks.harness import WORK, Timing, scratch, shell, show, timed
from benchmarks.inputs import archive
from benchmarks.servers import minio, serving
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.times import month_range
from netstrata.pipeline.sources.tor.snowflakes.demo import windows

MONTHS = "2021-01..2022-12"
_COUNT = len(month_range(MONTHS))
_COLLECTOR = WORK / "cluster-collector"


def _write_collector() -> None:
    listed = []
    for month in month_range(MONTHS):
        path = archive(f"{_COLLECTOR.name}/archive/snowflakes-{month}.tar.xz", windows(month))
        found = digest(path)
        sha256 = base64.b64encode(bytes.fromhex(found.sha256)).decode()
        listed.append({"path": path.name, "size": found.size, "sha256": sha256})
    index = json.dumps({"path": "", "directories": [{"path": "archive", "files": listed}]}).encode()
    (_COLLECTOR / "index").mkdir(exist_ok=True)
    (_COLLECTOR / "index" / "index.json").write_bytes(index)
    (_COLLECTOR / "index" / "index.json.xz").write_bytes(lzma.compress(index))


def _backfill(workers: int, collector: str) -> tuple[Timing, list[int]]:
    """With the number of partitions that each worker published."""
    folder, bucket = scratch(), f"workers-{workers}"
    boto3.Session().client("s3").create_bucket(Bucket=bucket)
    luigid = Path(sys.executable).with_name("luigid")
    with serving(
        lambda port: [
            luigid,
            "--address",
            "127.0.0.1",
            "--port",
            port,
            "--state-path",
            folder / "s",
        ]
    ) as scheduler:
        run = ("netstrata", "run", "--source", "snowflakes", "--months", MONTHS, "--workers", 1)
        places = ("--collector", collector, "--to", f"s3://{bucket}", "--scheduler", scheduler)
        started = "".join(
            shell(*run, *places, "--data", folder / f"{n}", "--log", folder / f"{n}.log")
            + ' & all+=("$!"); '
            for n in range(workers)
        )
        timing = timed(f'{started}for each in "${{all[@]}}"; do wait "$each"; done', repeats=1)
    published = [_published(folder / f"{n}.log") for n in range(workers)]
    if sorted(Counter(name for names in published for name in names).values()) != [1] * _COUNT:
        sys.exit("The workers did not publish each month exactly once.")
    return timing, [len(names) for names in published]


def _published(log: Path) -> list[str]:
    entries = map(json.loads, log.read_text().splitlines())
    return [e["subject"] for e in entries if (e["event"], e.get("step")) == ("done", "upload")]


def main() -> None:
    _write_collector()
    data = WORK / "scratch"
    local = ("netstrata", "run", _COLLECTOR / "archive", "--workers", 1, "--data", data)
    baseline = timed(shell(*local, "--to", data / "store"), scratch)
    show("local files into a folder (baseline)", baseline)
    web = (sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", _COLLECTOR)
    with minio(objects := scratch("objects")), serving(lambda port: [*web, port]) as collector:
        for workers in (1, 2, 4):
            timing, shares = _backfill(workers, collector)
            wall, cpu = (
                (timing.seconds - baseline.seconds) / _COUNT,
                (timing.cpu_seconds - baseline.cpu_seconds) / _COUNT,
            )
            note = f"a partition: {wall:+.2f} s, {cpu:+.2f} s of the workers' CPU; shares {shares}"
            show(f"{workers} under luigid, into MinIO", timing, baseline, note)
    shutil.rmtree(objects)
