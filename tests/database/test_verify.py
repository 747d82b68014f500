"""Verification can fail, and what fails is not uploaded."""

import json
from pathlib import Path

import pytest

from netstrata.pipeline.database import dump
from netstrata.pipeline.sources.tor.extra_infos import factor, statements
from tests.helpers.samples import BRIDGES, archive, descriptor
from tests.helpers.support import file_of, outputs, query

NAME = f"{BRIDGES}.tar.xz"


@pytest.fixture
def refusal(cli):
    def run():
        result = cli(
            "run",
            archive(NAME, descriptor(dirreq_v3_reqs="ru=8,us=16,ir=16")),
            "--to",
            "store",
            status=1,
        )
        assert outputs("store") == []
        assert not file_of(BRIDGES, ".sql.zst").exists()
        return result.stderr

    return run


def test_a_dump_that_rounds_is_caught(refusal, monkeypatch):
    monkeypatch.setattr(dump, "exact_real", lambda number: f"{number:.15g}")
    assert "rows of country_reqs differ" in refusal()


def test_a_scanner_that_miscounts_is_caught_by_stem(refusal, monkeypatch):
    monkeypatch.setattr(statements, "_shares", lambda requests, *_: {"??": float(requests)})
    assert "where stem reads" in refusal()


def test_a_lost_interval_is_caught_by_stem(refusal, monkeypatch):
    monkeypatch.setattr(factor, "_history_winners", lambda *_: ({}, {}))
    assert "it lacks the read-history" in refusal()


@pytest.fixture
def published(cli):
    cli("run", archive(NAME, descriptor()), "--to", "store")
    return next(Path("store").glob("*/*.sql.zst")), file_of(BRIDGES, ".manifest.json", "store")


def test_verify_takes_a_store_a_data_folder_or_a_file(cli, published):
    for place in (
        "store",
        "data",
        "data/bridge-extra-infos",
        file_of(BRIDGES, ".sql.zst"),
        *published,
    ):
        (result,) = json.loads(cli("verify", place, "--json").stdout)["partitions"]
        assert result["state"] == "verified"
        assert result["checked"]["sampled_values"] == 13


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda dump, _: dump.write_bytes(dump.read_bytes()[:-1] + b"?"), "damaged or replaced"),
        (lambda dump, _: dump.write_bytes(dump.read_bytes()[:-1]), "bytes, and its manifest says"),
        (lambda dump, _: dump.unlink(), "is missing"),
        (lambda _, manifest: manifest.unlink(), "is missing"),
        (lambda _, manifest: manifest.write_text("{"), "not a readable manifest"),
        (lambda _, manifest: edit(manifest, '"dir_reqs": 1', '"dir_reqs": 2'), "rows of dir_reqs"),
        (lambda _, manifest: edit(manifest, "2022-10-08", "2022-10-07"), "another time"),
        (
            lambda _, manifest: edit(manifest, '"source": "b', '"source": "../b'),
            "not a readable manifest",
        ),
        (
            lambda _, manifest: edit(manifest, '"manifest_format": ', '"manifest_format": 9'),
            "Upgrade",
        ),
    ],
)
def test_verify_names_the_damage(cli, published, damage, message):
    damage(*published)
    assert message in cli("verify", "store", status=1).stderr


def test_verify_notices_an_edited_database(cli, published):
    query(BRIDGES, "UPDATE dir_reqs SET reqs = 0")
    assert "has changed" in cli("verify", "data", status=1).stderr


def test_verify_of_nothing_is_not_a_success(cli):
    cli("build", archive(NAME, descriptor()))
    assert "no such dumps" in cli("verify", "data", status=1).stderr
    cli("verify", "nowhere", status=2)
