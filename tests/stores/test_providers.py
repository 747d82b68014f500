"""Other providers: MinIO behind a relay that answers as their users report that they do."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
import pytest

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.core.progress import silent
from netstrata.pipeline.stores import as_sole_publisher, index, open_store, s3
from netstrata.pipeline.stores.private import open_private
from netstrata.pipeline.stores.s3_conditions import Unconditional
from netstrata.pipeline.stores.store import Overtaken
from tests.helpers import servers
from tests.helpers.samples import BROKER, archive, loose, window
from tests.helpers.support import file_of, query

NAME = f"{BROKER}.tar.xz"
LATER = window(snowflake_stats_end="2022-10-11 12:00:00 (86400 s)")


def refusal(status, code):
    return status, {}, f"<Error><Code>{code}</Code></Error>".encode()


class Provider(servers.Relay):
    def __init__(self, target, name):
        super().__init__(target)
        self.name, self.direct = name, boto3.Session().client("s3", endpoint_url=target)
        self.is_busy = False

    def answer(self, request, body):
        match, none_match = (request.headers.get(name) for name in ("If-Match", "If-None-Match"))
        is_conditional = request.command == "PUT" and (match or none_match)
        if self.name == "r2" and "Authorization" not in request.headers:
            return refusal(400, "InvalidArgument")
        if self.name == "r2" and request.command == "PUT":
            self.is_busy = not self.is_busy
            if self.is_busy:
                return refusal(429, "TooManyRequests")
        if self.name == "takes no write" and request.command == "PUT":
            return refusal(400, "InvalidRequest")
        if self.name == "ceph" and is_conditional and '"' in (match or ""):
            return refusal(412, "PreconditionFailed")
        if is_conditional and (self.name == "b2" or (self.name == "refuses If-Match" and match)):
            return refusal(501, "NotImplemented")
        ignored = {"google": True, "ignores If-Match": match, "ignores If-None-Match": none_match}
        if is_conditional and ignored.get(self.name):
            bucket, _, key = request.path[1:].partition("/")
            tag = self.direct.put_object(Bucket=bucket, Key=key, Body=body)["ETag"]
            return 200, {"ETag": tag}, b""
        return super().answer(request, body)

    def keys(self):
        listed = self.direct.list_objects_v2(Bucket=self.bucket).get("Contents", [])
        return [each["Key"] for each in listed]


@pytest.fixture
def provider(request, new_bucket, monkeypatch):
    bucket = new_bucket("minio")
    monkeypatch.setattr(s3, "PAUSES", (0,))
    with servers.running(Provider(os.environ["AWS_ENDPOINT_URL"], request.param)) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
        relay.bucket, relay.store = bucket, f"s3://{bucket}/tor"
        yield relay


def on(*names):
    return pytest.mark.parametrize("provider", names, indirect=True)


def assert_publishes_and_pulls(cli, provider, *store):
    for path in (archive(NAME, window()), loose("metrics.log", LATER)):
        cli("run", path, "--to", *store, "--workers", 1)
    cli("pull", provider.store, "--data", "copy", "--workers", 1)
    copy = file_of(BROKER, data="copy")
    assert query(copy, "SELECT count(*) FROM intervals") == [(2,)]
    assert len(provider.keys()) == 3  # the index, a manifest and a dump


@on("r2", "ceph")
def test_publishing_again_and_pulling(cli, provider):
    assert_publishes_and_pulls(cli, provider, provider.store)


@on("r2")
def test_a_server_that_refuses_unsigned_requests_is_private(provider, tmp_path):
    assert open_private(provider.store, None, tmp_path).url == provider.store


@on("b2", "google")
def test_without_conditions_nothing_is_uploaded_and_the_remedy_works(cli, provider):
    message = cli("run", archive(NAME, window()), "--to", provider.store, status=1).stderr
    assert f"{'refuses' if provider.name == 'b2' else 'ignores'} conditional writes" in message
    assert provider.keys() == []
    remedy = (
        [provider.store, "--sole-publisher"] if provider.name == "b2" else message.split("'")[1:2]
    )
    assert_publishes_and_pulls(cli, provider, *remedy)


@on("refuses If-Match", "ignores If-Match", "ignores If-None-Match")
def test_half_of_the_conditions_is_not_enough_even_for_a_bare_upload(provider):
    with pytest.raises(Unconditional, match=provider.name.split()[0]):
        open_store(provider.store).upload(Path(loose("metrics.log", LATER)), "a/b", silent)
    assert provider.keys() == []


@pytest.mark.parametrize(
    ("provider", "spelt"), [("ceph", str), ("b2", as_sole_publisher)], indirect=["provider"]
)
def test_writers_at_once_do_not_overwrite_each_other(provider, spelt):
    store, keys = open_store(spelt(provider.store)), [f"a/p{n}.manifest.json" for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: index.add(store, key), keys))
    assert json.loads(store.read(index.KEY, 10**6).content)["manifests"] == keys
    with pytest.raises(Overtaken):
        store.write(index.KEY, b"late", replaces=None)


@on("takes no write")
def test_conditions_are_not_blamed_where_no_write_works(provider, tmp_path):
    with pytest.raises(NetstrataError, match="400 InvalidRequest"):
        open_store(provider.store).check_usable(tmp_path)


@on("plain")
def test_the_trial_of_a_killed_run_is_unlisted_and_later_removed(provider, tmp_path):
    old, running = (f"tor/.probe-{int(time.time()) - age}-0" for age in (4000, 5))
    for key in (old, running):
        provider.direct.put_object(Bucket=provider.bucket, Key=key, Body=b"")
    store = open_store(provider.store)
    store.check_readable(tmp_path)
    assert store.sizes() == {}
    assert provider.count("PUT|DELETE") == 0
    store.check_usable(tmp_path)
    assert provider.keys() == [running]


def test_an_endpoint_without_a_scheme_is_explained(cli, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "127.0.0.1")
    assert "https://HOST" in cli("pull", "s3://bucket", status=1).stderr


@on("plain")
def test_a_browser_is_told_what_a_file_is(provider):
    kinds = {"a.html": "text/html", "a.atom": "application/atom+xml", "a.csv": "text/csv"}
    for key, kind in kinds.items():
        open_store(provider.store).upload(Path(loose("file", LATER)), key, silent)
        found = provider.direct.head_object(Bucket=provider.bucket, Key=f"tor/{key}")
        assert found["ContentType"] == kind
