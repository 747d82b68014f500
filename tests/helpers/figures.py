"""Small worlds of reports, and the rows that series make of them."""

import csv
import io
import shutil
from base64 import b64encode
from datetime import datetime, timedelta
from pathlib import Path

from netstrata.pipeline.database import sqlite
from netstrata.pipeline.partitions.plan import plan
from netstrata.pipeline.sources import registry
from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE_01
from tests.helpers.metrics import download, rows_of
from tests.helpers.probes import measurement
from tests.helpers.samples import descriptor, loose, window
from tests.helpers.support import finish

AUTHORITY = "BA" * 20


def at(day, hours=0):
    """A time, counted in days from 2022-10-01, which is day 1."""
    return str(datetime.fromisoformat("2022-10-01") + timedelta(days=day - 1, hours=hours))


def date(day):
    return at(day)[:10]


def report(day, hours=24, *, by="flakey1", of=SNOWFLAKE_01, length=86400, via="snowflake", **rest):
    """A descriptor of requests that end at `hours` of `day`. `ru=100` gives that many."""
    countries = {name: rest.pop(name) for name in list(rest) if len(name) == 2}
    total = sum(countries.values())
    lines = {
        "extra_info": f"{by} {of}",
        "published": at(day, hours + 1),
        "dirreq_stats_end": f"{at(day, hours)} ({length} s)",
        "dirreq_v3_resp": f"ok={total + 4}",
        "dirreq_v3_reqs": ",".join(f"{code}={count + 4}" for code, count in countries.items()),
        "bridge_ip_transports": f"{via}=12",
        **dict.fromkeys(["write_history", "read_history", "bridge_stats_end", "bridge_ips"]),
    }
    return descriptor(**lines | rest)


def entry(fingerprint, flags="Fast Running Valid", address="10.1.2.3"):
    identity = b64encode(bytes.fromhex(fingerprint)).decode().rstrip("=")
    return (
        f"r Unnamed {identity} {'A' * 27} 2022-10-01 00:00:00 {address} 443 0\n"
        f"s {flags}\nw Bandwidth=8\np reject 1-65535\n"
    )


def status(published, *entries):
    return (
        f"@type bridge-network-status 1.2\npublished {published}\n"
        f"flag-thresholds enough-mtbf=1\nfingerprint {AUTHORITY}\n{''.join(entries)}"
    )


def build(*inputs, data="data", bridges="all"):
    """`netstrata build` without Luigi, which tests that build hundreds of times cannot wait for."""
    for partition, share in plan(map(str, inputs), Path(data)).shares.items():
        finish("BuildDatabase", partition, *share.paths, data=data, bridges=bridges)
    return Path(data)


def build_every_source(days):
    """Enough for Tor's series to have rows of 2022-10-10, and a bridge that reports on the days."""
    reports = (
        report(day, 12, ir=100, na=50, dirreq_write_history=f"{at(day, 12)} (86400 s) 9")
        for day in days
    )
    bridgedb = f"bridgedb-metrics-end {at(10)} (86400 s)\nbridgedb-metrics-version 2\n"
    counts = (
        f"bridgedb-metric-count https.snowflake.{code}.fail.none 20\n" for code in ("ir", "na")
    )
    return build(
        loose("descriptors", *reports),
        loose("statuses", *(status(at(10, hour), entry(SNOWFLAKE_01)) for hour in range(25))),
        loose("windows", window(snowflake_ips="IR=8,NA=8", client_http_ips="IR=8,NA=8")),
        loose("probes", measurement("2022-10-10 12:00:00")),
        loose("bridgedb", bridgedb, *counts),
        download("relay-country", *rows_of("relay-country", "2022-10-09", "2022-10-10")),
    )


def merged(source, data="data", name="merged.sqlite3"):
    first, *others = sorted(Path(data, source).glob("*.sqlite3"))
    Path(name).parent.mkdir(exist_ok=True)
    shutil.copyfile(first, name)
    with sqlite.writing(Path(name)) as connection:
        for other in others:
            registry.source_named(source).merge(connection, other)
    return Path(name)


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def columns(result, *names):
    return [tuple(row[name] for name in names) for row in table(result.stdout)]
