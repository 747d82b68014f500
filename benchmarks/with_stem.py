"""The baseline: an archive into SQLite with stem, as a careful user would write it.

stem reads lines lazily and does not validate, repeats are dropped in memory, and rows go in by
`executemany` in one transaction with no journal. It keeps no rejects and no sample.
"""

import sqlite3
import sys
import tarfile
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from stem.descriptor.extrainfo_descriptor import BridgeExtraInfoDescriptor

_SCHEMA = """
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    CREATE TABLE descriptors (id INTEGER PRIMARY KEY, published, fingerprint, nickname);
    CREATE TABLE intervals (id INTEGER PRIMARY KEY, type, begin, end, descriptor);
    CREATE TABLE dir_reqs (reqs, interval);
    CREATE TABLE country_reqs (country, reqs, interval);
    CREATE TABLE transport_reqs (transport, reqs, interval);
    CREATE TABLE version_reqs (version, reqs, interval);
    CREATE TABLE transport_ips (transport, ips, interval);
    CREATE TABLE bw_history (type, bytes, interval);
"""
_WEEK = timedelta(days=7)


def read(path: str) -> dict[Any, Any]:
    kept: dict[Any, Any] = {}
    with tarfile.open(path, "r:xz") as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            if file := archive.extractfile(member):
                found = BridgeExtraInfoDescriptor(file.read(), validate=False)
                instance, published = (found.fingerprint, found.nickname), found.published
                for interval, precedence, values in statements(found, published):
                    key, rank = (instance, interval), (precedence, published)
                    if key not in kept or kept[key][0] < rank:
                        kept[key] = rank, values
    return kept


def statements(found: Any, published: Any) -> Iterator[tuple[Any, bool, Any]]:
    for name in ("read", "write", "dir_read", "dir_write"):
        end = getattr(found, f"{name}_history_end")
        if end and published - end <= _WEEK:
            step = timedelta(seconds=getattr(found, f"{name}_history_interval"))
            for value in reversed(getattr(found, f"{name}_history_values")):
                yield (name, end, step), False, value
                end -= step
    transports = found.ip_transports
    end, length = found.bridge_stats_end, found.bridge_stats_interval
    if end and published - end <= _WEEK and length < 90_000:
        yield ("bridge-stats", end, timedelta(seconds=length)), False, transports
    end, length = found.dir_stats_end, found.dir_stats_interval
    if end and published - end <= _WEEK and length < 90_000 and found.dir_v3_responses:
        countries = found.bridge_ips if found.dir_v3_requests is None else found.dir_v3_requests
        values = found.dir_v3_responses["ok"], countries, transports, found.ip_versions
        yield ("dirreq-stats", end, timedelta(seconds=length)), transports is not None, values


def write(kept: dict[Any, Any], path: str) -> None:
    tables: dict[str, list[Any]] = {}

    def add(table: str, *row: object) -> None:
        tables.setdefault(table, []).append(row)

    descriptors: dict[Any, int] = {}
    for number, ((instance, (kind, end, length)), ((_, published), values)) in enumerate(
        kept.items()
    ):
        descriptor = descriptors.setdefault((published, *instance), len(descriptors))
        add("intervals", number, kind, str(end - length), str(end), descriptor)
        if kind == "bridge-stats":
            for transport, ips in less_four(values).items():
                add("transport_ips", transport, ips, number)
        elif kind == "dirreq-stats":
            requests = max(0, values[0] - 4)
            add("dir_reqs", requests, number)
            defaults = {"country_reqs": "??", "transport_reqs": "<OR>", "version_reqs": "v4"}
            for (table, default), counts in zip(defaults.items(), values[1:], strict=True):
                weights = less_four(counts) or {default: 1}
                total = sum(weights.values())
                for key, weight in weights.items():
                    add(table, key, requests * weight / total, number)
        else:
            add("bw_history", kind, values, number)
    for (published, fingerprint, nickname), number in descriptors.items():
        add("descriptors", number, str(published), bytes.fromhex(fingerprint), nickname)

    with sqlite3.connect(path) as database:
        database.executescript(_SCHEMA)
        for table, rows in tables.items():
            database.executemany(
                f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows
            )
            if table not in ("intervals", "descriptors"):
                database.execute(f"CREATE INDEX {table}_interval ON {table} (interval)")


def less_four(counts: dict[str, int] | None) -> dict[str, int]:
    return {key: count - 4 for key, count in (counts or {}).items() if count > 4}


if __name__ == "__main__":
    write(read(sys.argv[1]), sys.argv[2])
