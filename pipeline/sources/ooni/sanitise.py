"""What may be published of a header or an entry. What is in doubt is left out."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from netstrata.pipeline.sources.ooni import names
from netstrata.pipeline.sources.ooni.bridge_db import Bridge, addresses_in
from netstrata.pipeline.sources.ooni.scrub import scrubbed, scrubbed_json

Fields = dict[str, Any]
City = re.Pattern[str] | None

WITHHELD_ADDRESS = "127.0.0.1"  # as OONI writes it

_TEXT_FIELDS = (
    *("report_id", "software_name", "software_version"),
    *("test_version", "backend_version", "data_format_version"),
)
# A key that was no text in YAML is JSON here, and may hold binary data.
_PRIVATE_KEY = re.compile(
    r"(^|[_\W])(logs?|options|annotations|std(out|err)|city|probe_ip|l(at|ong)itude)$"
    r"|bridge|fingerprint|^[\[{]",
    re.I,
)
_WORDS = re.compile(r"[A-Za-z][A-Za-z_ -]{0,79}\d?")
_VERSION = re.compile(r"0(\.\d{1,3}){1,3}(-[a-z]{1,8}){0,2}")
_BRIDGE_FIELDS = {
    **dict.fromkeys(["success", "timeout", "tor_progress", "bootstrap_time"]),  # never text
    **dict.fromkeys(["test_runtime", "test_started", "test_start_time"]),
    **dict.fromkeys(["connection", "error", "failure", "transport_name"], _WORDS),
    **dict.fromkeys(["tor_progress_tag", "tor_progress_summary"], _WORDS),
    **dict.fromkeys(["tor_version", "obfsproxy_version"], _VERSION),
}


def tests_bridges(test: str | None) -> bool:
    """A report that does not name its test may."""
    return test in (None, "unknown", "tcp_connect", "tor") or "bridge" in str(test)


def cities(fields: Fields) -> Iterator[str]:
    city = fields.get("probe_city")
    if isinstance(city, dict):  # bytes, which GeoIP gave in Latin-1
        with suppress(ValueError):
            content = base64.b64decode(str(city.get("data")))
            yield from (content.decode(code, "replace").strip() for code in ("utf-8", "latin-1"))
    elif isinstance(city, str) and city.strip():
        yield city.strip()


def text(value: Any, city: City = None) -> str | None:
    """For a column. A list, such as the two hosts of a fronted request, becomes JSON."""
    if value is None or value == "":
        return None
    value = _without_private(value, city)
    return _column(value if isinstance(value, str) else msgspec.json.encode(value).decode())


def _column(value: str) -> str | None:
    return _remembered_column(value) if len(value) < 500 else _remembered_column.__wrapped__(value)


@lru_cache(maxsize=1 << 14)
def _remembered_column(value: str) -> str | None:
    return None if value == "null" else str(scrubbed(value)).replace("\0", "\ufffd")


def public_header(header: Fields, file_name: str | None, city: City) -> Fields:
    test = names.test_name(text(names.test_name(header.get("test_name"))))
    # The hash of a short list of bridges would confirm a guess at them.
    hashes = None if tests_bridges(test) else header.get("input_hashes")
    public = {
        **{name: text(header.get(name)) for name in _TEXT_FIELDS},
        "report_filename": file_name,
        "start_time": names.seconds(header.get("start_time")),
        "test_name": test,
        "probe_asn": names.asn(header.get("probe_asn")),
        "probe_cc": names.country(header.get("probe_cc")),
        "probe_ip": WITHHELD_ADDRESS,
        "options": None,
        "input_hashes": hashes and scrubbed(_without_private(hashes, city)),
        "test_helpers": scrubbed(_without_private(header.get("test_helpers"), city)),
    }
    if not public["report_id"]:
        public["report_id"] = (
            f"derived_{hashlib.sha256(msgspec.json.encode(public)).hexdigest()[:24]}"
        )
    return public


def public_entry(
    entry: Fields, test: str | None, city: City, listed: Mapping[str, Bridge]
) -> bytes:
    """As JSON."""
    if not (tests_bridges(test) or "bridge_address" in entry):
        return scrubbed_json(msgspec.json.encode(_without_private(entry, city)))
    public = {
        name: _without_private(value, city) if is_allowed(name, value) else None
        for name, value in entry.items()
        if name in _BRIDGE_FIELDS
    }
    named = addresses_in(f"{entry.get('bridge_address')} {entry.get('input')}")
    bridge = next(filter(None, map(listed.get, named)), None)
    return msgspec.json.encode(
        scrubbed(public)
        | {
            "input": bridge and bridge.hashed_fingerprint,
            "bridge_hashed_fingerprint": bridge and bridge.hashed_fingerprint,
            "bridge_address": None,
            "distributor": bridge and text(bridge.distributor, city),
            "transport": bridge and text(bridge.transport, city),
        }
    )


def is_allowed(name: str, value: Any) -> bool:
    if pattern := _BRIDGE_FIELDS[name]:
        return isinstance(value, str) and bool(pattern.fullmatch(value))
    return isinstance(value, int | float)


def _without_private(value: Any, city: City) -> Any:
    kind = type(value)
    if kind is list:
        return [_without_private(each, city) for each in value]
    if kind is dict:
        if value.get("format") == "base64":
            return None
        return {
            key: _without_private(each, city)
            for key, each in value.items()
            if not _is_private(key) and not (city and city.search(key))
        }
    return city.sub("[…]", value) if city and kind is str else value


@lru_cache(maxsize=1 << 12)
def _is_private(key: str) -> bool:
    return bool(_PRIVATE_KEY.search(key))
