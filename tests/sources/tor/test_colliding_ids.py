"""Instances whose ids collide keep their own rows, with the same ids in any order."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stem.descriptor.extrainfo_descriptor import BridgeExtraInfoDescriptor

from netstrata.pipeline.sources.tor.extra_infos import ids
from tests.helpers.samples import BRIDGES, FINGERPRINT, descriptor, loose
from tests.helpers.support import content, file_of, finish, query
from tests.sources.tor.test_against_stem import assert_agrees_with_stem

REQUESTS = """
    SELECT nickname, reqs FROM dir_reqs
    JOIN intervals ON interval = intervals.id JOIN descriptors ON descriptor = descriptors.id
    ORDER BY 1
"""
rivals = st.builds(
    descriptor,
    extra_info=st.sampled_from([f"{name} {FINGERPRINT}" for name in "abcd"]),
    published=st.sampled_from(["2022-10-10 18:00:00", "2022-10-10 19:00:00"]),
    read_history=st.none(),
    write_history=st.sampled_from([f"2022-10-{day} 12:00:00 (86400 s) 1,2" for day in ("09", 10)]),
    dirreq_v3_resp=st.sampled_from(["ok=8", "ok=16"]),
)


def twins():
    """Two nicknames whose intervals have the same ids."""
    seen, number = {}, 0
    while (key := ids.instance_hash(f"twin{number}", FINGERPRINT) >> 3) not in seen:
        seen[key], number = f"twin{number}", number + 1
    return sorted([seen[key], f"twin{number}"])


def test_twins_in_one_month_and_in_two_keep_their_requests(cli):
    one, two = twins()
    first = descriptor(extra_info=f"{one} {FINGERPRINT}")
    second = descriptor(extra_info=f"{two} {FINGERPRINT}", dirreq_v3_resp="ok=54")
    cli("run", loose("both", first, second))
    assert query(BRIDGES, REQUESTS) == [(one, 100), (two, 50)]

    later = second.replace("published 2022-10-10", "published 2022-11-01")
    texts = (text.replace("2022-10-10", "2022-10-31") for text in (first, later))
    cli("run", loose("months", *texts), "--data", "apart")
    cli("merge", "merged.sqlite3", *Path("apart").glob("*/*.sql.zst"))
    assert query(Path("merged.sqlite3"), REQUESTS) == [(one, 100), (two, 50)]


@settings(max_examples=25)
@given(st.lists(st.lists(rivals, min_size=1, max_size=3), min_size=2, max_size=3))
def test_any_order_gives_one_database_where_nearly_all_ids_collide(groups):
    def built(folder, batches):
        shutil.rmtree(folder, ignore_errors=True)
        for number, batch in enumerate(batches):
            finish("BuildDatabase", BRIDGES, loose(f"{folder}/{number}", *batch), data=folder)
        return content(file_of(BRIDGES, data=folder))

    texts, usual = [text for group in groups for text in group], ids._hash
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ids, "instance_hash", lambda nickname, _: int(nickname == "d"))
        patch.setattr(ids, "_hash", lambda text: usual(text) % 64)  # so do the spare ones
        assert built("data", [texts]) == built("split", groups)
    assert_agrees_with_stem(
        file_of(BRIDGES, data="split"), [BridgeExtraInfoDescriptor(text.encode()) for text in texts]
    )
