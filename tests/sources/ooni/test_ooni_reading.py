"""Cutting files into documents, loading YAML, and reading names."""

import base64
import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from netstrata.pipeline.core.times import day_range
from netstrata.pipeline.sources.ooni import documents, names
from netstrata.pipeline.sources.ooni.documents import Unreadable, json_documents, yaml_documents
from netstrata.pipeline.sources.ooni.loading import load

TRICKY = ["1e3", "12e45678", "089", "0o7", "-.5", "1.0e3", "NO", "~", "0x1f", "1_0", "a: &b *b"]
TEXTS = st.text(max_size=30) | st.sampled_from(TRICKY) | st.text("01.e+-xo \n'#,", max_size=8)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**17), 10**17)
    | st.floats(allow_nan=False)
    | TEXTS
    | st.binary(max_size=80),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
)


def as_json(value):
    return json.loads(
        json.dumps(
            value, default=lambda b: {"format": "base64", "data": base64.b64encode(b).decode()}
        )
    )


@given(
    st.dictionaries(TEXTS, VALUES, max_size=5), st.sampled_from([None, True, False]), st.booleans()
)
def test_loading_gives_back_what_pyyaml_wrote(value, flow, unicode):
    text = yaml.dump(value, default_flow_style=flow, allow_unicode=unicode, sort_keys=False)
    expected = repr(as_json(yaml.safe_load(text)))
    assert repr(load(text.encode())) == expected


@given(st.text("ab:- \n[]{},&*!'\"?#|>%\\u0d8", max_size=40))
def test_any_text_is_loaded_or_set_aside(text):
    with suppress(Unreadable):
        json.dumps(load(text.encode()))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((f"[{token}]", [token]) for token in TRICKY[:7]),
        ("{1e3: a, 2: b, null: c}", {"1e3": "a", "2": "b", "null": "c"}),
        ('"\\uD83D\\uDE00 \\uD83D"', "😀 \ufffd"),
        ("!!set {b: null, a: null}", ["b", "a"]),
        (
            "[!!python/unicode 12, !!python/long '5', !!python/tuple [1], !!float '1.5']",
            ["12", 5, [1], 1.5],
        ),
        ("!!python/object/apply:os.getcwd []", []),
        ("[&a [1], *a]", [[1], [1]]),
    ],
)
def test_what_old_reports_hold(text, value):
    assert load(text.encode()) == value


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (BOMB, "aliases repeat"),
        ("- &a [x]\n" + "- &a [*a, *a]\n" * 60, "aliases repeat"),
        (f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 1000}]", "aliases repeat"),
        ("&a [*a]", "not valid"),
        ("[" * 100_000, "nested|not valid"),
        ("[" * 150 + "]" * 150, "nested"),
        ("- " * 100_000, "nested"),
        ("? - " * 100_000, "nested"),
        ("".join(f"{' ' * n}a:\n" for n in range(3000)), "nested"),
        ("a: 1\0\nb: 2", "not valid"),
        (f"- &a {'[' * 60}{']' * 60}\n- {'[' * 60}*a{']' * 60}", "nested"),
    ],
    ids=range(11),
)
def test_hostile_documents_are_refused(text, reason):
    with pytest.raises(Unreadable, match=reason):
        load(text.encode())


def in_blocks(content, size):
    return [content[start : start + size] for start in range(0, len(content), size)]


@given(
    st.lists(st.dictionaries(TEXTS, TEXTS, min_size=1, max_size=3), max_size=4),
    st.integers(3, 50),
    st.booleans(),
)
def test_documents_are_found_wherever_blocks_end(values, size, has_ends):
    text = yaml.dump_all(
        values, explicit_start=True, explicit_end=has_ends, default_flow_style=False
    )
    found = list(yaml_documents(in_blocks(text.encode(), size)))
    assert [load(each.text) for each in found if not each.fault] == values
    assert [text.split("\n")[each.line - 1] for each in found] == ["---"] * len(values)
    for indent in (None, 1):
        text = "\n".join(json.dumps(each, indent=indent) for each in values)
        assert [
            json.loads(d.text) for d in json_documents(in_blocks(text.encode(), size))
        ] == values


def test_an_oversized_document_costs_only_itself(monkeypatch):
    monkeypatch.setattr(documents, "YAML_LIMIT", 100)
    found = yaml_documents(in_blocks(b"---\na: 1\n---\nb: %s\n---\nc: 1\n" % (b"x" * 500), 64))
    assert [(each.line, bool(each.fault)) for each in found] == [(1, False), (3, True), (5, False)]


@pytest.mark.parametrize(
    ("name", "asn", "role"),
    [
        ("http_requests-2014-08-07T141050Z-AS3269-backend.yamloo", "AS3269", "backend"),
        ("http_requests-2014-08-07T141050Z-AS3269.yamloo", "AS3269", "probe"),
        ("report-http_requests-2014-08-07T141050Z.yamloo", None, "probe"),
        ("20140807T141050Z-AS3269-http_requests-v1-probe.yaml.gz", "AS3269", "probe"),
    ],
)
def test_file_names(name, asn, role):
    expected = {
        "start_time": 1407420650,
        "probe_asn": asn,
        "test_name": "http_requests",
        "role": role,
    }
    assert names.file_facts(name) == expected


def test_every_published_name_is_its_own_canonical_name(real):
    for name in (real.parent / "ooni/legacy/published-report-filenames.txt").read_text().split():
        facts = names.file_facts(name)
        assert f"{names.archive_name(facts, facts['role'])[11:]}.yaml.gz" == name


@pytest.mark.parametrize(
    ("text", "first", "count"),
    [
        ("2016", "2016-01-01", 366),
        ("2016-02", "2016-02-01", 29),
        ("2015-W01", "2014-12-29", 7),
        ("2016-02-27-2016-03-01", "2016-02-27", 3),
        ("2016-02-27..2016-03-01", "2016-02-27", 4),
    ],
)
def test_luigis_date_intervals(text, first, count):
    days = day_range(text)
    assert (days[0], len(days)) == (first, count)
