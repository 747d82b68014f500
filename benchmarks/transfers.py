"""Twelve dumps to and from MinIO, through a store and through bare boto3. Both hash once."""

import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from statistics import median

import boto3

from benchmarks.harness import REPEATS, scratch
from benchmarks.inputs import full_year
from benchmarks.servers import minio
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.progress import silent
from netstrata.pipeline.stores import open_store


def main() -> None:
    dumps, folder = sorted(full_year().glob("bridge-extra-infos/*.sql.zst")), scratch()
    copy, keys = folder / "copy", map(str, count())
    with minio(folder / "objects"):
        s3, store = boto3.client("s3"), open_store("s3://benchmark")
        s3.create_bucket(Bucket="benchmark")
        for dump in dumps:
            store.upload(dump, dump.name, silent)

        def seconds(move: Callable[[Path], object]) -> float:
            start = time.perf_counter()
            for dump in dumps:
                copy.unlink(missing_ok=True)
                move(dump)
                digest(dump)
            return time.perf_counter() - start

        def compare(
            what: str, theirs: Callable[[Path], object], ours: Callable[[Path], object]
        ) -> None:
            pairs = [(seconds(theirs), seconds(ours)) for _ in range(2 * REPEATS + 1)]
            baseline, own = map(median, zip(*pairs, strict=True))
            print(f"{what:10} boto3 {baseline:.2f} s, ours {own:.2f} s: {own / baseline:.2f} x")

        compare(
            "upload",
            lambda dump: s3.upload_file(str(dump), "benchmark", next(keys)),
            lambda dump: store.upload(dump, next(keys), silent),
        )
        compare(
            "download",
            lambda dump: s3.download_file("benchmark", dump.name, str(copy)),
            lambda dump: store.download(dump.name, copy, dump.stat().st_size, silent),
        )
    scratch()
