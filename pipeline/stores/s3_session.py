"""boto3's clients, and its errors as messages. Credentials never leave boto3."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

import boto3
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from netstrata.pipeline.core.errors import NetstrataError, NotFound
from netstrata.pipeline.stores.store import Denied

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_ADVICE = {
    "NoSuchBucket": "Create the bucket, or check its name and AWS_ENDPOINT_URL.",
    "AccessDenied": "Publishing needs to list the bucket and to get, put and delete objects.",
    "InvalidAccessKeyId": "Check AWS_ACCESS_KEY_ID or the profile, and AWS_ENDPOINT_URL.",
    "SignatureDoesNotMatch": "Check AWS_SECRET_ACCESS_KEY or the profile.",
}
_creating = Lock()


@contextmanager
def talking(place: str, is_signed: bool = True) -> Iterator["S3Client"]:
    try:
        with _creating:
            settings = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
            client = _client(is_signed, os.getpid(), settings)
        yield client
    except NoCredentialsError as error:
        raise Denied(
            f"{place} needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
            "AWS_PROFILE."
        ) from error
    except ClientError as error:
        advice = _ADVICE.get(code(error), "Run again to carry on from here.")
        kind = (
            Denied
            if status(error) == 403
            else NotFound
            if code(error) == "NoSuchKey"
            else NetstrataError
        )
        raise kind(f"{place}: S3 answers {status(error)} {code(error)}. {advice}") from error
    except BotoCoreError as error:
        raise NetstrataError(f"{place}: {error}") from error


@cache
def _client(is_signed: bool, _process: int, _settings: object) -> "S3Client":
    """One for each process, since a forked worker must not share its parent's connections."""
    config = Config(
        # Some servers refuse boto3's CRC32 headers. The signature covers a body's SHA-256 instead.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        s3={"payload_signing_enabled": True},
        retries={"mode": "standard"},
        signature_version=None if is_signed else UNSIGNED,
    )
    return boto3.Session().client("s3", config=config)


def code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def status(error: ClientError) -> int:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
