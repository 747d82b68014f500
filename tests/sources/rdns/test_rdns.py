"""Building reverse DNS scans: formats, bad input, options, and the path that all sources share."""

import gzip
import json
import lzma
from ipaddress import ip_address
from pathlib import Path

import msgspec
import polars as pl
import pytest

from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.sources.rdns import blocks
from tests.helpers.scans import DAY, SCAN, database, identity, ranges, rapid7, write
from tests.helpers.support import REAL, call, content, query

NAMES = [
    ("10.0.0.2", "b.Example.COM."),
    ("10.0.0.1", "a.example.co.uk"),
    ("10.0.0.3", "ec2-3.eu-west-1.compute.amazonaws.com"),
    ("10.0.0.9", "ec2-9.compute-1.amazonaws.com"),
]
RANGES = [
    ("example", "10.0.0.1", "10.0.0.2"),
    ("amazonaws", "10.0.0.3", "10.0.0.3"),
    ("amazonaws", "10.0.0.9", "10.0.0.9"),
]


def rows(pattern):
    return "".join(
        pattern.replace("ASKED", f"{ip_address(ip).reverse_pointer}.")
        .replace("IP", ip)
        .replace("HOST", host)
        for ip, host in NAMES
    )


ANSWERS = '"status":"NOERROR","data":{"answers":[{"type":"CNAME","answer":"aa.aa.org."},{"type":"PTR","answer":"HOST"}]}'
FORMS = {
    "rapid7": rapid7(NAMES),
    "rapid7 reordered": rows('{"value":"HOST","type":"PTR","name":"IP"}\r\n\r\n'),
    "ipinfo": "\ufeff" + rows('{"ip": "IP", "hostname": "HOST"}\n').rstrip(),
    "zdns": rows('{"name":"IP","results":{"PTR":{' + ANSWERS + "}}}\n"),
    "old zdns": rows('{"name":"IP",' + ANSWERS + "}\n"),
    "massdns": rows(
        '{"name":"ASKED","type":"PTR","class":"IN","status":"NOERROR","data":{"answers":'
        '[{"ttl":1,"type":"PTR","class":"IN","name":"ASKED","data":"HOST"}]}}\n'
    ),
    "old massdns": rows('{"query_name":"ASKED","resp_type":"PTR","data":"HOST"}\n'),
    "massdns simple": rows("ASKED PTR HOST\n"),
    "massdns full": rows(
        ";; Server: 192.0.2.53:53\n\n;; QUESTION SECTION:\nASKED IN PTR\n\n;; ANSWER SECTION:\n"
        "ASKED 300 IN CNAME 1.0/25.ASKED\n1.0/25.ASKED\t300\tIN\tPTR\tHOST\n\n"
        ";; AUTHORITY SECTION:\n0.10.in-addr.arpa. 9 IN NS ns.aaa.org.\n\n"
    ),
    "names as asked": rows("ASKED,HOST\n"),
    "a note beside one row": rows("IP,HOST\n").replace("\n", ",see me\n", 1),
    "csv": "ip,hostname\n" + rows("IP,HOST\n"),
    "no header": rows("IP,HOST\n"),
    "no header, reversed": rows("HOST\tIP\n"),
    "excel": '\ufeffsep=;\r\n"Host Name";Note;"IP Address"\r\n' + rows('"HOST";"a;b";"IP"\r\n'),
    "titles and empty rows": "Our scan,,\n,,\n,IP,HOSTNAME\n" + rows(", IP , HOST \n,,\n\n"),
    "old mac": "ip,hostname\r" + rows("IP,HOST\r"),
    "windows title": "Relevé\nip,hostname\n".encode("cp1252") + rows("IP,HOST\n").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_ranges(cli, form):
    cli("build", write(f"{DAY}.gz", FORMS[form]), "--strict")
    assert ranges() == RANGES
    assert identity()["inputs"][0]["records"] == len(NAMES)


@pytest.mark.parametrize("pack", [bytes, lzma.compress])
def test_parquet(cli, pack):
    pl.DataFrame([*NAMES, ("::1", "a.b.org")], ["ip", "hostname"], orient="row").write_parquet("p")
    cli("build", write("scan_20201230[1].parquet", pack(Path("p").read_bytes())))
    assert ranges() == RANGES
    assert identity()["inputs"][0]["skipped"] == {"IPv6": 1}


def test_the_real_samples(cli):
    if not (folder := REAL / "rdns").is_dir():
        pytest.skip("the real data is not here")
    cli("build", folder / "rapid7-2020-12-30-40lines.json")
    assert {stub for stub, *_ in ranges()} == {"e-mobile"}
    assert query(database(), "SELECT sum(end - start + 1) FROM ip_ranges") == [(40,)]
    for kind in ("csv", "json"):
        cli("build", folder / f"ip_rdns_hostnames_sample.{kind}", "--data", kind)
    assert ranges("rdns-undated", "csv") == ranges("rdns-undated", "json")
    assert ("cloudflare-dns", "1.0.0.2", "1.0.0.3") in ranges("rdns-undated", "csv")


UNUSABLE = [
    ("2001:db8::1", "a.example.com", "IPv6"),
    ("10.0.1.256", "a.example.com", "not an IP address"),
    ("010.0.1.1", "a.example.com", "not an IP address"),
    ("10.0.1.1", "", "no hostname"),
    ("10.0.1.1", "router", "no label before the public suffix"),
    ("10.0.1.1", "co.uk.", "no label before the public suffix"),
    ("10.0.1.1", "1.1.0.10.IN-ADDR.ARPA.", "name in .arpa"),
    ("10.0.1.1", "printer.local", "local name"),
    ("10.0.1.1", "10.0.1.1", "not a hostname"),
    ("10.0.1.1", "a..com", "not a hostname"),
    ("10.0.1.1", "a\x1bb.com", "not a hostname"),
]


@pytest.mark.parametrize("blank", ["", "\n"], ids=["at once", "line by line"])
@pytest.mark.parametrize("kind", ["json", "csv"])
def test_unusable_lines_are_counted_by_reason(cli, kind, blank):
    names = NAMES + [(address, hostname) for address, hostname, _ in UNUSABLE]
    text = rapid7(names) if kind == "json" else "".join(f"{a},{h}\n" for a, h in names)
    assert "IPv6" in cli("build", write(f"{DAY}.{kind}", text + blank), "--json").stdout
    assert ranges() == RANGES
    (report,) = identity()["inputs"]
    reasons = [reason for *_, reason in UNUSABLE]
    assert report["skipped"] == {reason: reasons.count(reason) for reason in reasons}
    assert "public_suffix_list" in report["read_with"]
    assert query(database(), "SELECT place FROM rejects") == [("line 6",), ("line 7",)]


def test_other_record_types_and_failed_queries(cli):
    other = '{"name":"10.0.0.1","value":"a.aaa.com","type":"cname"}\n'
    failed = '{"name":"5.0.0.10.in-addr.arpa","results":{"PTR":{"status":"NXDOMAIN"}}}\n'
    cli("build", write(f"{DAY}-1.json", rapid7(NAMES) + other), write(f"{DAY}-2.json", failed))
    assert ranges() == RANGES
    skipped = sorted(list(each["skipped"]) for each in identity()["inputs"])
    assert skipped == [["no hostname"], ["not a PTR record"]]


@pytest.mark.parametrize("bad", [b'{"name":"10.', b"[1]", b'{"name":"\xff"}', b"{}", b"[" * 9999])
def test_a_bad_line_in_a_later_block_costs_only_itself(cli, monkeypatch, bad):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1)
    lines = rapid7((n, "host.example.com") for n in range(40_000)).encode().splitlines()
    lines[30_000] = bad
    path = write(f"{DAY}.json", b"\r\n".join(lines))
    assert "line 30001: malformed line" in cli("build", path, "--strict", status=1).stderr
    cli("build", path)
    assert query(database(), "SELECT start, end FROM ip_ranges") == [(0, 29_999), (30_001, 39_999)]


def test_a_stray_quote_costs_only_its_line(cli):
    cli("build", write(f"{DAY}.csv", 'ip,hostname\n"x,y\n' + rows("IP,HOST\n") + 'z",a.b.com\n'))
    assert ranges() == RANGES
    assert query(database(), "SELECT place FROM rejects") == [("line 2",), ("line 7",)]


def test_only_the_first_rejects_are_kept_and_all_are_counted(cli):
    cli("build", write(f"{DAY}.json", rapid7(NAMES) + "oops\n" * 1500))
    assert identity()["rows"]["rejects"] == 1000
    assert identity()["inputs"][0]["skipped"] == {"malformed line": 1500}


@pytest.mark.parametrize("kept", [0.001, 0.9, 0.99999])
def test_a_cut_gzip_fails_the_build(cli, kept):
    whole = gzip.compress(rapid7((n * 7, f"h.n{n}.com") for n in range(30_000)).encode())
    Path(name := f"{DAY}-1609286699-rdns.json.gz").write_bytes(whole[: int(len(whole) * kept)])
    assert f"{name} cannot be used: it is cut short" in cli("build", name, status=1).stderr
    assert not list(Path("data").rglob("*rdns-*"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FORMS["csv"].encode("utf-16"), "in UTF-16"),
        (json.dumps([{"ip": "1.1.1.1", "hostname": "a.com"}], indent=1), "one object on each line"),
        ("a,b,c\n1.1.1.1,a.com,b.com\n", "no columns named `ip` and `hostname`"),
        ("ip,hostname\n", "holds no line with an address"),
        ("ip,hostname\n1,a.com\n", "line 2: not an IP address"),
        (b"PAR1\x15\x04 and no more", "cut short or corrupt"),
    ],
)
def test_a_file_that_is_no_scan_is_refused_with_the_cause(cli, text, cause):
    assert cause in cli("build", write("scan", text), status=1).stderr


@pytest.mark.parametrize(
    ("gap", "is_joined"), [("0", False), ("4", False), ("5", True), ("ANY", True)]
)
def test_max_gap(cli, gap, is_joined):
    cli("build", write(f"{DAY}.json", [*NAMES, ("10.0.0.10", "example.org")]), "--max-gap", gap)
    middle = [("amazonaws", "10.0.0.3", "10.0.0.9")] if is_joined else RANGES[1:]
    assert ranges() == [RANGES[0], *middle, ("example", "10.0.0.10", "10.0.0.10")]


def test_any_gap_can_span_every_address(cli):
    ends = [("0.0.0.0", "a.com"), ("255.255.255.255", "a.com")]
    for number, name in enumerate(ends):
        cli("build", write(f"{DAY}-{number}.json", [name]), "--max-gap", "any")
    assert ranges() == [("a", "0.0.0.0", "255.255.255.255")]
    assert query(database(), "SELECT * FROM unobserved") == [(1, 2**32 - 2, "inferred")]


def test_a_list_fills_only_what_the_scan_missed(cli):
    listed = "\ufeffClouds;;\r\nOwner;Region;CIDR\r\nWide;x;10.0.0.0/28\r\nNarrow;x;10.0.0.8/30\r\nSix;x;2001:db8::/32\r\n"
    cli("build", scan := write(f"{DAY}.json", NAMES), "--fill", write("blocks.csv", listed))
    assert [(stub, start[7:], end[7:]) for stub, start, end in ranges()] == [
        ("Wide", "0", "0"),
        ("example", "1", "2"),
        ("amazonaws", "3", "3"),
        ("Wide", "4", "7"),
        ("Narrow", "8", "8"),
        ("amazonaws", "9", "9"),
        ("Narrow", "10", "11"),
        ("Wide", "12", "15"),
    ]
    assert "with the --fill file" in cli("build", scan, status=1).stderr


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("cidr,owner\n10.0.0.0/8,a\n10.0.0.1/24,b\n", "line 3: '10.0.0.1/24' is not a block"),
        ("cidr,owner\n10.0.0.0/8,\x1b[32ma\n", "line 2: the owner has a control character"),
        ("cidr,owner\n10.0.0.0/8,\n", "line 2: 10.0.0.0/8 has no owner"),
        ("prefix,region,service\n10.0.0.0/8,eu,EC2\n", "columns named `cidr` and `owner`"),
        ("cidr,owner\n10.0.0.0/8,a\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_bad_list_stops_the_build(cli, listed, message):
    words = "build", write(f"{DAY}.json", NAMES), "--fill", write("blocks.csv", listed)
    assert message in cli(*words, status=1).stderr


def test_wrong_options(cli):
    scan = write(f"{DAY}.json", NAMES)
    assert "a number of addresses" in cli("build", scan, "--max-gap", "-1", status=2).stderr
    assert "is not a file" in cli("build", scan, "--fill", "nothing.csv", status=2).stderr


def test_scans_are_dumped_verified_uploaded_and_pulled(cli):
    scans = write(f"{DAY}.json.gz", NAMES), write("ours.csv", FORMS["csv"])
    call("netstrata", "run", *scans, "--max-gap", "9", "--to", "store", "--workers", 2)
    cli("verify", "store")
    cli("verify", "data")
    cli("pull", "store", "--data", "copy")
    for scan in (SCAN, "rdns-undated"):
        assert content(database(scan, "copy")) == content(database(scan))
    status = cli("status", "--data", "copy")
    assert "rdns-undated" in status.stdout
    assert "Missing" not in status.stderr
    assert "2 already complete" in cli("run", "--to", "store").stderr


def test_luigi_builds_two_scans_with_two_workers():
    pl.DataFrame(NAMES, ["ip", "hostname"], orient="row").write_parquet("ours.parquet")
    inputs = json.dumps([write(f"{DAY}.json.gz", NAMES), "ours.parquet"])
    words = "--inputs", inputs, "--max-gap", "any", "--workers", 2, "--local-scheduler"
    call("luigi", "--module", "netstrata.tasks", "Build", *words)
    assert ranges() == ranges("rdns-undated") == [RANGES[0], ("amazonaws", "10.0.0.3", "10.0.0.9")]


def test_a_file_in_which_the_first_release_found_nothing_is_read_again(cli):
    cli("build", scan := write(f"{DAY}.json", FORMS["massdns"]))
    query(database(), "DELETE FROM ip_ranges")
    path = database().with_suffix(".manifest.json")
    old = json.loads(path.read_text())
    old["identity"]["rows"]["ip_ranges"] = 0
    old["identity"]["inputs"][0] |= {"books": None, "records": 0}
    old["history"]["database"] = msgspec.to_builtins(digest(database()))
    path.write_text(json.dumps(old))
    cli("run", scan)
    assert ranges() == RANGES
    assert identity()["inputs"][0]["books"]["stored"] == len(NAMES)


def test_parts_of_one_scan_merge_and_different_scans_do_not(cli):
    for data, name, names in (("a", DAY, NAMES[::2]), ("b", DAY, NAMES[1::2]), ("c", "x", NAMES)):
        cli("run", write(f"{name}.json", names), "--data", data)
    a, b, c = (next(Path(data).rglob("*.sql.zst")) for data in "abc")
    cli("merge", "both.sqlite3", a, b)
    assert (
        content(Path("both.sqlite3"))["ip_ranges"]
        == content(database("rdns-undated", "c"))["ip_ranges"]
    )
    assert "different scans" in cli("merge", "both.sqlite3", c, status=1).stderr
    assert "example" in cli("lookup", "10.0.0.1", "--data", "both.sqlite3").stdout
