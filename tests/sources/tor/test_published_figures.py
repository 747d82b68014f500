"""The figures that the Snowflake paper and Tor Metrics published for the same real files."""

import re

import pytest

from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE_01
from tests.helpers.figures import build, columns, table
from tests.helpers.samples import loose

EARLY, LATE = (f"bridge-extra-infos/2019-02-06-{part}" for part in ("early", "late"))
STATUSES = "bridge-statuses-2019-02.tar.xz"


def published(real, name, **wanted):
    rows = table((real / "expected" / name).read_text())
    return [row for row in rows if wanted.items() <= row.items()]


def assert_within_one(ours, theirs):
    assert ours.keys() == theirs.keys()
    assert {key: int(ours[key]) for key in ours} == pytest.approx(
        {key: int(theirs[key]) for key in theirs}, abs=1
    )


def test_snowflake_users_and_bandwidth_are_the_papers(real, cli):
    build(real / EARLY, real / LATE)
    name = "userstats-bridge-transport-multi"
    ours = table(cli("series", name, "--days", "2019-02-05").stdout)
    assert ours == published(real, f"{name}.csv", date="2019-02-05", fingerprint=SNOWFLAKE_01)
    assert ours[0]["users"] == "3.96"

    ours = table(cli("series", "bandwidth-multi", "--days", "2019-02-01..2019-02-04").stdout)
    theirs = published(real, "bandwidth-multi.csv", fingerprint=SNOWFLAKE_01)
    assert ours == [row for row in theirs if "2019-02-01" <= row["date"] <= "2019-02-04"]
    assert len(ours) == 16


def test_proxies_are_the_papers_and_matches_are_spread_over_days(real, cli):
    build(real / "snowflakes")
    for name in ("proxy-type", "proxy-nat-type"):
        ours = table(cli("series", name, "--days", "2019-08-07").stdout)
        assert ours == published(real, f"{name}.csv", date="2019-08-07")
        assert ours[0]["unique_ips"] == "978.47"
    matches = cli("series", "client-match", "--days", "2019-08-07")
    assert columns(matches, "matched_count") == [("782.77",)]  # the paper's 1256 counts twice


def test_all_bridges_users_by_transport_and_version_are_tor_metrics(real, cli):
    build(real / EARLY, real / STATUSES)
    for key, other in (("transport", "version"), ("version", "transport")):
        result = cli("series", f"userstats-bridge-{key}", "--provisional")
        assert result.stdout.startswith(
            f"date,{key},users,frac,status_hours,source,provisional\n2019-02-05,,47514,79,14,netstrata,true\n"
        )
        theirs = published(real, "clients.csv", node="bridge", country="", **{other: ""})
        assert_within_one(
            dict(columns(result, key, "users")), {row[key]: row["clients"] for row in theirs}
        )


def test_by_country_they_are_too_where_countries_come_from_addresses(real, cli):
    text = "".join(path.read_text() for path in sorted((real / EARLY).iterdir()))
    build(loose("older-method", re.sub(r"(?m)^dirreq-v3-reqs.*\n", "", text)), real / STATUSES)

    theirs = published(real, "clients.csv", node="bridge", transport="", version="")
    assert_within_one(
        dict(
            columns(cli("series", "userstats-bridge-country", "--provisional"), "country", "users")
        ),
        {row["country"]: row["clients"] for row in theirs},
    )
    ours = table(cli("series", "userstats-bridge-combined", "--provisional").stdout)
    assert list(ours[0])[:7] == [
        "date",
        "country",
        "transport",
        "high",
        "low",
        "frac",
        "status_hours",
    ]
    for bound in ("low", "high"):
        assert_within_one(
            *(
                {(row["date"], row["country"], row["transport"]): row[bound] for row in rows}
                for rows in (ours, published(real, "userstats-combined.csv"))
            )
        )
