"""Rows from today's measurements. Only what has a column is decoded, and that is sanitised."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.core.times import DAY, from_text, to_text
from netstrata.pipeline.database.sqlite import Row
from netstrata.pipeline.sources.ooni import names, rows, sanitise, verdicts
from netstrata.pipeline.sources.ooni.documents import Document, Unreadable, json_documents
from netstrata.pipeline.sources.ooni.leaks import Secrets
from netstrata.pipeline.sources.ooni.scrub import city_pattern

# A measurement may be uploaded weeks late. One from the future or from further back than this has
# a wrong clock.
_LATE, _EARLY = 90 * DAY, 2 * DAY
_REMEMBERED_REPORTS = 10_000
_TIME = re.compile(rb'"measurement_start_time"\s*:\s*"([^"]{10,40})"')
_HALF_CHARACTER = re.compile(rb"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")


class _Measurement(msgspec.Struct, gc=False):
    report_id: Any = None
    test_start_time: Any = None
    test_name: Any = None
    test_version: Any = None
    probe_cc: Any = None
    probe_asn: Any = None
    probe_ip: Any = None
    probe_city: Any = None
    software_name: Any = None
    software_version: Any = None
    backend_version: Any = None
    data_format_version: Any = None
    input_hashes: Any = None
    test_helpers: Any = None
    # The rest is not of the header.
    measurement_start_time: Any = None
    test_runtime: Any = None
    input: Any = None
    test_keys: verdicts.Results | None = None


_HEADER = _Measurement.__struct_fields__[:-4]
_MEASUREMENT = msgspec.json.Decoder(_Measurement)


def measurements(blocks: Iterable[bytes]) -> Iterator[Document]:
    for document in json_documents(blocks):
        try:
            listed = document.text[:100].lstrip().startswith(b"[")
            items = msgspec.json.decode(document.text, type=list[msgspec.Raw]) if listed else None
        except (msgspec.DecodeError, RecursionError):
            items = None
        yield from (Document(document.line, bytes(each)) for each in items) if items else [document]


def dated(documents: Iterable[Document]) -> Iterator[tuple[str, Document]]:
    """One with no readable day goes with its neighbour, to be set aside there."""
    day, waiting = "", []
    for document in documents:
        waiting.append(document)
        found = _TIME.search(document.text)
        if time := found and names.seconds(found[1].decode("latin-1")):
            day = to_text(int(time))[:10]
        if day:
            yield from ((day, each) for each in waiting)
            waiting.clear()
        elif len(waiting) > 100:
            break
    if not day:
        raise DamagedError(
            "it starts with no measurement whose measurement_start_time is like 2024-01-01 12:00:00"
        )


class Reader:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._reports: dict[tuple[str, bytes], tuple[int, sanitise.Fields, sanitise.City]] = {}
        self._bridges: set[str] = set()
        self.skipped: Counter[str] = Counter()

    def rows(self, day: str, document: Document) -> list[tuple[str, Row]]:
        """Raises `Unreadable`."""
        try:
            return self._rows(day, _decoded(document))
        except RecursionError:
            raise Unreadable("the measurement is nested too deeply") from None

    def _rows(self, day: str, found: _Measurement) -> list[tuple[str, Row]]:
        if not (time := names.seconds(found.measurement_start_time)):
            raise Unreadable("the measurement has no measurement_start_time from 2012 to 2099")
        midnight = from_text(f"{day} 00:00:00")
        if not -_LATE <= time - midnight < _EARLY:
            self.skipped["wrong_clock"] += 1
            return []
        start = names.seconds(found.test_start_time)
        found.test_start_time = start if start and -_LATE <= start - midnight < _EARLY else time

        new = []
        values = msgspec.structs.astuple(found)[: len(_HEADER)]
        if (key := (day, msgspec.json.encode(values))) not in self._reports:
            new = [("reports", self._remember(key, dict(zip(_HEADER, values, strict=True))))]
        report, header, city = self._reports[key]

        results, test = found.test_keys or verdicts.Results(), header["test_name"]
        targets = results.tor_targets() if test == "tor" else []
        is_of_bridges = sanitise.tests_bridges(test) or results.bridge_address is not None
        if is_of_bridges:
            self._note_bridges(found.input, results.bridge_address, targets)
        transport = results.transport_name
        row = (
            *(report, None, to_text(int(time)), rows.number(found.test_runtime)),
            None if is_of_bridges else sanitise.text(found.input, city),
            *verdicts.judge(header, results, targets),
            *rows.outcome(results, city, is_of_bridges),
            sanitise.text(transport, city)
            if sanitise.is_allowed("transport_name", transport)
            else None,
            *(None, None),
        )
        return [*new, ("measurements", rows.identified(row))]

    def _remember(self, key: tuple[str, bytes], fields: sanitise.Fields) -> Row:
        if len(self._reports) >= _REMEMBERED_REPORTS:
            self._reports.clear()
        cities = set(filter(None, sanitise.cities(fields)))
        city = city_pattern(cities)
        fields["start_time"] = fields["test_start_time"]
        header = sanitise.public_header(fields, None, city)
        self._secrets.note(fields["probe_ip"])
        self._secrets.note_cities(header["report_id"], cities)
        row = rows.report(header)
        self._reports[key] = row[0], header, city
        return row

    def _note_bridges(self, input: Any, address: Any, targets: list[verdicts.Target]) -> None:
        named = {str(each.target_address) for each in targets if each.target_protocol == "obfs4"}
        self._secrets.note(input, address, *named - self._bridges)
        self._bridges |= named


def _decoded(document: Document) -> _Measurement:
    if document.fault:
        raise Unreadable(document.fault)
    try:
        try:
            return _MEASUREMENT.decode(document.text)
        except msgspec.DecodeError:  # old probes cut pages in mid-character
            return _MEASUREMENT.decode(_HALF_CHARACTER.sub(rb"\\ufffd", document.text))
    except msgspec.ValidationError:
        raise Unreadable("the JSON is not a measurement") from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Unreadable("the measurement is not valid JSON") from None
