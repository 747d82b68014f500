"""Lists as people type them into an option."""

import re

from netstrata.pipeline.core.errors import UsageError


def split(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,;]+", text.lower()))


def countries(text: str) -> tuple[str, ...]:
    for code in (codes := split(text)):
        if not re.fullmatch(r"[a-z0-9?]{2}", code):
            raise UsageError(f"{code!r} is not a country. Write a two-letter code, such as ir.")
    return codes
