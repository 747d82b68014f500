"""OONI's scoring, and the series and charts of it."""

import json
from pathlib import Path

import msgspec
import numpy as np
import pytest

from netstrata.pipeline.analysis.charts.gathering import gather
from netstrata.pipeline.sources.ooni import verdicts
from netstrata.tasks.queries import make_query
from tests.helpers.probes import ENTRY, measurement, report, series, website
from tests.helpers.samples import loose
from tests.helpers.support import plain_recipe, query

BLOCKED = {"failure": "generic_timeout_error"}


def test_verdicts_and_targets_are_those_of_ooni(cli, real):
    folder, expected = real.parent / "ooni", []
    for path in sorted(folder.glob("explorer-verdicts/*")):
        theirs = json.loads(json.loads(path.read_text())["body"])
        score = json.loads(theirs["scores"])["blocking_general"]
        expected.append(("anomaly" if theirs["anomaly"] else "ok", score))
    cli("run", *folder.glob("modern/explorer-*")), cli("merge", "all.sqlite3", "data/ooni")
    sql = "SELECT verdict, blocking_score FROM measurements ORDER BY measurement_start_time"
    assert query(Path("all.sqlite3"), sql) == expected == [("ok", 13 / 35), ("anomaly", 31 / 35)]
    # The probe's own totals in that measurement: 1 of 15, 2 of 10 and 1 of 10 accessible.
    assert series(cli, "ooni-tor-targets", "--country", "ru") == [
        "2023-01-21,RU,default_bridge,obfs4,1,14,93.33",
        "2023-01-21,RU,directory_authority,dir_port,2,8,80.00",
        "2023-01-21,RU,directory_authority,or_port,1,9,90.00",
    ]


def targets(*failures, **more):
    found = ({"failure": each, "network_events": None, **more} for each in failures)
    return {"targets": {str(number): each for number, each in enumerate(found)}}


def tried(*successes, **requests):
    urls = {
        "web": "https://web.whatsapp.com/",
        "register": "https://v.whatsapp.net/v2/register",
        "site": "https://web.telegram.org/",
    }
    return {
        "tcp_connect": [{"status": {"success": each}} for each in successes],
        "requests": [
            {"failure": failure, "request": {"url": urls.get(name, name)}}
            for name, failure in requests.items()
        ],
    }


def fronted(code, server):
    return {"requests": [{"response": {"code": code, "headers": [["Server", [server]]]}}] * 2}


ANDROID = {"software_name": "ooniprobe-android-unattended", "software_version": "3.8.3"}
RESOLVER = {"resolver_ip": "192.0.2.53"}
SIGNAL = {"failed_operation": None, "failure": None, "signal_backend_status": "blocked"}
FACEBOOK = dict.fromkeys(verdicts._FACEBOOK, True) | {"facebook_tcp_blocking": False}


def probe(test_version, engine, day):
    start = {"measurement_start_time": f"{day} 00:00:00"}
    return {"test_version": test_version, "annotations": {"engine_version": engine}, **start}


@pytest.mark.parametrize(
    ("test", "keys", "more", "score"),
    [
        ("tor", targets(None, "timeout"), {}, 0.5),
        ("tor", targets("timeout", False, "false"), {}, 1),
        ("tor", targets(False), {}, None),
        ("tor", targets(), {}, None),
        ("tor", {"targets": [{"failure": None}]}, {}, None),
        ("tor", {"targets": {"a": {"failure": None}}}, {}, None),
        ("tor", {"targets": {"a": {"network_events": []}}}, {}, None),
        ("torsf", BLOCKED, {}, 1),
        ("torsf", {"failure": None}, {}, 0),
        ("torsf", BLOCKED, ANDROID, None),
        ("vanilla_tor", {"tor_progress": 100}, {}, None),
        ("vanilla_tor", {"tor_progress": 80, "tor_logs": ["80%"]}, {}, 0.68),
        ("vanilla_tor", {"tor_progress": 5, "tor_log": "Bootstrapped 100%: Done"}, {}, 0),
        ("web_connectivity", {"blocking": "false", "accessible": "false"}, {}, 0),
        ("web_connectivity", {"blocking": "http-diff"}, {}, 1),
        ("web_connectivity", {"blocking": None}, {}, None),
        ("web_connectivity", {"blocking": "new"}, {}, None),
        ("web_connectivity", {"blocking": "dns", "accessible": None}, {}, None),
        ("web_connectivity", {"blocking": "dns", "title_match": "?"}, {}, None),
        ("web_connectivity", {"blocking": "dns", "control_failure": "unknown_failure x"}, {}, None),
        ("telegram", tried(True, False, a=None, site="eof_error"), {}, 0.5),
        ("telegram", tried(True, False, a=None, b="eof_error"), {}, 1),
        ("telegram", tried(True, a=None) | {"telegram_web_status": "blocked"}, {}, 1),
        ("telegram", {}, {}, 1),
        ("telegram", {"requests": [{"failure": None}]}, {}, None),
        ("whatsapp", tried(True, False, web=None, register=None), {}, 0),
        ("whatsapp", tried(False, web=None, register=None), {}, 1),
        ("whatsapp", tried(True, web="eof_error", register=None), {}, 1),
        ("whatsapp", tried(web=None, register=None), {}, None),
        ("whatsapp", tried(True, web=None), {}, None),
        ("facebook_messenger", FACEBOOK | {"facebook_dns_blocking": True}, {}, 0),
        ("facebook_messenger", FACEBOOK | {"facebook_edge_reachable": False}, {}, 0.5),
        (
            "facebook_messenger",
            {"facebook_edge_reachable": False, "facebook_tcp_blocking": 1},
            {},
            1,
        ),
        ("signal", SIGNAL, probe("0.2.5", "3.20.0", "2024-01-01"), 1),
        ("signal", SIGNAL | BLOCKED, probe("0.2.5", "3.20.0", "2024-01-01"), None),
        ("signal", SIGNAL, probe("0.2.4", "3.20.0", "2023-01-01"), None),
        ("signal", SIGNAL, probe("0.2.3", "3.20.0", "2023-11-06"), 1),
        ("signal", SIGNAL, probe("0.2.3", "3.20.0", "2023-11-07"), None),
        ("signal", SIGNAL, probe("0.2.2", "3.17.2-alpha", "2023-05-02"), None),
        ("signal", SIGNAL, probe("0.2.0", "3.17.2", "2022-10-19"), None),
        ("psiphon", {"bootstrap_time": 4.2}, RESOLVER, 0),
        ("psiphon", BLOCKED, RESOLVER, 1),
        ("psiphon", {"bootstrap_time": 0}, RESOLVER, None),
        ("psiphon", BLOCKED, {}, None),
        ("stunreachability", BLOCKED, {}, 1),
        ("openvpn", {"success": False}, {}, 1),
        ("openvpn", {}, {}, None),
        ("meek_fronted_requests_test", fronted(200, "ECAcc (x)"), {}, 0),
        ("meek_fronted_requests_test", fronted(200, "nginx"), {}, 1),
        ("meek_fronted_requests_test", fronted(403, "ECAcc (x)"), {}, 1),
        ("meek_fronted_requests_test", {}, {}, None),
    ],
)
def test_each_rule(test, keys, more, score):
    decoded = msgspec.json.decode(json.dumps(keys), type=verdicts.Keys)
    header = {"test_name": test, "probe_asn": "AS1", "probe_cc": "IR"}
    verdict = "failure" if score is None else "anomaly" if score > 0.5 else "ok"
    assert verdicts.judge(header, more, decoded) == {"verdict": verdict, "blocking_score": score}


def test_clocks_withheld_networks_and_tests_with_no_rule(cli):
    uploaded = "20240101100500.123456_IR_torsf_ab"
    loose(
        "raw/20240101/10/IR/torsf/a.jsonl.gz",
        measurement("2024-01-01 12:00:00"),
        measurement("2024-01-01 12:00:01"),  # over an hour after the end of the file's hour
        measurement("2024-01-01 11:30:00", measurement_uid=uploaded),
        measurement("2023-01-05 00:00:00"),
        *(
            measurement(**each)
            for each in ({"probe_asn": "AS0"}, {"cc": "ZZ"}, {"report_id": None})
        ),
        measurement(test="dnscheck"),
    )
    cli("build", "raw")
    done = cli("series", "ooni-verdicts")
    assert done.stdout.split()[1:] == [
        "2023-01-05,IR,torsf,1,0,0,0.00",
        "2024-01-01,IR,torsf,1,0,2,0.00",
    ]
    assert "1 of dnscheck: there is no rule" in done.stderr
    assert "3 of torsf: OONI leaves out" in done.stderr
    assert "Not built: 2023-01-05" in done.stderr
    assert "no rule" in cli("series", "ooni-verdicts", "--test", "dnscheck", status=1).stderr
    cli("build", loose("in", measurement(test="riseupvpn")), "--data", "other")
    assert "no rule" in cli("series", "ooni-verdicts", "--data", "other", status=1).stderr


def test_series_by_network_target_and_website(cli):
    private = targets(
        None,
        "timeout",
        target_protocol="obfs4",
        target_source="bridgedb",
        target_address="198.51.100.9:443",
    )
    loose(
        "in",
        measurement(test="tor", keys=private),
        measurement(test="tor", keys=targets("timeout", target_protocol="obfs4"), probe_asn="AS1"),
        website("https://www.tor.example/", "dns"),
        website("https://www.tor.example/a", "tcp_ip", probe_asn="AS1"),
        website("https://www.tor.example/b", None),
        website("https://motor.example/"),
    )
    cli("run", "in")
    assert series(cli, "ooni-verdicts", "--by-network", "--test", "tor") == [
        "2024-01-01,IR,AS1,tor,0,1,0,100.00",
        "2024-01-01,IR,AS64496,tor,1,0,0,0.00",
    ]
    assert series(cli, "ooni-tor-targets") == [
        "2024-01-01,IR,default_bridge,obfs4,0,1,100.00",
        "2024-01-01,IR,private_bridge,obfs4,1,1,50.00",
    ]
    assert cli("series", "ooni-websites", "--domain", "tor.example").stdout.split() == [
        "date,country,domain,ok,anomaly,failure,dns,tcp_ip,http_failure,http_diff,anomaly_percent",
        "2024-01-01,IR,www.tor.example,0,2,1,1,1,0,0,100.00",
    ]
    drawn = gather(make_query("data"), "ooni-networks,ooni-tor-targets,ooni-websites,ooni-blocking")
    assert {line.label: line.rows["value"][0] for each in drawn.charts for line in each.lines} == {
        "AS1, Tor (tor)": 100,
        "AS64496, Tor (tor)": 0,
        "default bridges, obfs4": 100,
        "private bridges, obfs4": 50,
        "www.tor.example": 100,
        "motor.example": 0,
        "wrong DNS answer": 33.33,
        "no connection": 33.33,
    }


def test_series_count_a_measurement_once_in_separate_and_merged_databases(cli):
    two = [measurement(), measurement("2024-01-01 13:00:00", keys=BLOCKED)]
    late = loose(
        "raw/20240102/00/IR/torsf/a.jsonl.gz", two[1], measurement("2024-01-02 00:00:00", cc="RU")
    )
    old = report(
        "old",
        ENTRY,
        ENTRY | {"headers_match": False},
        ENTRY | {"headers_match": None},
        report_id="r",
    )
    cli("run", late, loose("in", *two), old)
    cli("merge", "merged.sqlite3", "data/ooni")
    plain_recipe("plain.sqlite3", *Path("data/ooni").glob("*.zst"))
    for data in (("--data", name) for name in ("data", "merged.sqlite3", "plain.sqlite3")):
        reports = ["2014-08-07,IT,1", "2024-01-01,IR,2", "2024-01-02,RU,1"]
        assert series(cli, "ooni-reports-by-country", *data) == reports
        assert series(cli, "ooni-verdicts", "--country", "ir", *data) == [
            "2024-01-01,IR,torsf,1,1,0,50.00"
        ]
        assert series(cli, "ooni-mismatches", *data) == [
            "2014-08-07,IT,AS3269,r,http://example.org/,true,false"
        ]
    for table, count in (("measurements", 6), ("reports", 4)):
        assert json.loads(cli("export", table, "--json").stdout)[0]["rows"] == count


def test_the_chart_of_anomalies_has_gaps_and_marks_thin_days(cli):
    many = [measurement(f"2022-10-09 00:00:0{n}", keys=BLOCKED if n else None) for n in range(5)]
    cli("build", loose("in", *many, measurement("2022-10-11 00:00:00")))
    drawn = gather(make_query("data"), "ooni-anomalies")
    [line] = drawn.charts[0].lines
    assert line.name == "Iran, Snowflake (torsf)"
    np.testing.assert_equal(line.daily("value", drawn.days), [80, np.nan, 0])
    np.testing.assert_equal(line.daily("partial", drawn.days), [0, np.nan, 1])
    cli("report", "--country", "ir")
    assert "CC BY-NC-SA 4.0" in Path("report.html").read_text()
