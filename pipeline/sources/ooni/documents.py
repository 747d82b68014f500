"""Cutting a file into YAML or JSON documents without parsing it, so that a bad one costs itself."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypedDict, cast

YAML_LIMIT = 16 << 20
JSON_LIMIT = 64 << 20

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_MARKER = re.compile(rb"\n(?=(?:---|\.\.\.)\s)")
_CONTENT = re.compile(rb"^[ \t]*[^\s#%]", re.M)
_LINE_END, _OBJECT_START = re.compile(rb"\n"), re.compile(rb"\n(?=[\[{])")
_LOOKAHEAD = 5  # bytes that these patterns need to see


class Unreadable(Exception):
    """Why a document is set aside. It is published, so it never quotes the document."""


class Document(NamedTuple):
    line: int
    text: bytes
    fault: str = ""


def only(fields: dict[str, Any]) -> Any:
    """A type that decodes JSON into a dict of these fields, and passes over the rest at speed."""
    return cast(Any, TypedDict)("Only", fields, total=False)


def yaml_documents(blocks: Iterable[bytes]) -> Iterator[Document]:
    waiting, has_end_markers = None, False
    for part in _parts(blocks, _MARKER, YAML_LIMIT):
        is_end = part.text.startswith(b"...")
        has_end_markers |= is_end
        if waiting:
            yield waiting
        text = part.text[3:] if is_end else part.text
        has_content = part.fault or _CONTENT.search(text.removeprefix(b"---"))
        waiting = part._replace(text=text) if has_content else None
    if waiting:  # it may parse, and yet have lost half a number
        yield waiting._replace(fault="the document is cut short") if has_end_markers else waiting


def json_documents(blocks: Iterable[bytes], is_single: bool = False) -> Iterator[Document]:
    """One on each line, or else indented ones."""
    rest = iter(blocks)
    first = next(rest, b"")
    is_indented = is_single or re.match(rb"(\xef\xbb\xbf)?\s*(\[|\{\s*\n)", first)
    parts = _parts(chain([first], rest), _OBJECT_START if is_indented else _LINE_END, JSON_LIMIT)
    return (part for part in parts if part.fault or (part.text and not part.text.isspace()))


def _parts(blocks: Iterable[bytes], boundary: re.Pattern[bytes], limit: int) -> Iterator[Document]:
    """The text between boundaries, each of which is one line end."""
    held: list[bytes] = []
    line, size, lines, tail = 1, 0, 0, b""
    rest = iter(blocks)
    first = next(rest, b"").removeprefix(_BYTE_ORDER_MARK)
    for block in chain([first], rest, [b"\n--- " if boundary is _MARKER else b"\n{   "]):
        text = tail + block
        *ended, last = text.split(b"\n") if boundary is _LINE_END else boundary.split(text)
        tail = last[-_LOOKAHEAD:]
        for piece, is_ended in [*((each, True) for each in ended), (last[:-_LOOKAHEAD], False)]:
            size += len(piece)
            lines += 0 if boundary is _LINE_END else piece.count(b"\n")
            if size <= limit:
                held.append(piece)
            if is_ended:
                fault = f"the document is over {limit >> 20} MiB" if size > limit else ""
                yield Document(line, b"" if fault else b"".join(held), fault)
                held, line, size, lines = [], line + lines + 1, 0, 0


def split_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Of a stream that netstrata wrote."""
    return (part.text for part in _parts(blocks, _LINE_END, 1 << 40) if part.text)
