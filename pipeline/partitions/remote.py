"""A file on a web server, as an input."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import ParamSpec, TypeVar, cast

from netstrata.pipeline.core import http
from netstrata.pipeline.core.digests import Digest
from netstrata.pipeline.core.errors import UsageError

P = ParamSpec("P")
T = TypeVar("T")

_FORGETTERS: list[Callable[[], None]] = []
_PINNED = re.compile(r"(.+/\w[\w.-]*)#sha256=([0-9a-f]{64}|)&size=(\d+)")


@dataclass(frozen=True)
class RemoteFile:
    """Its URL and the content that it must have. As text, it is an input like a path."""

    url: str
    digest: Digest  # with no hash where the server's listing has none, and its files never change

    @classmethod
    def parse(cls, text: str) -> "RemoteFile":
        if not (match := _PINNED.fullmatch(text)):
            raise UsageError("To fetch from CollecTor, give --months and no input.")
        return cls(http.base_url(match[1]), Digest(match[2], int(match[3])))

    def __str__(self) -> str:
        return f"{self.url}#sha256={self.digest.sha256}&size={self.digest.size}"

    @property
    def name(self) -> str:
        """With no hash to know a file by, its folders are part of its name."""
        return "_".join(self.url.split("/")[-1 if self.digest.sha256 else -6 :])


def once_a_run(listing: Callable[P, T]) -> Callable[P, T]:
    """Asks a server once, so that all of a run sees one state of it."""
    cached = cache(listing)
    _FORGETTERS.append(cached.cache_clear)
    return cast(Callable[P, T], cached)


def forget_listings() -> None:
    for forget in _FORGETTERS:
        forget()
