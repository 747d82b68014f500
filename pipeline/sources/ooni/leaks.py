"""A second opinion on sanitising: a search of the output for the very values that the input held.

It shares no pattern with the sanitiser.
"""

import base64
import ipaddress
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from ahocorasick_rs import BytesAhoCorasick

from netstrata.pipeline.core import files
from netstrata.pipeline.core.compression import decompressed
from netstrata.pipeline.core.digests import chunks
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.database import sqlite

_TOKEN = re.compile(r"[0-9a-f.:]{7,}|(?<=cert=)[a-z0-9+/]{20,}|(?<=password=)[a-z2-7]{32}")
_OVERLAP = 256  # longer than any value
_FREE_TEXT = "input, failure, control_failure, transport, distributor, test_helpers"
# Of fixed form or chosen at random, so that a city's name in one is chance.
_NOT_FREE_TEXT = re.compile(
    r"(report_(id|filename)|record_type|probe_(cc|asn)|(test|software)_name|\w+_version|verdict)"
)


class Secrets(msgspec.Struct):
    """In lower case. A city is a common word, so it is looked for only in its own report."""

    values: set[str] = set()
    cities: dict[str, set[str]] = {}  # by report_id

    @classmethod
    def read(cls, path: Path) -> "Secrets":
        return msgspec.json.decode(path.read_bytes(), type=cls) if path.exists() else cls()

    def update(self, other: "Secrets") -> None:
        self.values |= other.values
        for report_id, cities in other.cities.items():
            self.note_cities(report_id, cities)

    def add_to(self, path: Path) -> None:
        (known := Secrets.read(path)).update(self)
        files.write(path, msgspec.json.encode(known, order="deterministic"))

    def note(self, *texts: Any) -> None:
        """The addresses, fingerprints and keys in fields that name a probe or a bridge."""
        for text in texts:
            if text and text != "127.0.0.1":
                for token in _TOKEN.findall(str(text).lower()):
                    self.values.update(_spellings(token))

    def note_cities(self, report_id: str, cities: Iterable[str]) -> None:
        for city in filter(None, cities):
            self.cities.setdefault(report_id, set()).add(city.lower())


def _spellings(token: str) -> Iterator[str]:
    if re.fullmatch("[0-9a-f]{40}", token):
        yield from (token, " ".join(re.findall("....", token)))
        yield base64.b64encode(bytes.fromhex(token)).decode().rstrip("=").lower()
    elif token.strip("0123456789abcdef.:"):
        yield token[:64]
    for host in (token, token.rpartition(":")[0]):
        with suppress(ValueError):
            address = ipaddress.ip_address(host)
            if address.packed[0] not in (0, 127):
                yield from (host, address.compressed, address.exploded)
                yield address.compressed.replace(".", "-")


def search_file(path: Path, secrets: Secrets) -> None:
    if not secrets.values:
        return
    finder = BytesAhoCorasick([value.encode() for value in secrets.values])
    tail = b" "
    for block in chain(decompressed(chunks(path)), [b" "]):
        text = tail + block.lower()
        for _, start, end in finder.find_matches_as_indexes(text, overlapping=True):
            # As part of a longer number it is another value: 127.0.0.1 holds 27.0.0.1.
            is_inside = 0 < start < end < len(text)
            is_short = end - start < 16
            touches = text[start - 1 : start].isdigit() or text[end : end + 1].isdigit()
            if is_inside and not (is_short and touches):
                raise _leak(path, "an address, a fingerprint or a key")
        tail = text[-_OVERLAP:]


def search_stream(path: Path, secrets: Secrets) -> None:
    search_file(path, secrets)
    with path.open("rb") as lines:
        for line in lines if secrets.cities else ():
            if cities := secrets.cities.get(msgspec.json.decode(line, type=_Line).report_id):
                fields = msgspec.json.decode(line).items()
                free = [value for name, value in fields if not _NOT_FREE_TEXT.fullmatch(name)]
                _search_cities(path, free, cities)


def search_database(path: Path, secrets: Secrets) -> None:
    if secrets.cities:
        with sqlite.reading(path) as connection:
            for report_id, *free in connection.execute(
                f"SELECT report_id, {_FREE_TEXT} FROM measurements"
                " JOIN reports ON report = reports.id"
            ):
                _search_cities(path, free, secrets.cities.get(report_id, set()))


class _Line(msgspec.Struct):
    report_id: str


def _search_cities(path: Path, value: Any, cities: set[str]) -> None:
    if isinstance(value, str):
        text = value.lower()
        words = re.findall(r"\w+", text) if any(len(city) < 4 for city in cities) else ()
        if any(city in (text if len(city) >= 4 else words) for city in cities):
            raise _leak(path, "a probe's city")
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            _search_cities(path, each, cities)


def _leak(path: Path, what: str) -> NetstrataError:
    return NetstrataError(
        f"{path} still holds {what} from the raw reports, so this day is not published. Keep the "
        "file private, and please report this fault without it."
    )
