"""One line of a scan in JSON, as Rapid7, IPinfo, zdns and massdns write it."""

from collections.abc import Sequence
from typing import Any

import msgspec

from netstrata.pipeline.sources.rdns.terms import Name, Reason, is_address, is_hostname

_STATUSES = frozenset(
    ("NOERROR", "NXDOMAIN", "SERVFAIL", "REFUSED", "TIMEOUT", "ITERATIVE_TIMEOUT", "MAXRETRIES")
)
_MALFORMED: Sequence[Name] = [("", None, Reason.MALFORMED)]


class _Answer(msgspec.Struct, gc=False):
    type: str = ""
    answer: str | None = None  # zdns
    data: Any = None  # massdns


class _Data(msgspec.Struct, gc=False):
    answers: list[_Answer] | None = None


class _Result(msgspec.Struct, gc=False):
    status: str | None = None
    error: str | None = None
    data: _Data | str | None = None


class _Line(_Result, gc=False):
    """The fields of all four. Only zdns 2 has `results`, and only massdns 0.3 `query_name`."""

    name: str | None = None
    value: str | None = None
    type: str | None = None
    ip: str | None = None
    hostname: str | None = None
    results: dict[str, _Result] = {}
    query_name: str | None = None
    resp_type: str = ""


_decode = msgspec.json.Decoder(_Line).decode
_FAULTS = (ValueError, RecursionError)


def names(text: bytes) -> Sequence[Name]:
    try:
        return _names(_decode(text))
    except _FAULTS:
        return _MALFORMED if text.strip() else []


def _names(line: _Line) -> Sequence[Name]:
    if line.query_name is not None and isinstance(line.data, str):
        return [_record(line.query_name, line.data, line.resp_type)]
    if line.name is None or (line.ip is not None and line.hostname is not None):
        return _MALFORMED if line.ip is None else [(line.ip, line.hostname, None)]
    if line.value is not None:
        return [_record(line.name, line.value, "ptr" if line.type is None else line.type)]
    if line.results and "PTR" not in line.results:
        return [(line.name, None, Reason.NOT_PTR)]
    return _answers(line.name, line.results.get("PTR", line))


def _record(address: str, hostname: str, kind: str) -> Name:
    return address, hostname, None if kind.lower() == "ptr" else Reason.NOT_PTR


def _answers(asked: str, result: _Result) -> Sequence[Name]:
    answers = (isinstance(result.data, _Data) and result.data.answers) or []
    found = [each.answer or each.data for each in answers if each.type.upper() == "PTR"]
    # What has no answer in a form that we know must not pass for a query that found nothing.
    if not all(isinstance(each, str) for each in found) or isinstance(result.data, str):
        return _MALFORMED
    if found:
        return [(asked, hostname, None) for hostname in found]
    if answers:
        return [(asked, None, Reason.NOT_PTR)]
    return [(asked, None, Reason.NO_HOSTNAME)] if result.status or result.error else _MALFORMED


def named_fields(fields: Sequence[str], text: bytes) -> Sequence[Name]:
    """From fields that the user names. A dot leads into an object."""
    try:
        record = msgspec.json.decode(text)
    except _FAULTS:
        return _MALFORMED if text.strip() else []
    address, found = (field_of(record, field) for field in fields)
    hostnames = (found or [None]) if isinstance(found, list) else [found]
    if not isinstance(address, str) or not all(isinstance(h, str | None) for h in hostnames):
        return _MALFORMED
    return [(address, hostname, None) for hostname in hostnames]


def field_of(record: Any, field: str) -> Any:
    for key in [field] if isinstance(record, dict) and field in record else field.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record


def is_scan(lines: Sequence[str]) -> bool:
    """Whether most records are about addresses, and some are plainly of reverse DNS."""
    records = []
    for text in lines:
        try:
            records.append(_decode(text.encode()))
        except _FAULTS:
            continue
    fitting = [line for line in records if is_address(_names(line)[0][0])]
    return 2 * len(fitting) >= len(records) and any(map(_is_of_reverse_dns, fitting))


def _is_of_reverse_dns(line: _Line) -> bool:
    result = line.results.get("PTR", line)
    kind = line.type or line.resp_type
    return bool(
        line.hostname
        or kind.lower() == "ptr"
        or {result.status, result.error} & _STATUSES
        or (line.value and not kind and is_hostname(line.value))
    )
