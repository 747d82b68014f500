"""The lines of a log as they came, each with the owner of its address after a tab."""

import re
from collections.abc import Iterable, Sequence

from netstrata.pipeline.sources.rdns.lookup.owners import Owner, Owners
from netstrata.pipeline.sources.rdns.terms import address_number, is_ipv6

_NOBODY = "-"
# Not a part of a longer word or number, nor a version as in Chrome/120.0.0.0. IPv6 is looked for
# too, so that no address further on in the line is taken for such a client's.
_ADDRESS = re.compile(
    r"(?<![\w.])(?<![A-Za-z]/)"
    r"(?:(?:::ffff:)?(\d{1,3}(?:\.\d{1,3}){3})(?!\w|\.\w)|((?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{0,4})(?!\w))",
    re.ASCII | re.IGNORECASE,
)


def annotated(lines: Sequence[str], owners: Owners, details: bool, field: int | None) -> bytes:
    """`field` is the word that has the address, from 1. Otherwise a line's first one counts."""
    texts = ("".join(line.split()[field - 1 : field]) for line in lines) if field else lines
    found = _owners(list(map(_first_address, texts)), owners, details)
    result = []
    for line, cells in zip(lines, found, strict=True):
        text = line.removesuffix("\r")
        result.append("\t".join([text, *(c or _NOBODY for c in cells)]) + line[len(text) :] + "\n")
    return "".join(result).encode(errors="surrogateescape")


def _first_address(text: str) -> int | None:
    for match in _ADDRESS.finditer(text):
        if match[1] and (number := address_number(match[1])) is not None:
            return number
        if match[2] and match[2] != "::" and is_ipv6(match[2]):
            break
    return None


def _owners(
    numbers: Sequence[int | None], owners: Owners, details: bool
) -> Iterable[Sequence[str | None]]:
    if owners.prefers_arrays(len(numbers)):
        return owners.many(numbers, details).drop("address").rows()
    width = len(Owner._fields) if details else 1
    found = (None if number is None else owners.one(number) for number in numbers)
    return ((owner or (None, None, None))[:width] for owner in found)
