"""Removing from text all that could be an address, a fingerprint or a bridge's key.

A report does not say which of its addresses is the probe's or a bridge's, so every one goes.
"""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from netstrata.pipeline.sources.ooni.patterns import linear

_HEX, _COLON = "[0-9a-f]", "(?::|%3a)"
_GROUP = f"{_COLON}{_HEX}{{1,4}}"
_FORMS = (
    f"{_HEX}+(?:{_GROUP}){{7,}}",
    f"{_HEX}{{4,}}(?:{_GROUP})*{_COLON}(?:(?:{_GROUP})+|{_COLON})",
    f"::ffff(?:{_GROUP})+",
    f"{_HEX}{{40,}}",
    f"{_HEX}{{4,}}(?: +{_HEX}{{4}}){{9,}}",
    *(rf"\d+(?:{dot}\d+){{3,}}" for dot in (r"\.", "%2e", "-", "_")),
    "(?:cert|password|public-key)(?:=|%3d)[a-z0-9+/%]{20,}",
)
# It runs over JSON, so it takes along the start of any escape that a match would begin inside.
_SUSPECT = linear(rf"(?i)(?:\\+u?)?(?:{'|'.join(_FORMS)})(?:\.\d+)*")
_NUMBERS = re.compile(rb"\d+(?:(?:[._-]|%2[eE])\d+)+")
_HARMLESS = re.compile(rb"(?:0|127)(?:\.\d+){3}|[0-9a-f]{64}")  # a version, loopback, a SHA-256


def scrubbed_json(json: bytes) -> bytes:
    """Each value gets a number, so that it still shows which were equal within one document."""
    numbers: dict[bytes, int] = {}
    pieces, done = list[bytes](), 0
    for match in _SUSPECT.finditer(json):
        if _is_secret(found := match.group().lstrip(b"\\u")):
            number = numbers.setdefault(found.lower(), len(numbers) + 1)
            pieces += json[done : match.start()], b"[scrubbed %d]" % number
            done = match.end()
    return b"".join([*pieces, json[done:]]) if pieces else json


def scrubbed(value: Any) -> Any:
    return msgspec.json.decode(scrubbed_json(msgspec.json.encode(value)))


def _is_secret(found: bytes) -> bool:
    if _HARMLESS.fullmatch(found):
        return False
    if not _NUMBERS.fullmatch(found) or re.search(rb"\d{40}", found):
        return True
    fits = "".join("ny"[len(n) < 4 and int(n) < 256] for n in re.split(rb"[._-]|%2[eE]", found))
    # Other digits may touch an address with dots. With dashes, that would be a date and an hour.
    return "yyyy" in fits or (b"-" not in found and "yy" in fits[1:-1])


def city_pattern(cities: Iterable[str]) -> re.Pattern[str] | None:
    """A short name counts only as a whole word."""
    names = sorted(cities, key=lambda city: (-len(city), city))
    forms = [rf"\b{re.escape(city)}\b" if len(city) < 4 else re.escape(city) for city in names]
    return re.compile("|".join(forms), re.I) if forms else None
