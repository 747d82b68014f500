"""Looking up addresses, and exporting scans."""

import re
import subprocess
import sys
from ipaddress import IPv4Address
from pathlib import Path

import maxminddb
import numpy as np
import pandas as pd
import polars as pl
import pytest

from netstrata import Owner, Owners
from netstrata.pipeline.core.errors import UsageError
from tests.helpers.scans import DAY, SCAN, database, dotted, write
from tests.helpers.support import program, query


@pytest.fixture
def scans(cli):
    old = write("2019-01-01.json", [("1.0.0.1", "old.com"), ("2.0.0.1", "gone.com")])
    new = write(f"{DAY}.json", [("1.0.0.1", "new.com"), ("1.0.0.3", "new.com"), (9, "=1+1.com")])
    undated = write("ours.json", [("1.0.0.1", "ours.com"), ("3.0.0.1", "ours.com")])
    cli("build", old, new, undated, "--max-gap", 1, "--workers", 1)


def test_the_newest_scan_that_has_an_address_answers(cli, scans):
    asked = "3.0.0.1", "1.0.0.2", "9.9.9.9", "2.0.0.1", "::1", "1.0.0.1"
    assert cli("lookup", *asked, "--details").stdout.splitlines() == [
        "address,stub,basis,scan",
        "3.0.0.1,ours,observed,undated",
        f"1.0.0.2,new,inferred,{DAY}",
        "9.9.9.9,,,",
        "2.0.0.1,gone,observed,2019-01-01",
        "::1,,,",
        f"1.0.0.1,new,observed,{DAY}",
    ]
    assert cli("lookup", "1.0.0.1", "--scan", "2019-01-01").stdout == "address,stub\n1.0.0.1,old\n"


@pytest.mark.parametrize("repeats", [1, 30_000], ids=["singly", "by arrays"])
def test_a_stream_is_answered_line_for_line(cli, scans, repeats):
    lines = "\ufeffIP\r\n" + '"1.0.0.1"\r\n\r\n=cmd()\r\n0.0.0.9\r\n3.0.0.1\r\n' * repeats
    result = cli("lookup", input=lines.rstrip().encode(), status=1)
    rows = "1.0.0.1,new\n,\n'=cmd(),\n0.0.0.9,'=1+1\n3.0.0.1,ours\n"
    assert result.stdout.splitlines() == ("address,stub\n" + rows * repeats).splitlines()
    assert "Line 4: '=cmd()' is not an IP address" in result.stderr


@pytest.mark.parametrize("repeats", [1, 10_000], ids=["singly", "by arrays"])
def test_an_address_may_have_a_port(cli, scans, repeats):
    rows = "1.0.0.1:443,new\n[::ffff:2.0.0.1]:80,gone\n[2001:db8::1]:9001,\n" * repeats
    assert cli("lookup", input=re.sub(",.*", "", rows)).stdout == "address,stub\n" + rows
    assert "is not an IP" in cli("lookup", "1.0.0.1:https", status=2).stderr


LOG = [
    (b'1.0.0.1 - - [10/Oct/2020:13:55:36 +0000] "GET /\xff\0" "Chrome/3.0.0.1"', b"new"),
    (b'2001:db8::1 - - "GET /" 200 "http://1.0.0.1/"', b"-"),
    (b"Oct 10 13:55:36 sshd[9]: std::bad Agent/3.0.0.1 closed by 2.0.0.1:4242.", b"gone"),
    (b"oid 1.0.0.1.5 and 999.0.0.1 remote=/::ffff:3.0.0.1", b"ours"),
    (b"", b"-"),
]


@pytest.mark.parametrize("repeats", [1, 6000], ids=["singly", "by arrays"])
def test_the_lines_of_a_log_stay_as_they_are_and_gain_an_owner(cli, scans, repeats):
    log = b"".join(line + b"\r\n" for line, _ in LOG[::-1]) * repeats
    expected = b"".join(b"%s\t%s\r\n" % each for each in LOG[::-1]) * repeats
    assert cli("lookup", "--annotate", input=log).stdout_bytes == expected
    chosen = cli("lookup", "--field", 2, "--details", input="2.0.0.1 1.0.0.2,\n2.0.0.1").stdout
    assert chosen == f"2.0.0.1 1.0.0.2,\tnew\tinferred\t{DAY}\n2.0.0.1\t-\t-\t-\n"


def test_a_pipe_is_answered_as_lines_arrive_and_with_nothing_heavy_loaded(scans):
    command = [sys.executable, "-X", "importtime", program("netstrata"), "lookup"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with Path("imports").open("w") as log, subprocess.Popen(command, **pipes, stderr=log) as child:
        assert child.stdout.readline() == b"address,stub\n"
        for address, stub in ((b"1.0.0.1", b"new"), (b"2.0.0.1", b"gone")):
            child.stdin.write(address + b"\n")
            child.stdin.flush()
            assert child.stdout.readline() == b"%s,%s\n" % (address, stub)
    loaded = {line.split()[-1] for line in Path("imports").read_text().splitlines()}
    assert "sqlite3" in loaded
    assert not loaded & {"polars", "numpy", "luigi"}


def test_wrong_lookups(cli, scans):
    for words, message in (
        (["1.0.0"], "'1.0.0' is not an IP address"),
        (["1.0.0.1", "--scan", "2001-01-01"], f"It has: {DAY}, 2019-01-01, undated"),
        (["1.0.0.1", "--data", "nothing"], "nothing does not exist"),
        (["1.0.0.1", "--data", "ours.json"], "has no reverse DNS scan"),
    ):
        result = cli("lookup", *words, status=2)
        assert message in result.stderr
        assert not result.stdout
    assert "UTF-16" in cli("lookup", input="1.0.0.1".encode("utf-16"), status=1).stderr
    database().unlink()
    assert "is missing" in cli("lookup", "1.0.0.1", status=1).stderr


@pytest.mark.parametrize("by_arrays", [False, True])
def test_python_takes_text_numbers_and_columns(scans, by_arrays):
    texts, numbers = ["2.0.0.1", "9.9.9.9", "1.0.0.2"], [2**25 + 1, 7, 2**24 + 2]
    with Owners("data") as owners:
        assert owners.prefers_arrays(10**9 * by_arrays) == by_arrays
        for one in ("1.0.0.2", IPv4Address("1.0.0.2"), numbers[2], np.uint32(numbers[2])):
            assert owners.one(one) == Owner("new", "inferred", DAY)
        with pytest.raises(UsageError, match="not an IP address"):
            owners.one(2**32)
        for many in (
            *(
                kind(values)
                for kind in (list, np.array, pl.Series, pd.Series)
                for values in (texts, numbers)
            ),
            map(IPv4Address, texts),
            ["2.0.0.1", None, " ::ffff:1.0.0.2"],
            [numbers[0], -1, numbers[2]],
        ):
            assert owners.many(many)["stub"].to_list() == ["gone", None, "new"]
        assert owners.many([], details=True).columns == ["address", "stub", "basis", "scan"]


def test_export_keeps_scans_apart(cli, scans):
    cli("export", "--format", "csv")
    assert Path(f"export/{SCAN}.ip_ranges.csv").read_text() == (
        "domain_stub,start,end\n'=1+1,9,9\nnew,16777217,16777219\n"
    )
    assert "ours" in Path("export/rdns-undated.ip_ranges.csv").read_text()
    assert f"{SCAN}.ip_ranges or" in cli("export", "-o", "all.mmdb", status=2).stderr
    cli("export", "ip_ranges", "--days", DAY, "-o", "one.parquet")
    assert pl.read_parquet("one.parquet").rows() == [("=1+1", 9, 9), ("new", 2**24 + 1, 2**24 + 3)]
    cli("export", "ip_ranges", "--data", database("rdns-undated"), "-o", "ours.csv")
    assert "Only ip_ranges" in cli("export", f"{SCAN}.rejects", "-o", "x.mmdb", status=2).stderr


def test_an_mmdb_file_with_wide_links_and_long_owners(cli):
    owners = {n << 24: "é" * size + "x" for n, size in enumerate([13, 14, 141, 142, 32_910])}
    owners |= {(9 << 24) + 256 * n: f"{n}x" * 15_000 for n in range(320)}
    listed = "cidr,owner\n" + "".join(f"{dotted(n)}/24,{owner}\n" for n, owner in owners.items())
    cli("build", write("s.json", [("200.0.0.1", "a.com")]), "--fill", write("blocks.csv", listed))
    cli("export", "-o", "owners.mmdb")
    with maxminddb.open_database("owners.mmdb", maxminddb.MODE_MMAP_EXT) as reader:
        assert reader.metadata().record_size == 32
        assert {n: reader.get(dotted(n + 255))["domain_stub"] for n in owners} == owners


def test_a_scan_without_ranges_has_only_misses(cli):
    cli("build", write("s.json", [("1.1.1.1", "a.com")]))
    query(database("rdns-undated"), "DELETE FROM ip_ranges")  # as the first release could make it
    cli("export", "-o", "owners.mmdb")
    with maxminddb.open_database("owners.mmdb") as reader, Owners() as owners:
        assert reader.get("0.0.0.0") is None
        assert owners.many(range(50_000))["stub"].null_count() == 50_000


def test_series_and_the_report_pass_over_scans(cli, scans):
    assert "nothing to draw" in cli("report", status=1).stderr
    cli("demo", "--data", ".")
    assert cli("series", "proxy-type").stdout.count("\n") > 10
    cli("report")
    assert "rdns-undated" in cli("status").stdout
