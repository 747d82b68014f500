"""S3 at its worst: a real server behind a relay that refuses, stalls and cuts."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import boto3
import pytest

from netstrata.pipeline.core.errors import DamagedError, NetstrataError
from netstrata.pipeline.core.progress import silent
from netstrata.pipeline.stores import index, open_store, s3
from tests.conftest import ACCESS_KEY, SECRET_KEY
from tests.helpers.samples import BROKER, archive, loose, window
from tests.helpers.servers import CUT, DROP
from tests.helpers.support import call, outputs, query

NAME = f"{BROKER}.tar.xz"
LATER = window(snowflake_stats_end="2022-10-11 12:00:00 (86400 s)")


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(s3.TRANSFER, "multipart_chunksize", 5 << 20)  # the least that S3 takes
    Path("large").write_bytes(Random(0).randbytes(16 << 20))
    return Path("large")


def assert_stored(store, path):
    store.download("a/large", Path("copy"), path.stat().st_size, silent)
    assert Path("copy").read_bytes() == path.read_bytes()


def test_a_large_object_goes_both_ways(bucket, large):
    store = open_store(f"s3://{bucket}")
    store.upload(large, "a/large", silent)
    assert_stored(store, large)


def test_a_failed_upload_leaves_no_parts(faulty_s3, large):
    store = open_store(faulty_s3.store)
    faulty_s3.faults = [("PUT.*partNumber=3", 503)]
    with pytest.raises(NetstrataError, match="503"):
        store.upload(large, "a/large", silent)
    assert store.sizes() == {}
    assert "Uploads" not in boto3.Session().client("s3").list_multipart_uploads(
        Bucket=faulty_s3.bucket, Prefix="tor/a/large"
    )


def test_a_download_stops_once_it_is_longer_than_its_manifest_says(faulty_s3, large):
    store = open_store(faulty_s3.store)
    store.upload(large, "a/large", silent)
    with pytest.raises(DamagedError, match="over 100 bytes"):
        store.download("a/large", Path("copy"), 100, silent)
    assert Path("copy").stat().st_size <= 100


def test_a_download_that_keeps_breaking_off_is_explained(faulty_s3):
    store = open_store(faulty_s3.store)
    store.write("a/small", b"content", replaces=None)
    faulty_s3.faults = [("GET", CUT)] * 9
    with pytest.raises(NetstrataError, match="broke off"):
        store.download("a/small", Path("copy"), 7, silent)


def test_cut_connections_are_mended_in_both_directions(faulty_s3, large, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "3")
    store = open_store(faulty_s3.store)
    faulty_s3.faults = [
        ("PUT.*partNumber=2", DROP),
        ("POST.*uploadId", DROP),
        ("GET.*bytes=0-", CUT),
    ]
    store.upload(large, "a/large", silent)
    assert_stored(store, large)
    assert faulty_s3.faults == []


def test_a_passing_503_and_a_lost_answer_do_not_fail_a_run(cli, faulty_s3, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "3")
    faulty_s3.faults = [("PUT.*zst", 503), ("PUT.*manifest", DROP)]
    cli("run", archive(NAME, window()), "--to", faulty_s3.store)
    assert faulty_s3.faults == []
    cli("verify", faulty_s3.store)


@pytest.mark.parametrize("refused", ["GET.*manifest", "PUT.*zst", "PUT.*manifest"])
def test_a_403_is_never_taken_for_absence_and_the_old_version_stays(cli, faulty_s3, refused):
    cli("run", archive(NAME, window()), "--to", faulty_s3.store)
    faulty_s3.faults = [(refused, 403)] * 20
    assert (
        "403 AccessDenied"
        in cli("run", loose("metrics.log", LATER), "--to", faulty_s3.store, status=1).stderr
    )
    faulty_s3.faults = []
    cli("pull", faulty_s3.store, "--data", "data-2")
    assert query(Path(f"data-2/snowflakes/{BROKER}.sqlite3"), "SELECT count(*) FROM intervals") == [
        (1,)
    ]


def test_of_two_racing_publishers_one_wins_whole(cli, faulty_s3):
    rival = ("run", loose("metrics.log", LATER), "--data", "rival", "--to", faulty_s3.store)
    faulty_s3.faults = [("PUT.*manifest", lambda: call("netstrata", *rival))]
    assert (
        "Another publisher"
        in cli("run", archive(NAME, window()), "--to", faulty_s3.store, status=1).stderr
    )
    cli("verify", faulty_s3.store)
    assert len(open_store(faulty_s3.store).sizes("snowflakes/")) == 2
    cli("pull", faulty_s3.store), cli("run", "--to", faulty_s3.store)
    assert query(BROKER, "SELECT count(*) FROM intervals") == [(2,)]


@pytest.mark.parametrize(
    ("damage", "message"),
    [("flip", "damaged or replaced"), ("cut", "bytes, and its manifest"), ("delete", "is missing")],
)
def test_a_flipped_cut_or_missing_object_is_noticed(cli, bucket, damage, message):
    url, client = f"s3://{bucket}", boto3.Session().client("s3")
    cli("run", archive(NAME, window()), "--data", "theirs", "--to", url)
    key = next(key for key in open_store(url).sizes() if key.endswith(".zst"))
    good = client.get_object(Bucket=bucket, Key=key)["Body"].read()
    if damage == "delete":
        client.delete_object(Bucket=bucket, Key=key)
    else:
        client.put_object(
            Bucket=bucket, Key=key, Body=good[:-1] + (b"?" if damage == "flip" else b"")
        )
    for command in ("pull", "verify"):
        assert message in cli(command, url, status=1).stderr
    assert outputs() == []


def test_a_listing_goes_past_1000_keys(cli, bucket):
    client = boto3.Session().client("s3")
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda n: client.put_object(Bucket=bucket, Key=f"other/{n}", Body=b""), range(1005)
            )
        )
    cli("run", archive(NAME, window()), "--data", "theirs", "--to", f"s3://{bucket}")
    assert len(open_store(f"s3://{bucket}").sizes()) == 1008
    assert "1 done" in cli("pull", f"s3://{bucket}").stderr


@pytest.mark.parametrize("store", ["folder", "minio"], indirect=True)  # moto's conditions can race
def test_publishers_at_once_all_get_into_the_index(store):
    keys = [f"a/p{number}.manifest.json" for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda key: index.add(open_store(store), key), keys))
    listed = open_store(store).read(index.KEY, 10**6).content.decode()
    assert all(key in listed for key in keys)


def test_credentials_reach_no_log_and_no_file(faulty_s3, monkeypatch):
    archive(NAME, window())
    launch = (
        "--module",
        "netstrata.tasks",
        "Run",
        "--inputs",
        f'["{NAME}"]',
        "--to",
        faulty_s3.store,
        "--local-scheduler",
        "--log-level",
        "DEBUG",
    )
    logs = call("luigi", *launch).stderr
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"{SECRET_KEY}-wrong")
    logs += call("luigi", *launch, status=1).stderr
    assert "SignatureDoesNotMatch" in logs
    written = "".join(Path("data", name).read_text("latin-1") for name in outputs())
    for secret in (ACCESS_KEY, SECRET_KEY):
        assert secret not in logs + written
