"""Edge lists as people save them, and as they must not be taken."""

import bz2
import csv
import gzip
import io
import json
import lzma
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import netstrata
from netstrata.pipeline.graphs.inputs import text
from netstrata.pipeline.graphs.inputs.input import inputs_at
from netstrata.pipeline.graphs.inputs.layout import Choices

PLAIN = b"a,b\nb,c\nc,a\n"
TRIANGLE = [("a", "b"), ("b", "c"), ("c", "a")]


def read(content, **choices):
    Path("edges").write_bytes(content)
    (source,) = inputs_at(Path("edges"), Choices(**choices), ())
    batches = list(text.batches(source))
    return [
        arc
        for each in batches
        for arc in zip(each.sources.as_str(), each.targets.as_str(), strict=True)
    ]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN[:-1],
        *(
            PLAIN.replace(b",", separator)
            for separator in (b"\t", b";", b"|", b" ", b", ", b"  \t")
        ),
        *(PLAIN.replace(b"\n", ending) for ending in (b"\r\n", b"\r", b"\n\n", b"\n,\n", b" \n")),
        b"\xef\xbb\xbfSource,Target\r\n" + PLAIN,
        b"My links\n\nfrom,to\n" + PLAIN,
        b"My links,\nfrom,to\n" + PLAIN,
        b"#source,target\n" + PLAIN,
        b"# Directed graph, 3 edges\n# FromNodeId\tToNodeId\na\tb\n# more\nb c\nc\ta\n",
        b"% sym unweighted\na b 1\nb c 1\nc a 1\n",
        b'"","DST","Src"\n"1","b","a"\n"2","c","b"\n"3","a","c"\n',
        *(pack(PLAIN) for pack in (gzip.compress, bz2.compress, lzma.compress, zstandard.compress)),
    ],
)
def test_one_list_saved_in_many_ways(content):
    assert read(content) == TRIANGLE


def test_what_cannot_be_told_can_be_said():
    assert read(b"citing,cited\n" + PLAIN, header="yes") == TRIANGLE
    assert read(b"x,cited,citing\n1,b,a\n", columns=("citing", "cited")) == TRIANGLE[:1]
    assert read(b"source,target\n", header="no") == [("source", "target")]
    assert read(b"a:b\n", separator=":") == TRIANGLE[:1]
    assert read(b"as_a,as_b\n1,2\n2,3\n") == [("1", "2"), ("2", "3")]
    assert read(b"#tor,#vpn\n#vpn,x\n") == [("#tor", "#vpn"), ("#vpn", "x")]
    assert read(b"New York\tSt. Louis, MO\nA b\tc\n") == [
        ("New York", "St. Louis, MO"),
        ("A b", "c"),
    ]


NAMES = st.text(st.sampled_from('ab,;" \t\r\n#é|'), min_size=1, max_size=6)


@given(st.lists(st.tuples(NAMES, NAMES), max_size=20), st.sampled_from(",\t;"), st.integers(1, 40))
def test_any_quoted_names_are_read_however_the_blocks_fall(monkeypatch, arcs, separator, block):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(
        [("source", "target"), *arcs]
    )
    content = file.getvalue().encode()
    pieces = [content[at : at + block] for at in range(0, len(content), block)]
    monkeypatch.setattr(text, "chunks", lambda *_: pieces)
    assert read(content, separator=separator) == arcs


LONG = b"".join(b"%d,%d\n" % (n, n + 1) for n in range(1000))


@pytest.mark.parametrize("last", [b"7,8", b"7,1000", b'7,"x"'])
def test_a_long_list_may_lack_its_last_line_ending(last):
    assert read(LONG + last) == read(LONG + last + b"\n")
    assert len(read(LONG + last)) == 1001


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LONG[:-5], "seems to be cut short in line 1,000"),
        (LONG[:4096], "cut short"),
        (b"".join(b"%d,%04d\n" % (n, n) for n in range(200))[:-2], "seems to be cut short"),
        (gzip.compress(LONG)[:-9], "cut short"),
        (zstandard.compress(LONG)[:-9], "cut short"),
        (PLAIN + b"d", "line 4 does not have 2 fields"),
        (PLAIN + b"Doe, J,x\n" + PLAIN, "line 4 does not have 2 fields"),
        (PLAIN + b'"d,e\n', "line 4 has a quote that is never closed"),
        (PLAIN + b'"d"e,f\n', "line 4 goes on after a closing quote"),
        (PLAIN + b",e\n", "line 4 has no source"),
        (b"a:b\n", "pass --separator"),
        (b"1|2|-1\n2|3|-\n", "that of 2|3 is neither -1 nor 0"),
        (PLAIN.decode().encode("utf-16"), "UTF-16"),
        (b'<?xml version="1.0"?>\n<graphml>', "XML"),
        (b'{"nodes": [], "links": []}', "JSON"),
        (b"PAR1\x15\0\0\0", "cannot be read as Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_file_and_cause(compress, content, message):
    printed = compress(content, status=1).stderr
    assert "edges.txt" in printed
    assert message in printed
    assert not list(Path("data").glob("graphs/g/*/*"))


@pytest.mark.parametrize("is_zipped", [False, True])
def test_parquet(compress, ask, is_zipped):
    table = pa.table(
        {
            "weight": [0.5] * 3,
            "dst": [2, 3, None],
            "src": pa.array(["1", "2", "9"]).dictionary_encode(),
        }
    )
    parquet.write_table(table, "e.parquet")
    content = Path("e.parquet").read_bytes()
    compress(gzip.compress(content) if is_zipped else content)
    assert sorted(ask("edges")[1:]) == [("1", "2"), ("2", "3")]
    assert sorted(netstrata.Graph("g")) == ["1", "2", "3", "9"]


def test_a_bv_graph_keeps_its_numbers(graphs, compress, ask):
    base = graphs / "swh-example/compressed/example"
    compress(base, "--order", "keep")
    assert [name for (name,) in ask("nodes")[1:]] == list(map(str, range(24)))
    assert len(ask("edges")) == 1 + 28
    shutil.copy(f"{base}.properties", "cut.properties")
    Path("cut.graph").write_bytes(Path(f"{base}.graph").read_bytes()[:20])
    assert "cut.graph cannot be used" in compress(Path("cut.graph"), "--replace", status=1).stderr


def test_the_books_of_each_input_balance(cli):
    Path("in").mkdir()
    Path("in/1.csv").write_text("source,target\na,b\na,b\nlone,\n\n")
    Path("in/2.tsv").write_text("a\tb\nb\tb\n")
    cli("graph", "compress", "in", "--name", "g")
    summary = json.loads(Path("data/graphs/g/meta/compression.json").read_text())
    books = [each["books"] for each in summary["inputs"]]
    assert [(b["read"], b["stored"], b["repeats"], sum(b["skipped"].values())) for b in books] == [
        (5, 2, 1, 2),
        (2, 2, 0, 0),
    ]
    assert (summary["nodes"], summary["arcs"]) == (3, 2)
