"""Tables and series as Parquet and CSV."""

import json
from pathlib import Path

import polars as pl
import pytest

import netstrata
from tests.helpers.figures import at, build, merged, report, table
from tests.helpers.samples import archive, window
from tests.helpers.support import outputs, query


@pytest.fixture(autouse=True)
def data(isolated):
    october = report(30, ru=10), report(31, 12, ru=100)
    november = report(31, 12, ir=1, us=2, published=at(32, 1)), report(30, ru=10), report(40, ru=7)
    return build(
        archive("bridge-extra-infos-2022-10.tar", *october),
        archive("bridge-extra-infos-2022-11.tar", *november),
        archive("snowflakes-2022-10.tar", window()),
    )


def test_a_table_has_the_rows_of_the_merged_months(cli):
    together = merged("bridge-extra-infos")
    names = ["intervals", "country_reqs", "dir_reqs", "partitions", "bw_history"]
    cli("export", *names, "--source", "bridge-extra-infos")
    for name in names:
        rows = pl.read_parquet(f"export/bridge-extra-infos.{name}.parquet").rows()
        assert sorted(rows) == sorted(query(together, f"SELECT * FROM {name}"))
    assert len(query(together, "SELECT * FROM country_reqs")) == 4


def test_every_table_keeps_its_types_also_when_empty_or_null(cli):
    written = json.loads(cli("export", "-o", "all", "--json").stdout)
    assert len(written) == len(outputs("all")) == 20
    assert pl.read_parquet("all/snowflakes.rejects.parquet").schema["place"] == pl.String
    matches = pl.read_parquet("all/snowflakes.client_match.parquet")
    assert (matches.schema["timeout_count"], matches["timeout_count"].item()) == (pl.Int64, None)
    descriptors = pl.read_parquet("all/bridge-extra-infos.descriptors.parquet")
    assert descriptors["id"].is_unique().all()
    assert len(descriptors["fingerprint"][0]) == 20


def test_csv_has_hex_for_blobs_exact_numbers_and_no_formulas(cli):
    query("snowflakes-2022-10", "UPDATE proxy_type SET type = '=1' WHERE type = 'standalone'")
    cli(
        "export",
        "descriptors",
        "country_reqs",
        "proxy_type",
        "--format",
        "csv",
        "--months",
        "2022-10",
    )

    def rows(name):
        return table(next(Path("export").glob(f"*.{name}.csv")).read_text())

    assert rows("descriptors")[0]["fingerprint"] == "5481936581E23D2D178105D44DB6915AB06BFB7F"
    assert [float(row["reqs"]) for row in rows("country_reqs")] == [10, 100]
    assert [row["type"] for row in rows("proxy_type")] == ["'=1", "webext", ""]


def test_a_series_is_the_same_in_each_format(cli):
    name = "userstats-bridge-combined-multi"
    cli("export", name, "-o", "users.CSV", "--country", "ru")
    assert Path("users.CSV").read_text() == cli("series", name, "--country", "ru").stdout
    [written] = netstrata.export(name, to="users[1].parquet")
    frame = pl.read_parquet(Path("users[1].parquet").read_bytes())
    assert frame.with_columns(pl.col("country").str.to_uppercase()).equals(netstrata.series(name))
    assert (written.rows, frame.schema["date"]) == (len(frame), pl.Date)


@pytest.mark.parametrize(
    ("words", "exit_status", "message"),
    [
        ("intervals", 2, "bridge-extra-infos.intervals or snowflakes.intervals"),
        ("nothing", 2, "snowflakes.proxy_country"),
        ("dir_reqs -o out.xlsx", 2, "parquet or csv"),
        ("dir_reqs -o out.csv --format parquet", 2, "should end in parquet"),
        ("dir_reqs country_reqs -o out.csv", 2, "give a folder"),
        ("dir_reqs --country ru", 2, "exported whole"),
        ("dir_reqs --days 2022-10-30", 2, "Use --months"),
        ("--source bridge-statuses", 1, "netstrata build bridge-statuses-"),
        ("proxy-type --months 2020-01 -o out.csv", 1, "has no snowflakes"),
    ],
)
def test_a_refused_export_leaves_no_file(cli, words, exit_status, message):
    before = outputs(".")
    assert message in cli("export", *words.split(), status=exit_status).stderr
    assert outputs(".") == before
