"""The rows of `reports` and `measurements`. An id is a hash of what is published of its row."""

import hashlib
from typing import Any

import msgspec

from netstrata.pipeline.core.times import to_text
from netstrata.pipeline.database.sqlite import Row
from netstrata.pipeline.sources.ooni import sanitise
from netstrata.pipeline.sources.ooni.sanitise import City, Fields
from netstrata.pipeline.sources.ooni.verdicts import Results

_AFTER_START = (
    *("test_name", "test_version", "probe_cc", "probe_asn", "probe_ip"),
    *("software_name", "software_version", "backend_version", "data_format_version"),
)


def identified(values: Row, identity: Row | None = None) -> Row:
    digest = hashlib.blake2b(msgspec.json.encode(identity or values), digest_size=8).digest()
    return int.from_bytes(digest) >> 1, *values


def report(header: Fields) -> Row:
    """From a public header."""
    return identified(
        (
            header["report_id"],
            header["report_filename"],
            "header",
            to_text(int(header["start_time"])),
            *(header[name] for name in _AFTER_START),
            *(_json(header[name]) for name in ("input_hashes", "options", "test_helpers")),
        )
    )


def outcome(results: Results, city: City = None, is_of_bridges: bool = False) -> Row:
    """The columns from `success` to `tor_progress`."""
    success, failure = results.success, results.failure or results.error
    if isinstance(results.connection, str):  # tcp_connect's one result
        success = results.connection == "success"
        failure = None if success else results.connection
    failures = (failure or results.experiment_failure or None, results.control_failure or None)
    if is_of_bridges:
        failures = (failures[0] if sanitise.is_allowed("failure", failures[0]) else None, None)
    progress = number(results.tor_progress)
    return (
        _truth(success),
        *(sanitise.text(each, city) for each in failures),
        _truth(results.body_length_match),
        _truth(results.headers_match),
        None if progress is None else int(progress),
    )


def number(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and abs(value) < 1e9 else None


def _truth(value: Any) -> int | None:
    return int(value) if isinstance(value, bool) else None


def _json(value: Any) -> str | None:
    return None if value is None else msgspec.json.encode(value, order="sorted").decode()
