"""The scanner against stem, on every interval of real and generated descriptors."""

import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest
import stem.descriptor
from hypothesis import given, settings
from hypothesis import strategies as st
from stem.descriptor.extrainfo_descriptor import BridgeExtraInfoDescriptor

from netstrata.pipeline.sources import registry
from netstrata.pipeline.sources.tor.bridge_extra_infos.demo import descriptors
from netstrata.pipeline.sources.tor.extra_infos import scanner
from netstrata.pipeline.sources.tor.extra_infos.second_opinion import (
    agree,
    claims,
    stored_values,
)
from tests.helpers.samples import BRIDGES, FINGERPRINT, archive, descriptor, loose
from tests.helpers.support import file_of, finish


def assert_agrees_with_stem(database, read_by_stem):
    candidates = defaultdict(list)
    for found in read_by_stem:
        for claim in claims(found):
            key = (found.fingerprint, found.nickname, *claim.interval)
            candidates[key].append(((claim.precedence, str(found.published)), claim.values))
    with closing(sqlite3.connect(database)) as connection:
        stored = connection.execute(
            "SELECT hex(fingerprint), nickname, type, begin, end, precedence, published, intervals.id"
            " FROM intervals JOIN descriptors ON descriptor = descriptors.id"
        ).fetchall()
        assert sorted(row[:5] for row in stored) == sorted(candidates)
        for row in stored:
            copies = candidates[row[:5]]
            assert row[5:7] == max(rank for rank, _ in copies)
            values = stored_values(connection, row[7])
            assert any(agree(theirs, values) for rank, theirs in copies if rank == row[5:7])
        assert connection.execute("SELECT * FROM rejects").fetchall() == []


def test_every_real_descriptor(cli, real):
    folder = real / "bridge-extra-infos"
    cli("run", folder)
    by_month = defaultdict(list)
    for path in folder.glob("*/*"):
        for found in stem.descriptor.parse_file(str(path), "bridge-extra-info 1.3"):
            by_month[f"bridge-extra-infos-{found.published:%Y-%m}"].append(found)
    assert len(by_month["bridge-extra-infos-2019-02"]) == 5342
    assert len(by_month) == len(list(Path("data").glob("*/*.sqlite3"))) == 5
    for partition, found in by_month.items():
        assert_agrees_with_stem(file_of(partition), found)


@pytest.mark.parametrize(("bridges", "step"), [(8, 86400), (2, 14400), (1, 3600)])
def test_generated_months(cli, bridges, step):
    members = list(descriptors("2022-10", bridges, instances=1, step=step))
    cli("run", archive(f"{BRIDGES}.tar.xz", *members))
    assert_agrees_with_stem(
        file_of(BRIDGES), (BridgeExtraInfoDescriptor(text) for _, text in members)
    )


def test_spilling_to_disk_changes_nothing(cli, monkeypatch):
    path = archive(f"{BRIDGES}.tar", *descriptors("2022-10", 4, instances=0))
    cli("run", path)
    monkeypatch.setattr(scanner, "MEMORY_LIMIT", 20_000)
    cli("run", path, "--data", "spilled")
    assert (
        file_of(BRIDGES, ".sql.zst").read_bytes()
        == file_of(BRIDGES, ".sql.zst", "spilled").read_bytes()
    )


def breakdown(*keys):
    counts = st.dictionaries(st.sampled_from(keys), st.sampled_from([0, 4, 8, 24, 8000]))
    return st.none() | counts.map(lambda c: ",".join(f"{key}={n}" for key, n in c.items()))


# Few values, so that copies often meet and often tie.
windows = st.builds(
    "2022-10-{} 12:00:00 ({} s)".format,
    st.sampled_from(["02", "09", "10"]),
    st.sampled_from([86400, 86400, 90000]),
)
values = st.lists(st.sampled_from(["0", "9", "10", str(10**17)]), max_size=3).map(",".join)
histories = st.none() | st.builds("{} {}".format, windows, values)
any_descriptor = st.builds(
    descriptor,
    extra_info=st.sampled_from([f"one {FINGERPRINT}", f"two {FINGERPRINT}"]),
    published=st.sampled_from(["2022-10-09 12:00:00", "2022-10-10 18:00:00"]),
    write_history=histories,
    dirreq_read_history=histories,
    dirreq_stats_end=st.none() | windows,
    dirreq_v3_reqs=breakdown("ru", "us", "??"),
    dirreq_v3_resp=breakdown("ok", "busy"),
    bridge_stats_end=st.none() | windows,
    bridge_ips=breakdown("ir", "na"),
    bridge_ip_versions=breakdown("v4", "v6"),
    bridge_ip_transports=breakdown("<OR>", "<??>", "obfs4"),
)


@settings(max_examples=40)
@given(st.lists(st.lists(any_descriptor, min_size=1, max_size=4), min_size=2, max_size=3))
def test_any_descriptors_agree_with_stem_and_give_one_dump_however_they_are_split(groups):
    def dump_of(folder, batches):
        shutil.rmtree(folder, ignore_errors=True)
        partition = registry.partition_named(Path(folder), BRIDGES)
        for number, batch in enumerate(batches):
            finish("VerifyDump", partition, loose(f"{folder}/input-{number}", *batch), data=folder)
        return partition.dump.read_bytes()

    texts = [text for group in groups for text in group]
    assert dump_of("data", [texts]) == dump_of("split", groups[::-1])
    assert_agrees_with_stem(
        file_of(BRIDGES), [BridgeExtraInfoDescriptor(text.encode()) for text in texts]
    )
