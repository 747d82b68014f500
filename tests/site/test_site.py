"""The site, as outsiders' programs read it."""

import json
import re
import shutil
import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import feedparser
import frictionless
import polars as pl
import pytest
from click.testing import CliRunner

from netstrata.pipeline.analysis.events import listing
from netstrata.pipeline.analysis.series.catalog import Catalog
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.site import writing
from netstrata.pipeline.site.package import About
from netstrata.pipeline.stores import open_store
from netstrata.tasks.cli import main
from tests.helpers.changes import during, published, reports
from tests.helpers.figures import build, date
from tests.helpers.samples import FINGERPRINT, loose, window
from tests.helpers.support import ROOT, call, file_of

TITLE = "Blocks <b>& outages</b>"
SITE = ("site", "--to", "published", "--title", TITLE, "--author", "Example Lab")
BRIDGES = "bridge-extra-infos-2022-10"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("site")):
        inputs = (
            loose("descriptors", *reports(during(20, 23, 0.1), range(1, 29))),
            loose("metrics.log", window(snowflake_ips="NA=8,US=80")),
            published("bridge", during(10, 14, 3)),
        )
        for words in (("run", *map(str, inputs), "--to", "published", "--workers", "1"), SITE):
            assert CliRunner().invoke(main, words, catch_exceptions=False).exit_code == 0
    return folder


@pytest.fixture
def site(made):
    shutil.copytree(made, ".", dirs_exist_ok=True)
    return Path("published")


def written(site):
    return {path: path.stat().st_mtime_ns for path in site.rglob("*") if path.is_file()}


def test_the_feed_and_both_formats_share_one_search_for_events(site, monkeypatch):
    asked, search = [], listing._findings
    monkeypatch.setattr(listing, "_findings", lambda q, d: asked.append(d) or search(q, d))
    Path("draft").mkdir()
    about = About("urn:x", TITLE, "", "", False)
    writing.write(Path("draft"), Query(Catalog(Path("data"))), about, [], lambda _: None)
    assert len(asked) == len(set(asked)) <= 2  # the page may cover fewer days
    assert Path("draft/series/events.csv").read_text() == (site / "series/events.csv").read_text()


def test_frictionless_finds_it_valid_and_notices_a_changed_file(site):
    report = frictionless.validate(site / "datapackage.json")
    assert report.flatten(["type", "note"]) == []
    package = json.loads((site / "datapackage.json").read_text())
    assert package["citation"].startswith(f"Example Lab. {TITLE}. Daily figures for 2022-")
    assert [each["name"] for each in package["licenses"]] == ["CC0-1.0"]
    tables = {each["name"]: each for each in package["resources"]}
    assert tables["userstats-bridge-country"]["schema"]["fields"][2]["unit"] == "users"
    assert any("too little history" in note for note in tables["events"]["notes"])

    with (site / "series/events.csv").open("a") as file:
        file.write("soon\n")
    assert not frictionless.validate(site / "datapackage.json").valid


def test_each_series_is_what_the_command_prints_in_both_formats(site, cli):
    names = sorted(path.stem for path in site.glob("series/*.csv"))
    assert {"events", "proxy-country", "userstats-bridge-combined-multi"} <= set(names)
    for name in names:
        assert (site / f"series/{name}.csv").read_text() == cli("series", name).stdout
        table = pl.read_parquet(site / f"series/{name}.parquet")
        assert table.equals(pl.read_csv(site / f"series/{name}.csv", schema=table.schema))
        assert f"series/{name}.csv" in (site / "index.html").read_text()


def test_a_feed_reader_gets_the_events(site):
    feed = feedparser.parse((site / "events.atom").read_bytes())
    assert (feed.bozo, feed.version) == (False, "atom10")
    assert feed.feed.title == f"{TITLE}: drops and rises"
    assert [(each.title[:24], each.published[:10]) for each in feed.entries] == [
        ("ir: snowflake users fell", date(20)),
        ("ir: bridge users rose 20", date(10)),
    ]
    assert feed.entries[0].link.startswith("index.html#country=ir&")
    assert TITLE not in (site / "index.html").read_text()


@pytest.mark.parametrize("reader", ["pandas", "R", "DuckDB"])
def test_the_manuals_examples_read_it(site, web, reader):
    page = (ROOT / "docs/site.md").read_text()
    kind, code = re.search(rf"With {reader}\b.*\n\n```(\w+)\n((?s:.*?))```", page).groups()
    if reader != "DuckDB":  # whose extension for URLs would be downloaded
        code = code.replace('"published"', f'"{web(site).url}"')
    assert float(call({"r": "Rscript"}.get(kind, kind), loose("example", code)).stdout) == 6000


def test_only_what_changed_is_written(site, cli):
    before = written(site)
    assert "up to date" in cli(*SITE).stderr
    assert written(site) == before
    ids = [each.id for each in feedparser.parse(site / "events.atom").entries]

    later = window(snowflake_stats_end="2022-10-20 12:00:00 (86400 s)")
    cli("run", loose("later.log", later), "--to", site)
    (site / "series/events.csv").unlink()
    before = written(site)
    cli(*SITE)
    changed = {path.name for path, time in written(site).items() if before.get(path) != time}
    assert {"proxy-type.csv", "events.csv", "index.html", "datapackage.json"} <= changed
    assert not [name for name in changed if name.startswith(("userstats", "events.parquet"))]
    assert [each.id for each in feedparser.parse(site / "events.atom").entries] == ids


def test_it_holds_nothing_that_the_dumps_do_not(site, cli, made):
    private = reports(days=range(70, 90), usual={"tm": 77_777}, of=FINGERPRINT, by="secretname")
    build(loose("private", *private))
    Path("luigi.cfg").write_text("[bridge_instances]\nsnowflake = 7 from 2022-01-01\n")
    result = cli(*SITE, "--bridges", "all")
    assert "Left out: bridge-extra-infos-2022-12" in result.stderr
    content = b"".join(path.read_bytes() for path in written(site))
    for secret in (FINGERPRINT, "secretname", "2022-12-1", ",7.00,", str(made), str(Path.cwd())):
        assert secret.encode() not in content


def test_rows_on_one_side_only_stop_it_and_each_remedy_works(site, cli):
    def mended(problem):
        error = cli(*SITE, status=1).stderr
        assert problem in error
        return error, re.search("`netstrata (.*?)`", error)[1].split()

    build(loose("more", *reports(days=[29])))
    cli(*mended("has rows here that published lacks")[1])
    cli(*SITE)
    shutil.rmtree("data/snowflakes")
    cli(*mended("lacks rows of snowflakes-2022-10")[1])
    with closing(sqlite3.connect(file_of(BRIDGES))) as database, database:
        database.execute("UPDATE descriptors SET nickname = 'edited'")
    _, remedy = mended("has changed since it was built")
    file_of(BRIDGES).rename("edited")
    cli(*remedy)
    cli(*SITE)
    assert "Publish them first" in cli("site", "--to", "empty", status=1).stderr


def test_a_page_of_someone_elses_is_overwritten_only_when_asked(site, cli):
    (site / "datapackage.json").unlink()
    shutil.rmtree(site / "series")
    (site / "index.html").write_text("my homepage")
    assert "index.html is not of a site" in cli(*SITE, status=1).stderr
    assert (site / "index.html").read_text() == "my homepage"
    cli(*SITE, "--replace")
    assert "my homepage" not in (site / "index.html").read_text()


def test_a_series_leaves_the_site_only_when_asked(site, cli):
    for folder in (site, Path("data")):
        shutil.rmtree(folder / "snowflakes")
    assert "can no longer be made" in cli(*SITE, status=1).stderr
    cli(*SITE, "--replace")
    assert not list(site.glob("series/proxy-*"))


def test_the_luigi_task_fills_a_bucket(new_bucket, cli):
    url = f"s3://{new_bucket('minio')}/tor"
    cli("run", published("relay", during(20, 25, 0.1)), "--to", url)
    Path("luigi.cfg").write_text("[netstrata.Site]\ntitle = Configured\n")
    call("luigi", "--module", "netstrata.tasks", "Site", "--to", url, "--local-scheduler")
    package = json.loads(open_store(url).read("datapackage.json", 1 << 20).content)
    sizes = open_store(url).sizes()
    assert package["title"] == "Configured"
    assert all(sizes[each["path"]] == each["bytes"] for each in package["resources"])
    assert "up to date" in call("netstrata", "site", "--to", url).stderr

    cli("run", published("relay", during(30, 35, 0.1)), "--to", url)
    cli("site", "--to", url)
    assert date(30).encode() in open_store(url).read("series/events.csv", 1 << 20).content
