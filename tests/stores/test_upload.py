"""Publishing to a folder and to S3."""

import json
from pathlib import Path

import pytest

from netstrata.pipeline.core.progress import silent
from netstrata.pipeline.stores import open_store
from netstrata.pipeline.stores.private import open_private
from netstrata.pipeline.stores.store import Overtaken
from tests.helpers.samples import BROKER, archive, loose, window

NAME = f"{BROKER}.tar.xz"
LATER = window(snowflake_stats_end="2022-10-11 12:00:00 (86400 s)")


def test_a_store_holds_one_dump_and_the_manifest_that_names_it(cli, store):
    for path in (archive(NAME, window()), loose("metrics.log", LATER)):
        cli("run", path, "--to", store)
        key = f"snowflakes/{BROKER}.manifest.json"
        sha256 = json.loads(open_store(store).read(key, 10**6).content)["identity"]["dump"][
            "sha256"
        ]
        assert set(open_store(store).sizes("snowflakes/")) == {
            key,
            f"snowflakes/{BROKER}.{sha256[:16]}.sql.zst",
        }
        cli("verify", store)
    assert "1 already complete" in cli("run", NAME, "--to", store).stderr


def test_a_missing_dump_is_uploaded_again(cli, store):
    cli("run", archive(NAME, window()), "--to", store)
    open_store(store).delete(next(key for key in open_store(store).sizes() if key.endswith(".zst")))
    cli("verify", store, status=1)
    cli("run", "--to", store)
    cli("verify", store)


def test_a_smaller_data_folder_does_not_shrink_what_is_published(cli, store):
    cli("run", archive(NAME, window()), "--to", store)
    run = ("run", loose("metrics.log", LATER), "--data", "other", "--to", store)
    assert "would lose published rows" in cli(*run, status=1).stderr
    cli(*run, "--replace")


def test_a_write_needs_the_version_that_it_replaces(store):
    opened, key = open_store(store), "source/a.manifest.json"
    opened.write(key, b"1", replaces=None)
    first = opened.read(key, 10)
    opened.write(key, b"2", replaces=first)
    for outdated in (None, first):
        with pytest.raises(Overtaken):
            opened.write(key, b"3", replaces=outdated)
    assert opened.read(key, 10).content == b"2"


def test_a_missing_bucket_is_named_before_any_work(cli, bucket):
    result = cli("run", archive(NAME, window()), "--to", f"s3://{bucket}-missing", status=1)
    assert "NoSuchBucket" in result.stderr
    assert result.stdout == ""


def test_raw_files_in_a_private_folder_are_for_their_owner_alone(tmp_path):
    raw = Path(loose("raw", LATER))
    raw.chmod(0o600)
    open_private("private", None, tmp_path / "data").upload(raw, "reports-raw/streams/a", silent)
    for name in ("reports-raw", "reports-raw/streams/a"):
        assert not Path("private", name).stat().st_mode & 0o077
