"""An S3 bucket as a store. The endpoint and the credentials are boto3's usual ones."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from botocore.exceptions import ClientError

from netstrata.pipeline.core.errors import NotFound
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.stores import s3_transfer
from netstrata.pipeline.stores.s3_session import code, talking
from netstrata.pipeline.stores.store import Denied, Overtaken, Store, Stored

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

T = TypeVar("T")

_OVERTAKEN = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}


class S3Store(Store):
    def __init__(self, url: str, may_be_public: bool = False) -> None:
        super().__init__(url)
        self._bucket, _, prefix = self.url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        self._may_be_public = may_be_public

    def _ask(self, key: str, request: Callable[["S3Client", str], T]) -> T:
        """Unsigned first where that may do: a reader need have no credentials, or not for here."""
        if self._may_be_public:
            try:
                with talking(self.place(key), is_signed=False) as s3:
                    return request(s3, self._prefix + key)
            except Denied:
                pass
        with talking(self.place(key)) as s3:
            return request(s3, self._prefix + key)

    def is_open_to_all(self, key: str) -> bool:
        try:
            with talking(self.place(key), is_signed=False) as s3:
                return bool(s3.get_object(Bucket=self._bucket, Key=self._prefix + key))
        except Denied:
            return False

    def sizes(self, prefix: str = "") -> dict[str, int]:
        def request(s3: "S3Client", start: str) -> dict[str, int]:
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=start)
            return {
                entry["Key"].removeprefix(self._prefix): entry["Size"]
                for page in pages
                for entry in page.get("Contents", [])
            }

        return self._ask(prefix, request)

    def read(self, key: str, limit: int) -> Stored | None:
        def request(s3: "S3Client", name: str) -> Stored:
            answer = s3.get_object(Bucket=self._bucket, Key=name)
            self._refuse_above(limit, key, answer["ContentLength"])
            return Stored(answer["Body"].read(), answer["ETag"])

        try:
            return self._ask(key, request)
        except NotFound:  # a 403, or a 404 for the bucket, says nothing of the key
            return None

    def write(self, key: str, content: bytes, replaces: Stored | None) -> None:
        condition: dict[str, Any] = (
            {"IfMatch": replaces.version} if replaces else {"IfNoneMatch": "*"}
        )

        def request(s3: "S3Client", name: str) -> None:
            try:
                s3.put_object(
                    Bucket=self._bucket,
                    Key=name,
                    Body=content,
                    ContentType="application/json",
                    **condition,
                )
            except ClientError as error:
                if code(error) not in _OVERTAKEN:
                    raise
                # A retry of our own write, whose answer was lost, also fails the condition.
                if (found := self.read(key, 1 << 40)) is None or found.content != content:
                    raise Overtaken(self.place(key)) from error

        self._ask(key, request)

    def upload(self, path: Path, key: str, progress: Progress) -> None:
        self._ask(key, lambda s3, name: s3_transfer.upload(s3, self._bucket, name, path, progress))

    def download(self, key: str, part: Path, size: int, progress: Progress) -> None:
        self._ask(
            key, lambda s3, name: s3_transfer.download(s3, self._bucket, name, part, size, progress)
        )

    def delete(self, key: str) -> None:
        self._ask(key, lambda s3, name: s3.delete_object(Bucket=self._bucket, Key=name))
