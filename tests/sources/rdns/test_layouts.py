"""Scans and lists as other programs write them, and files that only look like them."""

import json

import polars as pl
import pytest

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.sources.rdns import blocks
from netstrata.pipeline.sources.rdns.block_list import read_blocks
from tests.helpers.scans import DAY, dotted, identity, ranges, rapid7, write

BLOCKS = [("192.0.2.0/24", 0xC0000200, "Acme Inc"), ("198.51.100.0/24", 0xC6336400, "Bolt")]


def listed(pattern):
    return "".join(
        pattern.format(
            cidr=cidr, first=dotted(n), last=dotted(n + 255), n=n, m=n + 255, owner=owner
        )
        + "\n"
        for cidr, n, owner in BLOCKS
    )


def read(tmp_path, text, columns=""):
    found = read_blocks(tmp_path / write("list", text), columns.split(",") if columns else [])
    return [(owner, dotted(start), end - start + 1) for owner, start, end in found.iter_rows()]


def owned_by(first, second):
    return [(first, "192.0.2.0", 256), (second, "198.51.100.0", 256)]


LISTS = {
    "vendors": '"cidr","hostmin","hostmax","vendor"\n' + listed('"{cidr}","x","y","{owner}"'),
    "GeoLite2": "network,autonomous_system_number,autonomous_system_organization\n1.0.0.0/8,1,\n"
    + listed("{cidr},64500,{owner}"),
    "IPinfo": "start_ip,end_ip,asn,name,domain\n::1,::2,AS1,Six,x.org\n"
    + listed("{first},{last},AS64500,{owner},a.example"),
    "ipcat": listed("{first},{last},{owner},http://a.example/"),
    "DB-IP": listed('{first},{last},64500,"{owner}"'),
    "iptoasn": "1.0.0.0\t1.0.0.9\t0\tNone\tNot routed\n"
    + listed("{first}\t{last}\t1\tUS\t{owner}"),
    "iptoasn in numbers": listed("{n}\t{m}\t64500\tUS\t{owner}"),
    "IP2Location": '"0","16777215","0.0.0.0/8","-","-"\n'
    + listed('"{n}","{m}","{cidr}","64500","{owner}"'),
    "our own export": "domain_stub,start,end\n" + listed("{owner},{n},{m}"),
    "comments": "# Clouds\n" + listed("{cidr},{owner}\n#10.0.0.0/8,Gone"),
    "JSON lines": listed('{{"network": "{cidr}", "as_name": "{owner}"}}'),
    "JSON": json.dumps([{"CIDR": cidr, "Owner": owner} for cidr, _, owner in BLOCKS], indent=1),
}
AWS = json.dumps(
    {
        "syncToken": "1",
        "prefixes": [{"ip_prefix": "192.0.2.0/24", "region": "eu-west-1", "service": "EC2"}],
        "ipv6_prefixes": [{"ipv6_prefix": "2001:db8::/32"}],
    },
    indent=2,
)
GOOGLE = [{"ipv6Prefix": "2001:db8::/32"}, {"ipv4Prefix": "198.51.100.0/24"}]
AZURE = {"changeNumber": 1, "values": [{"name": "Sql", "properties": {"addressPrefixes": ["198.51.100.0/24", "::/8"]}}]}  # fmt: skip


@pytest.mark.parametrize("name", LISTS)
def test_public_lists(tmp_path, name):
    assert read(tmp_path, LISTS[name]) == owned_by("Acme Inc", "Bolt")


@pytest.mark.parametrize(
    ("document", "owner"),
    [
        ({"syncToken": "1", "prefixes": GOOGLE}, "google"),
        (
            {"syncToken": "1", "prefixes": [p | {"service": "x"} for p in GOOGLE]},
            "googleusercontent",
        ),
        (AZURE, "azure"),
    ],
)
def test_the_clouds_lists_one_after_another(tmp_path, document, owner):
    assert read(tmp_path, AWS + json.dumps(document)) == owned_by("amazonaws", owner)


@pytest.mark.parametrize(
    ("text", "columns", "owners"),
    [
        (listed("{cidr},US,US-CA,San Jose,95141"), "1,=Ocean", ("Ocean", "Ocean")),
        (listed("{cidr}"), "1,=Ocean", ("Ocean", "Ocean")),
        (listed("{cidr},eu-west-1,{owner}"), "1,3", ("Acme Inc", "Bolt")),
        ("von;bis;Ort;Wer\n" + listed("{first};{last};Bonn;{owner}"), "von,bis,wer", ("Acme Inc", "Bolt")),
        (listed('{{"net": "{cidr}", "as": {{"who": "{owner}"}}}}'), "net,as.who", ("Acme Inc", "Bolt")),
    ],
)  # fmt: skip
def test_any_other_list_is_refused_until_its_columns_are_named(tmp_path, text, columns, owners):
    with pytest.raises(NetstrataError, match="--fill-columns"):
        read(tmp_path, text)
    assert read(tmp_path, text, columns) == owned_by(*owners)


@pytest.mark.parametrize(
    "text",
    [
        listed("{first},255.255.255.0,{owner}"),
        listed("{first},24,{owner}"),
        "10.0.0.0/8,Odd\n" + listed("{cidr},eu-west-1,{owner}") * 2,
    ],
    ids=["netmask", "length", "one odd row"],
)
def test_a_list_that_nearly_fits_is_refused(tmp_path, text):
    with pytest.raises(NetstrataError, match="--fill-columns"):
        read(tmp_path, text)


def test_one_odd_row_does_not_decide_a_lists_layout(tmp_path):
    text = "10.0.0.0,10.0.0.9,,http://odd.example/\n" + LISTS["ipcat"]
    with pytest.raises(NetstrataError, match=r"line 1: 10\.0\.0\.0 has no owner"):
        read(tmp_path, text)
    text = "10.0.0.0/8,Odd,a note\n" + listed("{cidr},{owner}")
    assert read(tmp_path, text) == [("Odd", "10.0.0.0", 2**24), *owned_by("Acme Inc", "Bolt")]


def test_the_columns_of_a_list_belong_to_the_partitions_options(cli):
    words = "build", write(f"{DAY}.json", [("1.1.1.1", "a.com")]), "--fill", write("aws.json", AWS)
    assert "takes BLOCK,OWNER" in cli(*words, "--fill-columns", "0,1", status=2).stderr
    cli(*words, "--fill-columns", "ip_prefix, service")
    assert ranges()[1] == ("EC2", "192.0.2.0", "192.0.2.255")
    assert "--fill-columns ip_prefix,service" in cli(*words, status=1).stderr


@pytest.mark.parametrize(
    ("text", "seems"),
    [
        ('{"name":"a.com","type":"a","value":"1.1.1.1"}\n' * 3 + rapid7([(1, "a.com")]), "forward DNS"),
        ("a.com. A 1.1.1.1\nb.com. CNAME a.com.\n", "forward DNS"),
        ('{"name":"1.1.1.1","status":"up"}\n', "fields of its own"),
        ('{"name":"1.1.1.1","value":"17"}\n', "fields of its own"),
        ("1.1.1.1,US\n1.1.1.2,DE\n1.1.1.3,a.com\n", "table of addresses"),
        ("1.1.1.1,ann@example.org\n", "table of addresses"),
        (AWS, "as --fill FILE"),
        (LISTS["GeoLite2"], "as --fill FILE"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("source", [(), ("--source", "rdns")], ids=["found", "named"])
def test_a_near_miss_is_told_what_it_seems_to_be(cli, text, seems, source):
    assert seems in cli("build", write(f"{DAY}.txt", text), *source, status=1).stderr


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("seen,client,via,name\n9,10.0.0.1,x.proxy.org,a.example.com\n", "Client,name"),
        ("9;10.0.0.1;x.proxy.org;a.example.com\n", "2,4"),
        ('{"host":"10.0.0.1","dns":{"ptr":["b.zed.org","a.example.com"]}}\n', "host,dns.ptr"),
        (pl.DataFrame({"n": ["a.example.com"], "client": ["10.0.0.1"]}), "client,1"),
    ],
)
def test_any_other_scan_is_read_once_its_columns_are_named(cli, text, columns):
    text.write_parquet(DAY) if isinstance(text, pl.DataFrame) else write(DAY, text)
    assert "--source rdns --scan-columns" in cli("build", DAY, status=1).stderr
    cli("build", DAY, "--source", "rdns", "--scan-columns", "client,nothing", status=1)
    cli("build", DAY, "--source", "rdns", "--scan-columns", columns)
    assert ranges() == [("example", "10.0.0.1", "10.0.0.1")]


def test_an_answer_in_an_unknown_form_is_no_failed_query(cli):
    line = '{"name":"10.0.0.1","status":"NOERROR","data":{"answers":[{"type":"PTR","to":"a.com"}]}}'
    assert "fields of its own" in cli("build", write(DAY, line), status=1).stderr
    later = write(DAY, rapid7([(1, "a.com")]) + line)
    assert "line 2: malformed line" in cli("build", later, "--strict", status=1).stderr


def test_an_alias_at_the_end_of_a_block_still_leads_to_its_name(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1)
    lines = [
        b"1.0.0.10.in-addr.arpa. PTR a.com.\n",
        b"2.0.0.10.in-addr.arpa. CNAME 2.small.org.\n",
        b"2.small.org. PTR b.com.\n",
        b"2.small.org. PTR c.com.\n",
    ]
    names = pl.concat(each()[0] for each in blocks.readings(lines, []))
    assert names["address"].to_list() == ["1.0.0.10.in-addr.arpa."] + ["2.0.0.10.in-addr.arpa."] * 3


def test_the_books_account_for_every_name(cli):
    names = [(1, "a.com"), (1, "x.a.com"), (1, "b.com"), (2, "b.com"), (3, "lan"), ("::1", "a.com")]
    cli("run", write(f"{DAY}.json", rapid7(names) + "oops\n\n"))
    assert identity()["inputs"][0]["books"] == {
        "read": 7,
        "stored": 2,
        "repeats": 2,
        "conflicts": 1,
        "skipped": {"IPv6": 1, "local name": 1},
        "rejected": 1,
        "rows": None,
    }
