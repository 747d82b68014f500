"""What is public of the pages that an entry fetched: their sizes, and scrubbed text on request."""

from collections.abc import Iterator
from typing import Any

from netstrata.pipeline.sources.ooni.public.allow_list import Fields
from netstrata.pipeline.sources.ooni.public.scrub import Probe, scrubbed


def add_sizes(public: Fields, entry: Fields) -> None:
    for side in ("request", "response"):
        for shown, raw in _messages(public, entry, side):
            shown["body_length"] = _length(raw.get("body"))
            shown["header_count"] = _count(raw.get("headers"))
    for shown, raw in _pairs(public, entry, "queries"):
        shown["answer_count"] = _count(raw.get("answers"))


def add_bodies(public: Fields, entry: Fields, probe: Probe) -> None:
    """A page that names the probe is left out whole, as a gap in known words would name it too."""
    for shown, raw in _messages(public, entry, "response"):
        body = raw.get("body")
        is_shown = type(body) is str and not (probe.address_in(body) or probe.city_in(body))
        shown["body"] = scrubbed(str(body)) if is_shown else None


def _pairs(public: Fields, entry: Fields, name: str) -> Iterator[tuple[Fields, Fields]]:
    if public.get(name):
        yield from (pair for pair in zip(public[name], entry[name], strict=True) if pair[0])


def _messages(public: Fields, entry: Fields, side: str) -> Iterator[tuple[Fields, Fields]]:
    for shown, raw in _pairs(public, entry, "requests"):
        if shown.get(side) is not None:
            yield shown[side], raw[side]


def _length(body: Any) -> int | None:
    """In bytes."""
    if type(body) is dict and type(data := body.get("data")) is str:
        return len(data.rstrip("=")) * 3 // 4
    if type(body) is str:
        return len(body) if body.isascii() else len(body.encode(errors="replace"))
    return None


def _count(items: Any) -> int | None:
    return len(items) if type(items) in (list, dict) else None
