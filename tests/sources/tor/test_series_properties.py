"""What holds of the series for any reports."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netstrata import series
from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE_01, SNOWFLAKE_02
from tests.helpers.figures import at, build, merged, report
from tests.helpers.samples import archive, window

# Around the turn of the month, and on a coarse grid, so that intervals repeat and overlap.
days, hours = st.integers(29, 33), st.sampled_from([0, 7.5, 13.37])
lengths = st.sampled_from([3600, 86400, 87151])
counts = st.integers(1, 10**6)
BRIDGE_SERIES = [f"userstats-bridge-{kind}-multi" for kind in ("transport", "combined")]


@st.composite
def descriptors(draw):
    day, hour = draw(days), draw(hours)
    step = draw(st.sampled_from([900, 86400]))
    values = ",".join(map(str, draw(st.lists(st.integers(0, 10**13), min_size=1, max_size=3))))
    return report(
        day,
        hour,
        by=draw(st.sampled_from(["flakey1", "flakey2"])),
        length=draw(lengths),
        published=at(day + draw(st.integers(0, 1)), 20),
        bridge_ip_transports=draw(st.sampled_from([None, "snowflake=40,<OR>=8"])),
        write_history=f"{at(day, hour)} ({step} s) {values}",
        **draw(st.dictionaries(st.sampled_from(["ru", "ir", "na"]), counts)),
    )


windows = st.builds(
    lambda day, hour, count: window(
        snowflake_stats_end=f"{at(day, hour)} (86400 s)", snowflake_ips=f"US={count}"
    ),
    days,
    hours,
    counts,
)


def built(source, records, months):
    """Each record goes into the archive of each of its months."""
    folder = Path(tempfile.mkdtemp(dir="."))
    for month in dict.fromkeys(month for some in months for month in some):
        held = [record for record, some in zip(records, months, strict=False) if month in some]
        if held:
            build(archive(folder / f"{source}-{month}.tar", *held), data=folder / "data")
    return folder / "data"


@settings(max_examples=25)
@given(st.dictionaries(st.tuples(days, hours, lengths), counts, min_size=1, max_size=6))
def test_spreading_over_days_conserves_totals(stated):
    reports = [
        report(
            day,
            hour,
            of=SNOWFLAKE_02,
            length=length,
            ru=count,
            read_history=f"{at(day, hour)} ({length} s) {count}",
        )
        for (day, hour, length), count in stated.items()
    ]
    data = built("bridge-extra-infos", reports, [["2022-10"]] * len(reports))
    users, bandwidth = series(BRIDGE_SERIES[0], data), series("bandwidth-multi", data)
    rounding = 0.005 * len(users) + 1e-6
    assert users["users"].sum() == pytest.approx(sum(stated.values()) / 10, abs=rounding)
    assert bandwidth["bytes"].sum() == pytest.approx(sum(stated.values()), abs=rounding)
    seconds = sum(length for *_, length in stated)
    assert users["coverage"].sum() == pytest.approx(seconds / 86400, abs=rounding)
    assert SNOWFLAKE_01 not in users["fingerprint"]


@pytest.mark.parametrize(
    ("source", "records", "names"),
    [
        ("bridge-extra-infos", descriptors(), [*BRIDGE_SERIES, "bandwidth-multi"]),
        ("snowflakes", windows, ["proxy-country", "client-match"]),
    ],
)
@settings(max_examples=12)
@given(drawn=st.data())
def test_splitting_records_into_other_archives_changes_nothing(source, records, names, drawn):
    records = drawn.draw(st.lists(records, min_size=4, max_size=12))
    some_months = st.lists(
        st.sampled_from(["2022-10", "2022-11", "2024-05"]), min_size=1, max_size=2
    )
    together = built(source, records, [["2022-10"]] * len(records))
    apart = built(source, records, [drawn.draw(some_months) for _ in records])
    one_file = merged(source, apart, apart.parent / "merged.sqlite3")
    for name in names:
        expected = series(name, together).rows()
        assert series(name, apart).rows() == expected
        assert series(name, one_file).rows() == expected
