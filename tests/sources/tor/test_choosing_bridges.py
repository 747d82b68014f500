"""--bridges takes fingerprints and nicknames, and keeps what was typed to itself."""

import json
import re
from hashlib import sha1
from pathlib import Path

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.sources.tor import bridges
from tests.helpers.samples import BRIDGES, FINGERPRINT, archive, descriptor, loose
from tests.helpers.support import file_of, manifest, outputs, query

REAL = "FEEDFACE" * 5
HASHED = sha1(bytes.fromhex(REAL)).hexdigest().upper()
words = st.binary(min_size=20, max_size=20).map(bytes.hex) | st.from_regex(
    r"[g-z]{6}[A-Z0-9]{0,13}", fullmatch=True
)


@pytest.mark.parametrize(
    "typed", [REAL, f"${REAL.lower()}", " ".join(re.findall("....", REAL)), HASHED, "MINE,Secret9"]
)
def test_the_bridge_is_found_and_what_was_typed_is_stored_nowhere(cli, typed):
    path = loose("in", descriptor(extra_info=f"mine {HASHED}"), descriptor())
    said = cli("run", path, "--bridges", typed, "--to", "store").output
    assert query(BRIDGES, "SELECT hex(fingerprint) FROM descriptors") == [(HASHED,)]
    stored = [said.encode()]
    for path in (Path(place, name) for place in ("data", "store") for name in outputs(place)):
        with (zstandard.open if path.suffix == ".zst" else open)(path, "rb") as file:
            stored.append(file.read())
    for secret in (REAL.encode(), b"SECRET9", bytes.fromhex(REAL).upper()):
        assert not any(secret in each.upper() for each in stored)


def test_a_choice_that_finds_nothing_builds_nothing(cli):
    result = cli("build", loose("in", descriptor()), "--bridges", "snowflak", status=1)
    assert "Nothing in them matches --bridges" in result.stderr


def test_a_word_of_another_form_is_not_repeated():
    with pytest.raises(UsageError, match="Word 2 of --bridges") as caught:
        bridges.select(f"obfs4 203.0.113.7:443 {REAL}", {})
    assert "203" not in str(caught.value)


@given(st.lists(words, min_size=1, max_size=3))
def test_a_selection_is_its_own_spelling_and_hides_its_words(typed):
    spelt = bridges.select(" ".join(typed), {})
    assert bridges.select(spelt, {}) == spelt == bridges.select("g", {"G": ",".join(typed[::-1])})
    assert not any(word.upper() in spelt.upper() for word in typed)


def test_one_bridge_covers_itself_however_it_is_named():
    real, hashed, other = (bridges.select(each, {}) for each in (REAL, HASHED, "AB" * 20))
    assert bridges.covers(real, hashed)
    assert bridges.covers(hashed, real)
    assert bridges.covers(HASHED, real)  # as 0.1.0 stored it
    assert bridges.covers("all", other)
    assert not bridges.covers(real, f"{hashed},{other}")
    assert not bridges.covers(real, "all")
    assert bridges.select(bridges.SNOWFLAKE.lower(), {}) == bridges.select("Snowflake", {})


def test_a_bridge_that_the_first_release_missed_is_found_on_the_next_run(cli):
    path = loose("in", descriptor(extra_info=f"mine {HASHED}"), descriptor())
    cli("build", path, "--bridges", FINGERPRINT)
    old = manifest(BRIDGES)
    old["identity"]["options"] = {"bridges": f"{FINGERPRINT},{REAL}"}
    old["identity"]["inputs"][0] |= {"books": None, "skipped": {"other_bridges": 1}}
    file_of(BRIDGES, ".manifest.json").write_text(json.dumps(old))
    cli("run", path, "--bridges", f"{REAL},{FINGERPRINT}")
    assert sorted(query(BRIDGES, "SELECT nickname FROM descriptors")) == [("example",), ("mine",)]
    assert REAL not in json.dumps(manifest(BRIDGES))


def test_a_month_in_which_a_chosen_bridge_did_not_report_is_built_and_says_so(cli):
    ours = descriptor(extra_info=f"ours {bridges.SNOWFLAKE_01}")
    absent = archive("bridge-extra-infos-2022-09.tar", descriptor())
    said = cli(
        "run", absent, loose("october", ours), "--bridges", "snowflake", "--to", "store"
    ).stderr
    assert "bridge-extra-infos-2022-09 have nothing of what was chosen" in said
    cli("pull", "store", "--data", "copy")
    rows = cli("series", "bandwidth-multi", "--months", "2022-09..2022-10", "--data", "copy").stdout
    assert bridges.SNOWFLAKE_01 in rows
    cli("report", "--data", "copy"), cli("export", "--data", "copy")
