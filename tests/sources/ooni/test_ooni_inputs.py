"""Which tests' inputs are public, and what is counted of copies that disagree."""

import pytest

from tests.helpers.probes import PARTITION, books, entries, measurement, report
from tests.helpers.samples import loose
from tests.helpers.support import query

HOST = "bridge.example:443"


@pytest.mark.parametrize(
    ("test", "public"), [("obfs4_test", None), ("vanilla_tor", None), ("urlgetter", HOST)]
)
def test_only_a_listed_test_has_a_public_input(cli, test, public):
    hosts = [HOST, f"second.{HOST}"]
    yaml = report("r.yaml", *({"input": each} for each in hosts), test_name=test)
    cli("build", yaml, loose("json", *(measurement(test=test, input=each) for each in hosts)))
    expected = [public, public and hosts[1]]
    assert [each["input"] for each in entries()] == expected
    for partition in (PARTITION, "ooni-2024-01-01"):
        found = query(partition, "SELECT input FROM measurements ORDER BY input")
        assert found == [(each,) for each in expected]


def test_copies_that_disagree_are_counted(cli):
    in_time, too_early = (
        measurement(measurement_uid=f"20240101{hour}0000.1_IR_torsf_a") for hour in (13, 10)
    )
    cli("build", loose("in", in_time, too_early, in_time, too_early, too_early))
    assert query("ooni-2024-01-01", "SELECT verdict FROM measurements") == [("failure",)]
    assert books("ooni-2024-01-01") == [{"read": 5, "stored": 1, "repeats": 4, "conflicts": 2}]
