"""Telling a scan's format from its start, and reading single lines of it."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from netstrata.pipeline.core.digests import chunks
from netstrata.pipeline.sources.rdns.sheets import Column, Layout, find_layout
from netstrata.pipeline.sources.rdns.terms import Reason, address_number, is_ipv6

PARQUET_START = "PAR1\x15"
_LINES_SEARCHED = 100
_REVERSED = re.compile(r"(\d+)\.(\d+)\.(\d+)\.(\d+)\.in-addr\.arpa\.?", re.I)

# An address, its hostname, and why the pair is of no use if that is already plain.
Name = tuple[str, str | None, Reason | None]


def is_address(text: str) -> bool:
    return address_number(text) is not None or is_ipv6(text)


ADDRESS = Column(("ip", "ip_address", "ip_addr", "ipv4", "address", "addr"), is_address)
HOSTNAME = Column(
    ("hostname", "ptr", "rdns", "reverse_dns", "fqdn", "host"),
    re.compile(r"[^\s,;]+\.[A-Za-z][\w-]*\.?").fullmatch,
)


class _Answer(msgspec.Struct, gc=False):
    type: str = ""
    answer: str | None = None


class _Data(msgspec.Struct, gc=False):
    answers: list[_Answer] | None = None


class _Result(msgspec.Struct, gc=False):
    status: str | None = None
    data: _Data | None = None


class _Line(_Result, gc=False):
    """The fields of Rapid7, of IPinfo and of zdns, whose older versions have no `results`."""

    name: str | None = None
    value: str | None = None
    type: str | None = None
    ip: str | None = None
    hostname: str | None = None
    results: dict[str, _Result] = {}


_decode = msgspec.json.Decoder(_Line).decode
_MALFORMED: Sequence[Name] = [("", None, Reason.MALFORMED)]


def json_names(text: bytes) -> Sequence[Name]:
    try:
        line = _decode(text)
    except (ValueError, RecursionError):
        return _MALFORMED if text.strip() else []
    if line.name is None or (line.ip is not None and line.hostname is not None):
        return _MALFORMED if line.ip is None else [(line.ip, line.hostname, None)]
    if line.value is not None:
        is_ptr = line.type is None or line.type.lower() == "ptr"
        return [(line.name, line.value, None if is_ptr else Reason.NOT_PTR)]
    return _zdns_names(line.name, line.results.get("PTR", line))


def _zdns_names(asked: str, result: _Result) -> Sequence[Name]:
    if reverse := _REVERSED.fullmatch(asked):
        asked = ".".join(reversed(reverse.groups()))
    answers = (result.data and result.data.answers) or []
    found = [(asked, each.answer, None) for each in answers if each.type.upper() == "PTR"]
    return found or [(asked, None, Reason.NOT_PTR if answers else Reason.NO_HOSTNAME)]


def csv_names(layout: Layout, text: bytes) -> Sequence[Name]:
    pair = layout.pair(text.decode(errors="replace"))
    return [(*pair, None)] if pair else []


def is_json(lines: Sequence[str]) -> bool:
    for text in lines[:_LINES_SEARCHED]:
        for address, hostname, _ in json_names(text.encode()):
            # A zdns line of a failed query has no hostname, and many other records have an `ip`.
            if is_address(address) and (hostname or ('"name"' in text and '"status"' in text)):
                return True
    return False


def csv_layout(lines: Sequence[str]) -> Layout | None:
    return find_layout(lines, ADDRESS, HOSTNAME)


def is_parquet(path: Path) -> bool:
    return b"".join(chunks(path, len(PARQUET_START))) == PARQUET_START.encode()


def is_scan(start: str) -> bool:
    lines = [line for line in start.split("\n") if line]
    return start.startswith(PARQUET_START) or is_json(lines) or bool(csv_layout(lines))


def objection(start: str) -> str | None:
    if re.match(r'\s*\[?\s*\{\s*"(ip|hostname|name|timestamp)"\s*:', start) and re.search(
        r'"(hostname|ptr)"', start, re.I
    ):
        return "it is JSON, and a scan needs one object on each line, as `jq -c '.[]'` writes them"
    if re.search(r"^(.*[,;\t])?\"?(\d{1,3}\.){3}\d{1,3}\"?[,;\t]", start[:2000], re.M):
        return "it is a table of addresses with no columns named `ip` and `hostname`"
    return None
