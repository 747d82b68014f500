"""The sampled descriptors as stem reads them, held against the tables.

This works the method out a second time on purpose, and shares no code with the scanner.
"""

import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from stem.descriptor.extrainfo_descriptor import BridgeExtraInfoDescriptor

from netstrata.pipeline.database.checks import Mismatch
from netstrata.pipeline.sources.tor.extra_infos.samples import WITHHELD

_STORED = """
    SELECT type, begin, end, intervals.id, precedence, published
    FROM descriptors JOIN intervals ON descriptor = descriptors.id
    WHERE fingerprint = ? AND {nickname} = ?
"""
_VALUES = {
    "dir_reqs": "SELECT '', reqs FROM dir_reqs",
    "country_reqs": "SELECT country, reqs FROM country_reqs",
    "transport_reqs": "SELECT transport, reqs FROM transport_reqs",
    "version_reqs": "SELECT version, reqs FROM version_reqs",
    "transport_ips": "SELECT transport, ips FROM transport_ips",
    "bw_history": "SELECT type, bytes FROM bw_history",
}
_DATED_LINES = (
    "read_history",
    "write_history",
    "dir_read_history",
    "dir_write_history",
    "dir_stats",
    "bridge_stats",
)
_WEEK = timedelta(days=7)
_OF_RELAYS = ("dir_reqs", "country_reqs", "bw_history")

Values = dict[str, dict[str, float]]  # by table, then by the row's key


class Claim(NamedTuple):
    """One interval as one descriptor states it."""

    interval: tuple[str, str, str]  # type, begin, end
    precedence: int
    values: Values


Tied = dict[str, list[Claim]]  # by `published`, which several descriptors may share


def check_samples(connection: sqlite3.Connection, of_bridges: bool) -> tuple[int, int]:
    by_instance: dict[tuple[str, str], Tied] = defaultdict(lambda: defaultdict(list))
    texts = connection.execute(
        "SELECT lines FROM samples WHERE draw NOT IN (SELECT draw FROM samples WHERE lines = ?)",
        (WITHHELD,),
    ).fetchall()
    for descriptor in _last_to_state(text for (text,) in texts):
        instance = descriptor.fingerprint.upper(), descriptor.nickname if of_bridges else ""
        by_instance[instance][str(descriptor.published)] += claims(descriptor, of_bridges)
    return len(texts), sum(_check(connection, *key, tied) for key, tied in by_instance.items())


def _last_to_state(texts: Iterable[str]) -> Iterator[Any]:
    """The descriptors, less those whose every claim a later one of them makes again."""
    copies = defaultdict(list)
    for text in texts:
        copies[re.sub(r"(?m)^published .*", "", text)].append(text)
    for alike in copies.values():
        for text in sorted(alike, reverse=True):
            descriptor = BridgeExtraInfoDescriptor(text.encode(), validate=False)
            if not (descriptor.fingerprint and descriptor.published):
                raise Mismatch("stem cannot read one of its sampled descriptors")
            yield descriptor
            ends = (getattr(descriptor, f"{line}_end") for line in _DATED_LINES)
            if all(end is None or descriptor.published - end <= _WEEK for end in ends):
                break


def _check(connection: sqlite3.Connection, fingerprint: str, nickname: str, tied: Tied) -> int:
    """Each claim must be stored, or beaten by a better one. Returns the values compared."""
    query = _STORED.format(nickname="nickname" if nickname else "''")
    rows = connection.execute(query, (bytes.fromhex(fingerprint), nickname))
    stored = {row[:3]: row[3:] for row in rows}
    compared = 0
    for published, claim in ((time, each) for time in tied for each in tied[time]):
        about = (
            "{} from {} to {}".format(*claim.interval) + f" of {fingerprint} {nickname}".rstrip()
        )
        rank, made = (claim.precedence, published), tied[published]
        if claim.interval not in stored or stored[claim.interval][1:] < rank:
            raise Mismatch(f"it lacks the {about}, published {published}, that stem reads")
        if stored[claim.interval][1:] == rank:
            values = stored_values(connection, stored[claim.interval][0], bool(nickname))
            if not any(c.interval == claim.interval and agree(c.values, values) for c in made):
                raise Mismatch(f"it has {values} for the {about}, where stem reads {claim.values}")
            compared += sum(map(len, values.values()))
    return compared


def stored_values(connection: sqlite3.Connection, interval: int, of_bridges: bool = True) -> Values:
    return {
        table: rows
        for table, query in _VALUES.items()
        if of_bridges or table in _OF_RELAYS
        if (rows := dict(connection.execute(f"{query} WHERE interval = ?", (interval,))))
    }


def agree(ours: Values, theirs: Values) -> bool:
    return ours.keys() == theirs.keys() and all(
        rows.keys() == theirs[table].keys()
        and all(math.isclose(n, theirs[table][key], rel_tol=1e-15) for key, n in rows.items())
        for table, rows in ours.items()
    )


def claims(descriptor: Any, of_bridges: bool = True) -> Iterator[Claim]:
    def is_fresh(end: datetime | None) -> bool:
        return end is not None and descriptor.published - end <= _WEEK

    def interval(name: str, end: datetime, length: int) -> tuple[str, str, str]:
        return name, str(end - timedelta(seconds=length)), str(end)

    for direction in ("dirreq-write", *(("read", "write", "dirreq-read") if of_bridges else ())):
        field = direction.replace("dirreq-", "dir_") + "_history_"
        end, step, values = (getattr(descriptor, field + x) for x in ("end", "interval", "values"))
        for back, value in enumerate(reversed(values or []) if is_fresh(end) else []):
            span = interval(f"{direction}-history", end - timedelta(seconds=back * step), step)
            yield Claim(span, 0, {"bw_history": {direction: value}})

    transports = descriptor.ip_transports
    end, length = descriptor.bridge_stats_end, descriptor.bridge_stats_interval
    if is_fresh(end) and length < 90_000:
        ips = _less_four(transports)
        yield Claim(interval("bridge-stats", end, length), 0, {"transport_ips": ips} if ips else {})

    end, length = descriptor.dir_stats_end, descriptor.dir_stats_interval
    responses = descriptor.dir_v3_responses or {}
    if is_fresh(end) and length < 90_000 and "ok" in responses:
        requests = max(0, responses["ok"] - 4)
        countries = descriptor.dir_v3_requests
        countries = descriptor.bridge_ips if countries is None else countries
        values = {
            "dir_reqs": {"": requests},
            "country_reqs": _share(requests, _lower(countries), "??"),
            "transport_reqs": _share(requests, transports, "<OR>"),
            "version_reqs": _share(requests, _lower(descriptor.ip_versions), "v4"),
        }
        values = {table: values[table] for table in values if of_bridges or table in _OF_RELAYS}
        yield Claim(interval("dirreq-stats", end, length), int(transports is not None), values)


def _lower(counts: Mapping[str, int] | None) -> dict[str, int]:
    return {key.lower(): count for key, count in (counts or {}).items()}


def _less_four(counts: Mapping[str, int] | None) -> dict[str, float]:
    return {key: count - 4 for key, count in (counts or {}).items() if count - 4 > 0}


def _share(requests: int, counts: Mapping[str, int] | None, default: str) -> dict[str, float]:
    weights = _less_four(counts) or {default: 1}
    total = sum(weights.values())
    return {key: requests * weight / total for key, weight in weights.items()}
