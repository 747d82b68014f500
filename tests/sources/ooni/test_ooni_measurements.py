"""Today's JSON, from files and from a bucket, to series and charts."""

import json
from pathlib import Path

import pytest

from netstrata.pipeline.analysis.charts.report import gather
from netstrata.pipeline.sources.ooni import from_json
from netstrata.tasks.queries import make_query
from tests.helpers import figures
from tests.helpers.probes import ENTRY, measurement, report
from tests.helpers.samples import loose, window
from tests.helpers.support import content, manifest, outputs, plain_recipe, query

PARTITION, BLOCKED = "ooni-2024-01-01", {"failure": "timeout"}
TWO = [measurement(), measurement("2024-01-01 13:00:00", keys=BLOCKED)]


@pytest.mark.parametrize(
    "saved",
    [
        "\xef\xbb\xbf\r\n" + "\r\n".join(TWO),
        "".join(TWO * 2).strip(),
        "\n".join(json.dumps(json.loads(each), indent=2) for each in TWO),
        json.dumps(list(map(json.loads, TWO)), indent=2),
        f"[{','.join(TWO)}]",
        "".join(TWO).replace("01 12:00:00", "01T13:00:00+01:00").replace('"IR"', '"ir"'),
        "".join(TWO).replace('"test_name"', '"body": "\\ud83d", "test_name"'),
    ],
    ids=range(7),
)
def test_measurements_as_people_save_them(cli, saved):
    cli("build", loose("clean", *TWO))
    clean = content(PARTITION)
    cli("build", loose("saved", saved), "--replace")
    assert content(PARTITION) == clean
    assert len(clean["measurements"]) == 2


def test_a_bad_line_costs_only_itself(cli):
    bad = [
        TWO[0][:-30] + "\n",
        "junk\n",
        '{"test_keys": 1}\n',
        measurement("1970-01-01 00:00:00"),
        '{"input":' + "[" * 100_000 + "\n",
    ]
    assert (
        "in, line 2: the measurement is not valid JSON"
        in cli("build", loose("in", TWO[0], *bad, TWO[1])).stderr
    )
    assert manifest(PARTITION)["identity"]["rows"] == {
        "measurements": 2,
        "partitions": 1,
        "rejects": 5,
        "reports": 2,
    }


def test_a_file_of_many_days_is_read_once(cli, monkeypatch):
    read, rows = [], from_json.Reader.rows
    monkeypatch.setattr(from_json.Reader, "rows", lambda *given: read.append(1) or rows(*given))
    cli(
        "build",
        loose("in", *(measurement(f"2024-01-0{n % 3 + 1} 00:00:0{n}") for n in range(6))),
        "--workers",
        1,
    )
    assert len(read) == 6
    assert [
        query(f"ooni-2024-01-0{n}", "SELECT count(*) FROM measurements") for n in (1, 2, 3)
    ] == [[(2,)]] * 3
    cli("clean")
    assert not [name for name in outputs() if "stages" in name]


def test_fetching_by_day_country_and_test(cli, public_bucket):
    public_bucket(
        "raw/20240101/12/IR/torsf/a.jsonl.gz",
        TWO[0],
        measurement("2023-12-31 23:59:00"),
        measurement("2035-01-01 00:00:00"),
    )
    public_bucket("raw/20240101/12/IR/torsf/a.tar.gz", "not wanted")
    public_bucket("raw/20240101/12/RU/torsf/a.jsonl.gz", measurement(cc="RU"))
    public_bucket(
        "raw/20240101/12/IR/webconnectivity/a.jsonl.gz", measurement(test="web_connectivity")
    )
    public_bucket("raw/20240102/12/IR/torsf/a.jsonl.gz", measurement("2024-01-02 00:00:00"))
    run = ("run", "--days", "2024-01-01", "--country", "ir", "--to", "store", "--drop-raw")
    assert "wrong_clock (1)" in cli(*run).stderr
    assert "1 already complete" in cli(*run).stderr
    public_bucket("raw/20240101/13/IR/torsf/a.jsonl.gz", TWO[1])
    cli(*run, "--data", "new")
    assert cli("series", "ooni-verdicts", "--data", "new").stdout.splitlines() == [
        "date,country,test,ok,anomaly,failure,anomaly_percent",
        "2023-12-31,IR,torsf,1,0,0,0.00",
        "2024-01-01,IR,torsf,1,1,0,50.00",
    ]
    assert not [name for name in outputs("new") if name.startswith("raw")]
    assert "CC BY-NC-SA 4.0" in manifest(PARTITION, "store")["identity"]["licence"]
    assert (
        "has nothing of ooni"
        in cli("build", "--days", "2024-02-01", "--source", "ooni", status=1).stderr
    )
    assert "--days" in cli("build", "--country", "ir", status=2).stderr


def test_the_older_layout_and_a_listing_of_many_pages(cli, public_bucket):
    for number in range(1001):
        public_bucket(f"jsonl/vanillator/AA/20190101/00/{number}.jsonl.gz")
    public_bucket(
        "jsonl/vanillator/CN/20200101/00/a.jsonl.gz",
        measurement("2020-01-01 00:00:00", "vanilla_tor", "CN"),
    )
    cli("build", "--months", "2020-01", "--test", "vanilla_tor")
    cli("build", "--days", "2020-01-01", "--country", "cn", "--data", "other")
    assert query("ooni-2020-01-01", "SELECT verdict FROM measurements") == [("failure",)]
    assert outputs("other") == outputs()


def test_series_count_a_measurement_once_in_separate_and_merged_databases(cli):
    late = loose(
        "raw/20240102/00/IR/torsf/a.jsonl.gz", TWO[1], measurement("2024-01-02 00:00:00", cc="RU")
    )
    differs = ENTRY | {"input": "=1+1", "headers_match": False}
    cli(
        "run",
        late,
        loose("in", *TWO),
        report("old", ENTRY, differs, ENTRY | {"headers_match": None}, report_id="r"),
    )
    cli("merge", "merged.sqlite3", "data/ooni")
    plain_recipe("plain.sqlite3", *Path("data/ooni").glob("*.zst"))
    for data in ("data", "merged.sqlite3", "plain.sqlite3"):

        def rows(*words, data=data):
            return cli("series", *words, "--data", data).stdout.splitlines()[1:]

        assert rows("ooni-reports-by-country") == [
            "2014-08-07,IT,1",
            "2024-01-01,IR,2",
            "2024-01-02,RU,1",
        ]
        assert rows("ooni-verdicts", "--country", "ir", "--test", "torsf") == [
            "2024-01-01,IR,torsf,1,1,0,50.00"
        ]
        assert rows("ooni-mismatches") == ["2014-08-07,IT,AS3269,r,'=1+1,true,false"]
    for table, count in (("measurements", 6), ("reports", 4)):
        assert json.loads(cli("export", table, "--json").stdout)[0]["rows"] == count


def test_the_report_puts_probes_beside_bridges_and_the_broker(cli):
    many = [measurement(f"2022-10-09 00:00:0{n}", keys=BLOCKED if n else None) for n in range(5)]
    loose("in/ooni", *many, measurement("2022-10-11 00:00:00"))
    (
        loose("in/bridges", figures.report(9, ir=100)),
        loose("in/broker", window(client_http_ips="IR=8")),
    )
    cli("build", "in")
    drawn = gather(make_query("data"))
    assert [each.name for each in drawn.charts[1:4]] == [
        "users-by-country",
        "client-polls-by-country",
        "ooni-anomalies",
    ]
    [line] = drawn.charts[3].lines(drawn.days)
    assert (line.label, line.values, line.partial) == ("IR, Snowflake (torsf)", [80, None, 0], [2])
    cli("report", "--country", "ir")
    cli("report", "--chart", "users-by-country,ooni-anomalies", "--country", "ir", "-o", "both.svg")
    assert all("CC BY-NC-SA 4.0" in Path(name).read_text() for name in ("report.html", "both.svg"))
