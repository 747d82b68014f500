"""An S3 bucket as a store. The endpoint and the credentials are boto3's usual ones."""

import base64
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from pipeline import files
from pipeline.errors import NetstrataError
from pipeline.progress import Progress
from pipeline.stores.store import Overtaken, Store, Stored

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_OVERTAKEN = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}
_ADVICE = {
    "NoSuchBucket": "Create the bucket, or check its name and AWS_ENDPOINT_URL.",
    "AccessDenied": "The credentials need to list the bucket and to get, put and delete objects.",
    "InvalidAccessKeyId": "Check AWS_ACCESS_KEY_ID or the profile, and AWS_ENDPOINT_URL.",
    "SignatureDoesNotMatch": "Check AWS_SECRET_ACCESS_KEY or the profile.",
}
_creating_client = Lock()


class S3Store(Store):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._bucket, _, prefix = self.url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""

    def sizes(self, prefix: str = "") -> dict[str, int]:
        with self._talking(prefix) as s3:
            pages = s3.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix + prefix
            )
            return {
                entry["Key"].removeprefix(self._prefix): entry["Size"]
                for page in pages
                for entry in page.get("Contents", [])
            }

    def read(self, key: str, limit: int) -> Stored | None:
        with self._talking(key) as s3:
            try:
                answer = s3.get_object(Bucket=self._bucket, Key=self._prefix + key)
            except s3.exceptions.NoSuchKey:  # a 403, or a 404 for the bucket, says nothing of it
                return None
            if answer["ContentLength"] > limit:
                raise NetstrataError(
                    f"{self.place(key)} is larger than the {files.size_text(limit)} allowed."
                )
            return Stored(answer["Body"].read(), answer["ETag"])

    def write(self, key: str, content: bytes, replaces: Stored | None) -> None:
        md5 = hashlib.md5(content, usedforsecurity=False).digest()
        with self._talking(key) as s3:
            try:
                s3.put_object(
                    Bucket=self._bucket,
                    Key=self._prefix + key,
                    Body=content,
                    ContentMD5=base64.b64encode(md5).decode(),
                    ContentType="application/json",
                    **({"IfMatch": replaces.version} if replaces else {"IfNoneMatch": "*"}),  # type: ignore[arg-type]
                )
            except ClientError as error:
                if _code(error) in _OVERTAKEN:
                    raise Overtaken(self.place(key)) from error
                raise

    def upload(self, path: Path, key: str, progress: Progress) -> None:
        size, sent = path.stat().st_size, []

        def count(part: int) -> None:
            sent.append(part)
            progress(sum(sent) / size)

        with self._talking(key) as s3:
            s3.upload_file(str(path), self._bucket, self._prefix + key, Callback=count)

    @contextmanager
    def local_copy(self, key: str, size: int, scratch: Path) -> Iterator[Path]:
        files.require_space(scratch, size)
        with files.drafting(scratch / Path(key).name) as draft:
            with self._talking(key) as s3:
                s3.download_file(self._bucket, self._prefix + key, str(draft))
            yield draft

    def delete(self, key: str) -> None:
        with self._talking(key) as s3:
            s3.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    @contextmanager
    def _talking(self, key: str) -> Iterator["S3Client"]:
        try:
            with _creating_client:
                settings = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
                client = _client(os.getpid(), settings)
            yield client
        except NoCredentialsError as error:
            raise NetstrataError(
                f"{self.url}: there are no AWS credentials. Set AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
            ) from error
        except ClientError as error:
            advice = _ADVICE.get(_code(error), "Run again to carry on from here.")
            raise NetstrataError(
                f"{self.place(key)}: S3 answers {_code(error)}. {advice}"
            ) from error
        except (BotoCoreError, Boto3Error) as error:
            raise NetstrataError(f"{self.place(key)}: {error}") from error


@cache
def _client(_process: int, _settings: object) -> "S3Client":
    """One for each process, since a forked worker must not share its parent's connections."""
    # Some S3 servers refuse the CRC32 headers that boto3 otherwise adds.
    config = Config(
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        retries={"mode": "standard"},
    )
    return boto3.Session().client("s3", config=config)


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")
