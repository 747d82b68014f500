"""Finding out whether an S3 server honours conditional writes, by trying them on a scratch key.

Publishers rely on them never to overwrite each other. Some servers refuse the headers, some ignore
them, and some take an ETag only without its quotes.
"""

from collections.abc import Callable
from typing import NamedTuple

from netstrata.pipeline.core.errors import NetstrataError

Condition = dict[str, str]


class Unsupported(NetstrataError):
    """The server does not understand the request."""


class Unconditional(NetstrataError):
    def __init__(self, url: str, verb: str) -> None:
        super().__init__(
            f"{url} {verb} conditional writes, which keep two publishers from overwriting each "
            "other, so nothing was uploaded. If only this machine publishes there, pass "
            f"--sole-publisher, or write the store as '{url}?sole-publisher'."
        )


class Dialect(NamedTuple):
    quotes_etags: bool

    def condition(self, etag: str | None) -> Condition:
        """That the key still has this ETag, or with None that it does not exist."""
        if etag is None:
            return {"IfNoneMatch": "*"}
        return {"IfMatch": etag if self.quotes_etags else etag.strip('"')}


_DIALECTS = (Dialect(quotes_etags=True), Dialect(quotes_etags=False))


def find_dialect(url: str, put: Callable[[bytes, Condition], str | None]) -> Dialect:
    """`put` writes to a new key, and returns the ETag, or None if the condition failed."""

    def attempt(content: bytes, dialect: Dialect, etag: str | None) -> str | None:
        try:
            return put(content, dialect.condition(etag))
        except Unsupported:
            return None

    if not (first := attempt(b"new", _DIALECTS[0], None)):
        put(b"plain", {})  # if this fails too, the cause is another
        raise Unconditional(url, "refuses")
    for dialect in _DIALECTS:
        if attempt(b"replaced", dialect, first):
            if attempt(b"outdated", dialect, first) or attempt(b"not new", dialect, None):
                raise Unconditional(url, "ignores")
            return dialect
    raise Unconditional(url, "refuses")
