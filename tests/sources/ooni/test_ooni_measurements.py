"""Today's JSON, from files and from a bucket, to databases."""

import gzip
import json
import os
from pathlib import Path

import boto3
import pytest

from netstrata.pipeline.demo import write_tar
from netstrata.pipeline.sources.ooni import from_json
from tests.helpers.probes import books, measurement, series, website
from tests.helpers.samples import loose
from tests.helpers.support import content, file_of, manifest, outputs, query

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
    assert books(PARTITION) == [{"read": 7, "stored": 2, "rejected": 5}]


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
    assert books(PARTITION) == [{"read": 3, "stored": 2, "skipped": {"wrong_clock": 1}}]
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


def test_a_changeover_day_has_both_layouts(cli, public_bucket):
    for day in (19, 20, 21, 22):
        public_bucket(
            f"raw/202010{day}/23/IR/torsf/a.jsonl.gz", measurement(f"2020-10-{day} 23:00:00")
        )
        public_bucket(
            f"jsonl/torsf/IR/202010{day}/00/a.jsonl.gz", measurement(f"2020-10-{day} 05:00:00")
        )
    cli("build", "--days", "2020-10-19..2020-10-22", "--country", "ir", "--workers", 1)
    assert [row.split(",")[3] for row in series(cli, "ooni-verdicts")] == ["1", "2", "2", "1"]


def test_unusable_files_of_the_bucket_are_counted_and_the_rest_is_built(cli, public_bucket):
    key = "raw/20240101/12/IR/torsf/{}.jsonl.gz".format
    public_bucket(key("good"), *TWO), public_bucket(key("empty"), "{}\n")
    public_bucket(key("page"), "<html>\n"), public_bucket(key("nothing"))
    cut = gzip.compress(
        "".join(measurement(f"2024-01-01 01:00:{n:02}") for n in range(50)).encode()
    )
    bucket = os.environ["NETSTRATA_OONI_BUCKET"].rpartition("/")[2]
    boto3.Session().client("s3").put_object(Bucket=bucket, Key=key("cut"), Body=cut[:-20])
    run = ("run", "--days", "2024-01-01", "--country", "ir")
    assert "cut short" in cli(*run).stderr
    assert sorted(map(str, books(PARTITION))) == sorted(
        map(
            str,
            [
                {},
                *[{"read": 1, "rejected": 1}] * 2,
                {"read": 1, "skipped": {"empty": 1}},
                {"read": 2, "stored": 2},
            ],
        )
    )
    public_bucket(key("cut"), measurement("2024-01-01 01:00:00"))
    cli(*run)
    assert series(cli, "ooni-verdicts") == ["2024-01-01,IR,torsf,2,1,0,33.33"]


def test_fetching_keeps_only_the_domains_asked_for(cli, public_bucket):
    urls = ("https://www.Tor.example/", "http://tor.example", "https://motor.example/", None)
    public_bucket("raw/20240101/12/IR/webconnectivity/a.jsonl.gz", *map(website, urls))
    public_bucket("raw/20240101/12/IR/torsf/a.jsonl.gz", *TWO)
    build = ("run", "--days", "2024-01-01", "--domain", "https://TOR.example/about")
    cli(*build)
    assert books(PARTITION) == [{"read": 4, "stored": 2, "skipped": {"other_domain": 2}}]
    [fetched] = Path("data/raw", PARTITION).glob("[!.]*.gz")
    assert b"motor" not in fetched.read_bytes()
    assert "1 already complete" in cli(*build).stderr
    assert "only of tor.example" in cli("series", "ooni-verdicts").stderr

    cli("build", loose("in", *map(website, urls)), "--domain", "tor.example", "--data", "local")
    assert books(PARTITION, "local") == books(PARTITION)

    # Another domain, and another test, add to the day.
    cli("run", "--days", "2024-01-01", "--domain", "motor.example")
    cli("run", "--days", "2024-01-01", "--country", "ir")
    cli("run", "in", "--domain", "motor.example", "--data", "local")
    sql = "SELECT count(*) FROM measurements"
    assert [query(file_of(PARTITION, data=data), sql) for data in ("data", "local")] == [
        [(5,)],
        [(3,)],
    ]
    assert (
        "matches --domain"
        in cli("build", "in", "--domain", "x.org", "--data", "none", status=1).stderr
    )


def test_posts_are_unwrapped_and_count_once_beside_their_lines(cli):
    early = measurement("2024-01-01 13:45:00")  # at most an hour ahead, for all that its hour says
    posts = [f'{{"format": "json",\n"content": {each}}}' for each in (TWO[0], early)]
    folder = "raw/20240101/12/IR/torsf"
    loose(f"{folder}/a.jsonl.gz", TWO[0], early), loose(f"{folder}/b.jsonl.gz", "{}\n")
    with gzip.open(f"{folder}/a.tar.gz", "wb") as file:
        write_tar(
            file,
            ((f"x/20240101120{n}01.5_IR_torsf_ab.post", p.encode()) for n, p in enumerate(posts)),
        )
    cli("run", "raw")
    assert series(cli, "ooni-verdicts") == ["2024-01-01,IR,torsf,1,0,1,0.00"]
    cli("build", loose("one.post", posts[0].replace("\n", "")), "--data", "loose")
    assert series(cli, "ooni-verdicts", "--data", "loose") == ["2024-01-01,IR,torsf,1,0,0,0.00"]


@pytest.mark.parametrize("start", ["2015-11-20 09:30:00", 1448011800.0])
def test_json_of_2015_has_only_the_start_of_its_test(cli, start):
    fields = json.loads(measurement(test_start_time=start))
    del fields["measurement_start_time"]
    cli("build", loose("in", json.dumps(fields)))
    sql = "SELECT measurement_start_time FROM measurements"
    assert query("ooni-2015-11-20", sql) == [("2015-11-20 09:30:00",)]


def test_rows_of_the_api_are_not_taken_for_measurements(cli):
    row = json.loads(TWO[1]) | {"anomaly": True, "scores": {"blocking_general": 1.0}}
    del row["test_keys"]
    for answer in ([row], {"metadata": {}, "results": [row]}, row):
        errors = cli("build", loose("in", json.dumps(answer)), "--source", "ooni", status=1).stderr
        assert ("OONI's API" in errors, "good copy" in errors) == (True, False)
    assert "no test_keys" in cli("build", loose("in", TWO[0], json.dumps(row))).stderr


def test_measurements_that_look_alike_in_public_stay_apart_in_any_order(cli):
    keys = {"connection": "success"}
    lines = [measurement(test="tcp_connect", keys=keys, input=f"192.0.2.{n}:443") for n in range(9)]
    lines += [measurement(test="ndt", keys={"speed": n}, test_runtime=1.234567) for n in range(3)]
    again = json.dumps(json.loads(lines[0]), sort_keys=True) + "\n"
    cli("run", loose("whole", *lines, again))
    assert books(PARTITION) == [{"read": 13, "stored": 12, "repeats": 1}]
    parts = [loose("a", *lines[:5]), loose("b", *lines[3:10]), loose("c", *lines[10:])]
    for data, order in (("forth", parts), ("back", parts[::-1])):
        for part in order:
            cli("run", part, "--data", data)
        assert content(file_of(PARTITION, data=data)) == content(PARTITION)
    assert len(content(PARTITION)["measurements"]) == 12


def test_numbers_and_truths_may_be_written_as_text(cli):
    keys = {"success": "True", "tor_progress": " 100", "tor_log": "x", "error": "None"}
    cli("build", loose("in", measurement(test="vanilla_tor", keys=keys, test_runtime="12.5")))
    sql = "SELECT success, tor_progress, test_runtime, failure, verdict FROM measurements"
    assert query(PARTITION, sql) == [(1, 100, 12.5, None, "ok")]
