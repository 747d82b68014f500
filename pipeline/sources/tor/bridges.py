"""Which bridges to keep: `all`, a named group, or hashed fingerprints."""

import re
from collections.abc import Mapping

from netstrata.pipeline.core.errors import UsageError

ALL = "all"
SNOWMAN = "7659DA0F96B156C322FBFF3ACCC9B9DC01C27C73"
SNOWFLAKE_01 = "5481936581E23D2D178105D44DB6915AB06BFB7F"
SNOWFLAKE_02 = "91DA221A149007D0FD9E5515F5786C3DD07E4BB0"
SNOWFLAKE = ",".join(sorted([SNOWMAN, SNOWFLAKE_01, SNOWFLAKE_02]))


def select(text: str, groups: Mapping[str, str]) -> str:
    """The one spelling of a selection: `all`, or sorted upper-case fingerprints with commas."""
    known = {name.lower(): members for name, members in groups.items()} | {"snowflake": SNOWFLAKE}
    words = [member for word in _words(text) for member in _words(known.get(word, word))]
    if ALL in words:
        return ALL
    for word in words or [text]:
        if not re.fullmatch(r"[0-9a-f]{40}", word):
            raise UsageError(
                f"{word!r} is neither a hashed fingerprint (40 hex digits) nor a group of bridges. "
                f"The groups are: {', '.join([ALL, *sorted(known)])}."
            )
    return ",".join(sorted(set(words))).upper()


def describe(selection: str) -> str:
    return "snowflake" if selection == SNOWFLAKE else selection


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,;$]+", text.lower())
