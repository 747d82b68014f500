"""Large objects, in parts that travel at the same time."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from botocore.exceptions import (
    ClientError,
    IncompleteReadError,
    ReadTimeoutError,
    ResponseStreamingError,
)

from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.stores.s3_session import code

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import CompletedPartTypeDef

T = TypeVar("T")

PART = 8 << 20
_PART_LIMIT = 10_000  # S3's
_THREADS = 8
_READ_TRIES = 5  # boto3 retries a request, but not a body that breaks off


def upload(s3: "S3Client", bucket: str, key: str, path: Path, progress: Progress) -> None:
    """A key names its content, so parts that an earlier try left under it can be kept."""
    size = path.stat().st_size
    if size <= PART:
        s3.put_object(Bucket=bucket, Key=key, Body=path.read_bytes())
        return
    upload_id, present = _unfinished(s3, bucket, key) or (
        s3.create_multipart_upload(Bucket=bucket, Key=key)["UploadId"],
        {},
    )

    def send(number: int, start: int, length: int) -> "CompletedPartTypeDef":
        with path.open("rb") as file:
            file.seek(start)
            body = file.read(length)
        tag = present.get(number)
        if not tag or tag.strip('"') != hashlib.md5(body, usedforsecurity=False).hexdigest():
            tag = s3.upload_part(
                Bucket=bucket, Key=key, UploadId=upload_id, PartNumber=number, Body=body
            )["ETag"]
        return {"PartNumber": number, "ETag": tag}

    try:
        parts = _in_parts(size, send, progress)
        s3.complete_multipart_upload(
            Bucket=bucket, Key=key, UploadId=upload_id, MultipartUpload={"Parts": parts}
        )
    except ClientError as error:
        # Another publisher of the same bytes may have finished this very upload.
        if code(error) != "NoSuchUpload" or not s3.list_objects_v2(Bucket=bucket, Prefix=key).get(
            "Contents"
        ):
            raise


def _unfinished(s3: "S3Client", bucket: str, key: str) -> tuple[str, dict[int, str]] | None:
    with suppress(ClientError):  # without permission to list uploads, start afresh
        for found in s3.list_multipart_uploads(Bucket=bucket, Prefix=key).get("Uploads", []):
            pages = s3.get_paginator("list_parts").paginate(
                Bucket=bucket, Key=key, UploadId=found["UploadId"]
            )
            tags = {
                part["PartNumber"]: part["ETag"] for page in pages for part in page.get("Parts", [])
            }
            return found["UploadId"], tags
    return None


def download(
    s3: "S3Client", bucket: str, key: str, part: Path, size: int, progress: Progress
) -> None:
    part.parent.mkdir(parents=True, exist_ok=True)
    with part.open("wb", buffering=0) as file:
        file.truncate(size)

        def receive(_number: int, start: int, length: int) -> None:
            end = start + length
            for tries_left in reversed(range(_READ_TRIES)):
                answer = s3.get_object(Bucket=bucket, Key=key, Range=f"bytes={start}-{end - 1}")
                with closing(answer["Body"]):
                    found = (
                        answer.get("ContentRange", "").rpartition("/")[2] or answer["ContentLength"]
                    )
                    if str(found) != str(size) or answer["ContentLength"] != end - start:
                        raise DamagedError(f"it has {found} bytes, and its manifest says {size}")
                    try:
                        for chunk in answer["Body"].iter_chunks(1 << 20):
                            start += os.pwrite(file.fileno(), chunk, start)
                        return
                    except (IncompleteReadError, ReadTimeoutError, ResponseStreamingError):
                        if not tries_left:
                            raise

        _in_parts(size, receive, progress)


def _in_parts(size: int, move: Callable[[int, int, int], T], progress: Progress) -> list[T]:
    length = max(PART, -(-size // _PART_LIMIT))
    starts, results = range(0, size, length), []
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for result in pool.map(
            lambda at: move(at // length + 1, at, min(length, size - at)), starts
        ):
            results.append(result)
            progress(len(results) / len(starts))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
