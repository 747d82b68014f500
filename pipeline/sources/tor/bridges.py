"""Which bridges to keep: `all`, or some by group, fingerprint or nickname.

A real fingerprint is a secret, and looks just like a hashed one. So a selection holds only the
SHA-1 of each word that was typed: that of a real fingerprint is the bridge's public, hashed one.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha1

from netstrata.pipeline.core.errors import UsageError

ALL = "all"
SNOWMAN = "7659DA0F96B156C322FBFF3ACCC9B9DC01C27C73"
SNOWFLAKE_01 = "5481936581E23D2D178105D44DB6915AB06BFB7F"
SNOWFLAKE_02 = "91DA221A149007D0FD9E5515F5786C3DD07E4BB0"
_PUBLIC = sorted([SNOWMAN, SNOWFLAKE_01, SNOWFLAKE_02])
SNOWFLAKE = ",".join(_PUBLIC)

_FINGERPRINT, _NICKNAME = "sha1:", "name:"
# As tor's log and certificate tools print one.
_SPACED = re.compile(r"\b[0-9a-f]{4}(?: [0-9a-f]{4}){9}\b|\b[0-9a-f]{2}(?::[0-9a-f]{2}){19}\b")


def select(text: str, groups: Mapping[str, str]) -> str:
    """The one spelling of a selection, which is safe to store and is its own spelling."""
    known = {name.lower(): members for name, members in groups.items()} | {"snowflake": SNOWFLAKE}
    words = [member for word in _words(text) for member in _words(known.get(word, word))]
    if ALL in words:
        return ALL
    terms = [_term(word) for word in words or [""]]
    if "" in terms:  # the word may be an address, so the message does not quote it
        raise UsageError(
            f"Word {terms.index('') + 1} of --bridges is not a fingerprint (40 hex digits, real or "
            "hashed), a nickname (up to 19 letters and digits) or a group of bridges. The groups "
            f"are: {', '.join([ALL, *sorted(known)])}."
        )
    return ",".join(sorted(set(terms)))


def matches(selection: str, fingerprint: str, nickname: str) -> bool:
    """Whether a selection takes in the instance with this hashed fingerprint, in hex."""
    terms = _terms(selection)
    return ALL in terms or not terms.isdisjoint([*_aliases(fingerprint.upper()), _named(nickname)])


def covers(built: str, asked: str) -> bool:
    """Whether rows that were built with one selection have, for certain, all of another."""
    have = _terms(built)
    also = {alias for term in have for alias in _aliases(term)}
    return ALL in have or all(
        term in also or not have.isdisjoint(_aliases(term)) for term in _terms(asked)
    )


def is_by_fingerprint(selection: str) -> bool:
    return selection != ALL and _NICKNAME not in selection


def describe(selection: str) -> str:
    return "snowflake" if selection == SNOWFLAKE else selection


@lru_cache(maxsize=64)
def _terms(selection: str) -> frozenset[str]:
    return frozenset(select(selection, {}).split(","))  # 0.1.0 stored fingerprints as typed


def _words(text: str) -> list[str]:
    joined = _SPACED.sub(lambda spaced: re.sub("[ :]", "", spaced[0]), text.lower())
    return re.findall(r"[^\s,;$]+", joined)


def _term(word: str) -> str:
    if re.fullmatch(rf"({_FINGERPRINT}|{_NICKNAME})[0-9a-f]{{40}}", word):
        return word[:-40] + word[-40:].upper()
    if re.fullmatch(r"[0-9a-f]{40}", word):
        hashed = _hashed(word)
        public = (each for each in (word.upper(), hashed) if each in _PUBLIC)
        return next(public, _FINGERPRINT + hashed)
    return _named(word) if re.fullmatch(r"[a-z0-9]{1,19}", word) else ""


def _aliases(term: str) -> list[str]:
    """The terms for one bridge, given its hashed fingerprint or the term of its real one."""
    if term == ALL or term.startswith(_NICKNAME):
        return [term]
    fingerprint = term.removeprefix(_FINGERPRINT)
    return [fingerprint, _FINGERPRINT + fingerprint, _FINGERPRINT + _hashed(fingerprint)]


def _hashed(fingerprint: str) -> str:
    return sha1(bytes.fromhex(fingerprint)).hexdigest().upper()


def _named(nickname: str) -> str:
    return _NICKNAME + sha1(nickname.lower().encode()).hexdigest().upper()
