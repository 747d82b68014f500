"""Finding addresses, fingerprints and keys in the free text that may be published.

That is a tested input, a report's id and, where the publisher asks for them, the bodies of pages.
"""

import base64
import ipaddress
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import re2

_HEX, _COLON = "[0-9a-f]", "(?::|%3a)"
_GROUP = f"{_COLON}{_HEX}{{1,4}}"
_DOTS = (r"\.", r"\\\.", "%2e", "&#46;", "-", "_", "x")
_FORMS = (
    f"{_HEX}+(?:{_GROUP}){{7,}}",
    f"{_HEX}{{4,}}(?:{_GROUP})*{_COLON}(?:(?:{_GROUP})+|{_COLON})",
    f"::ffff(?:{_GROUP})+",
    f"{_HEX}{{40,}}",
    f"{_HEX}{{4,}}(?: +{_HEX}{{4}}){{9,}}",
    *(rf"\d+(?:{dot}\d+){{3,}}" for dot in _DOTS),
    r"(?:cert|password|public-key)(?:=|%3d)[^\s\"'<>&]+",
    r"webtunnel\s[^\n<]*url=\S+",
    r"://[^\s/@\"'<>]+@",
)
# It runs through whole web pages, so it must take linear time.
_SUSPECT: Any = re2.compile(rf"(?i)(?:{'|'.join(_FORMS)})(?:\.\d+)*".encode())
_DOT = "|".join(_DOTS).encode()
_NUMBERS = re.compile(rb"\d+(?:(?:%s)\d+)+" % _DOT, re.I)
_HARMLESS = re.compile(rb"(?:0|127)(?:\.\d+){3}|[0-9a-f]{64}")  # a version, loopback, a SHA-256
_BETWEEN = r"(?:&#x?\w\w;|%2e|\D{0,5})"  # the numbers of an address


def scrubbed(text: str) -> str:
    """A report does not say which address is a probe's or a bridge's, so every one goes."""
    content, pieces, done = text.encode(errors="replace"), list[bytes](), 0
    start = 0
    while match := _SUSPECT.search(content, start):
        if _is_secret(found := match.group()):
            pieces += content[done : match.start()], b"[scrubbed]"
            start = done = match.end()
        elif _NUMBERS.fullmatch(found):  # its last number may begin an IPv6 address
            start = match.start() + len(found.rstrip(b"0123456789"))
        else:
            start = match.end()
    return b"".join([*pieces, content[done:]]).decode(errors="replace") if pieces else text


def _is_secret(found: bytes) -> bool:
    if _HARMLESS.fullmatch(found):
        return False
    if not _NUMBERS.fullmatch(found) or re.search(rb"\d{40}", found):
        return True
    numbers = re.split(_DOT, found.lower())
    fits = "".join("ny"[len(n) < 4 and int(n) < 256] for n in numbers)
    # Other digits may touch an address with dots. With dashes, that would be a date and an hour.
    return "yyyy" in fits or (b"-" not in found and "yy" in fits[1:-1])


class Probe:
    """What a report says of its probe, which can then be found in spellings that no form shows."""

    def __init__(self, *parts: dict[str, Any]) -> None:
        addresses = {form for part in parts for form in _spellings(part.get("probe_ip"))}
        cities = {_as_word(city) for part in parts for city in _cities(part) if city}
        self._address, self._city = _any_of(addresses), _any_of(cities)

    def address_in(self, text: str) -> bool:
        return bool(self._address and self._address.search(text))

    def city_in(self, text: str) -> bool:
        return bool(self._city and self._city.search(text))


def _as_word(name: str) -> str:
    """Digits and underscores may touch it, and any one sign may stand for a space."""
    spelt = r"[\W_]?".join(map(re.escape, name.split()))
    return rf"(?<![^\W\d_]){spelt}(?![^\W\d_])"


def _any_of(patterns: Iterable[str]) -> re.Pattern[str] | None:
    return re.compile(joined, re.I) if (joined := "|".join(sorted(patterns))) else None


def _spellings(value: Any) -> Iterator[str]:
    try:
        address = ipaddress.ip_address(str(value).strip())
    except ValueError:
        return
    if address.is_loopback or address.is_unspecified:
        return
    octets = address.packed[:8]  # of IPv6, the network
    for order in (octets, octets[::-1]):
        yield r"[\W_]?".join(order.hex())
        yield _BETWEEN.join(f"0*{octet}" for octet in order)
    yield _BETWEEN.join(f"0*{group:x}" for group in _pairs(octets))
    yield str(int(address))
    yield re.escape(base64.b64encode(address.packed).decode().rstrip("="))
    network = str(address).rsplit(".", 1)[0]  # three numbers of the four say nearly as much
    for shift in range(3):  # wherever it stands in a longer text
        encoded = base64.b64encode(bytes(shift) + network.encode()).decode()
        yield re.escape(encoded.rstrip("=")[(0, 2, 3)[shift] : -1])


def _pairs(octets: bytes) -> list[int]:
    return [int.from_bytes(octets[start : start + 2]) for start in range(0, len(octets), 2)]


def _cities(part: dict[str, Any]) -> Iterator[str]:
    city = part.get("probe_city")
    if isinstance(city, dict):  # bytes, which GeoIP gave in Latin-1
        with suppress(ValueError):
            content = base64.b64decode(str(city.get("data")))
            yield from (content.decode(code, "replace").strip() for code in ("utf-8", "latin-1"))
    elif isinstance(city, str):
        yield city.strip()


UNKNOWN_PROBE = Probe()
