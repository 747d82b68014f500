"""A YAML report as lines of the raw and the sanitised stream."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from netstrata.pipeline.core.compression import decompressed
from netstrata.pipeline.core.digests import chunks
from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.sources.ooni import names, sanitise, verdicts
from netstrata.pipeline.sources.ooni.bridge_db import Bridge
from netstrata.pipeline.sources.ooni.documents import Document, Unreadable, yaml_documents
from netstrata.pipeline.sources.ooni.leaks import Secrets
from netstrata.pipeline.sources.ooni.loading import load
from netstrata.pipeline.sources.ooni.sanitise import Fields
from netstrata.pipeline.sources.ooni.scrub import city_pattern

Loaded = tuple[int, Any]  # a document's line, and its value or why it is `Unreadable`
Lines = tuple[bytes, bytes]  # raw and public

_LINE_KINDS = ("record_type", "rejects", "entries")


def loaded(document: Document) -> Loaded:
    try:
        if document.fault:
            raise Unreadable(document.fault)
        if not isinstance(value := load(document.text), dict | None):
            raise Unreadable("the document is not a mapping")
    except Unreadable as error:
        return document.line, error
    return document.line, value


def canonical_name(path: Path, file_name: str) -> str:
    """From the header, so that a report has one name however it arrives. The file's fills gaps."""
    start = islice(map(loaded, yaml_documents(decompressed(chunks(path), block=1 << 16))), 3)
    first: Any = next((value for _, value in start if value is not None), None)
    header = _completed(first if _is_header(first) else {}, file_name)
    if not names.seconds(header.get("start_time")):
        raise DamagedError(
            "it has no header in valid YAML, in lines that end in LF or CRLF, with a number or an "
            "ISO time for start_time, and its name is not like "
            "TEST-2014-08-07T161050Z-AS3269-probe.yamloo"
        )
    role = names.file_facts(file_name).get("role", "probe")
    return names.archive_name(sanitise.public_header(header, None, None), role)


def _is_header(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and not value.keys() & {"input", "report", "test_keys"}
        and len(value.keys() & {"test_name", "start_time", "software_name", "probe_cc"}) > 1
    )


def _completed(header: Fields, file_name: str) -> Fields:
    facts = names.file_facts(file_name)
    checks = {"start_time": names.seconds, "test_name": names.test_name, "probe_asn": names.asn}
    return header | {
        name: facts[name]
        for name, is_usable in checks.items()
        if facts.get(name) not in (None, "AS0") and not is_usable(header.get(name))
    }


def lines(
    documents: Iterable[Loaded], file_name: str, listed: Mapping[str, Bridge], secrets: Secrets
) -> Iterator[Lines]:
    report = None
    for line, value in documents:
        if value is None:
            continue
        is_header = _is_header(value)
        if is_header or not report:
            if report:  # two reports in one file
                yield report.footer()
            report = _Report(value if is_header else {}, file_name, listed, secrets)
            yield report.header()
        if isinstance(value, Unreadable):
            report.rejects.append({"line": line, "reason": str(value)})
        elif not is_header:
            yield report.entry(value)
    if report:
        yield report.footer()


class _Report:
    def __init__(
        self, header: Fields, file_name: str, listed: Mapping[str, Bridge], secrets: Secrets
    ) -> None:
        self._listed, self._secrets = listed, secrets
        self.rejects: list[Fields] = []
        self._entries = 0
        self._cities = set(filter(None, sanitise.cities(header)))
        self._city = city_pattern(self._cities)
        completed = _completed(header, file_name)
        self._public = sanitise.public_header(completed, file_name, self._city)
        # Without its header a report's city is unknown, so only the allow-list is safe.
        self._test = self._public["test_name"] if header else None
        self._raw = {
            **{name: value for name, value in completed.items() if name not in _LINE_KINDS},
            "report_id": header.get("report_id") or self._public["report_id"],
            "report_filename": file_name,
        }
        self._note(header)
        if sanitise.tests_bridges(self._test):
            secrets.note(header.get("options"))

    def header(self) -> Lines:
        return self._both({"record_type": "header"})

    def footer(self) -> Lines:
        return self._both(
            {"record_type": "footer", "entries": self._entries, "rejects": self.rejects}
        )

    def entry(self, document: Fields) -> Lines:
        self._entries += 1
        nested = document.pop("report") if isinstance(document.get("report"), dict) else {}
        entry = nested | document
        self._note(entry)
        if sanitise.tests_bridges(self._test) or "bridge_address" in entry:
            self._secrets.note(entry.get("input"), entry.get("bridge_address"))
        # The header's fields keep their names. Entries of 2012 have a `test_name` of their own.
        own = {
            f"entry_{name}" if name in self._public or name == "record_type" else name: value
            for name, value in entry.items()
            if name not in self._public or value != self._raw.get(name)
        }
        raw = msgspec.json.encode(self._raw | {"record_type": "entry"} | own)
        start = self._public | {"record_type": "entry"} | self._verdict(raw)
        cities = self._cities.union(filter(None, sanitise.cities(entry)))
        city = self._city if cities == self._cities else city_pattern(cities)
        shown = {name: value for name, value in own.items() if name not in start}
        public = sanitise.public_entry(shown, self._test, city, self._listed)
        return raw, _joined(msgspec.json.encode(start), public)

    def _verdict(self, raw: bytes) -> Fields:
        """It is published with the entry, because the log that it rests on is not."""
        if self._test not in verdicts.TESTS:
            return {}
        results = msgspec.json.decode(raw, type=verdicts.Results)
        verdict, score = verdicts.judge(self._public, results, results.tor_targets())
        return {"verdict": verdict, "blocking_score": score}

    def _note(self, fields: Fields) -> None:
        self._secrets.note(fields.get("probe_ip"))
        self._secrets.note_cities(self._public["report_id"], sanitise.cities(fields))

    def _both(self, fields: Fields) -> Lines:
        return msgspec.json.encode(self._raw | fields), msgspec.json.encode(self._public | fields)


def _joined(one: bytes, other: bytes) -> bytes:
    """Two JSON objects as one."""
    return b"%s,%s" % (one[:-1], other[1:]) if other[:2] == b'{"' else one
