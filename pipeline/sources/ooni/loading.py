"""One YAML document as JSON's kinds of values. No tag runs code or builds an object.

Reports were written by PyYAML, so its parser decides what they mean. A parser of YAML 1.2 is
several times faster, and reads each document that is free of what the two could disagree on.
"""

import re
from collections import Counter
from contextlib import suppress
from math import prod
from typing import Any

import msgspec
import yaml
import yaml12

from netstrata.pipeline.sources.ooni.documents import Unreadable
from netstrata.pipeline.sources.ooni.patterns import linear

DEPTH_LIMIT = 100
EXPANSION_LIMIT = 100  # how many times its own size a document may stand for, through aliases

Yaml: Any = yaml12.Yaml  # a value with its tag
_TOO_DEEP = f"the document is nested over {DEPTH_LIMIT} deep"
_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,17})", re.A)
_FLOAT = re.compile(r"([-+]?\d+\.\d*|\.\d+)([eE][-+]\d+)?", re.A)
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_SCALAR_TAGS = {"int", "long", "float", "bool", "null", "none"}

# YAML 1.2 takes these for numbers. PyYAML writes such text, an ETag perhaps, without quotes.
_NUMBER_LIKE = r"[-+]?(?:0\d+|\d{19,}|0[xo][0-9a-fA-F]+|\d+[eE][-+]?\d+|[\d.]+[eE]\d+)|[-+]\.\d\S*"
_DOUBTFUL = linear(
    rf"(?:^|[\s\[{{,])(?:{_NUMBER_LIKE})(?:[\s,\]}}:]|$)"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\xc2\x85|\xe2\x80[\xa8\xa9]|!!(?:int|float|bool|null)"
    r"|\n[ \t?:-]{200}|(?:[?:-][ \t]+){50}"  # the faster parser has no limit on depth
)
_ALIAS, _ANCHOR = (re.compile(sign + rb"([^\s,\[\]{}]+)") for sign in (rb"\*", rb"&"))


def load(text: bytes) -> Any:
    try:
        document = text.decode()
    except UnicodeDecodeError:
        raise Unreadable("the document is not UTF-8") from None
    if _most_expansion(text) <= EXPANSION_LIMIT:
        with suppress(ValueError):
            doubtful = {_number(match.group()) for match in _DOUBTFUL.finditer(text)}
            numbers: set[float] = set()
            value = _plain(yaml12.parse_yaml(document + "\n"), numbers)
            if doubtful.isdisjoint(numbers):  # they stood inside longer texts
                return value
    return load_carefully(document)


def load_carefully(document: str) -> Any:
    has_surrogates = re.search(r"\\u[dD][89a-fA-F]", document)  # which the C parser refuses
    events = yaml.parse(document + "\n", yaml.SafeLoader if has_surrogates else yaml.CSafeLoader)
    try:
        return _plain(_Composer(len(document) * EXPANSION_LIMIT).compose(events), set())
    except (yaml.YAMLError, ValueError, OverflowError):
        raise Unreadable("the document is not valid YAML") from None


def _most_expansion(text: bytes) -> int:
    aliases = Counter(_ALIAS.findall(text))
    anchors = Counter(_ANCHOR.findall(text) if aliases else ())
    return prod((1 + aliases[name]) ** min(anchors[name], 8) for name in anchors.keys() & aliases)


def _number(match: bytes) -> float:
    """Raises `ValueError` for what is doubtful in another way."""
    token = match.strip(b" \t\r\n,[]{}:").decode("ascii")
    return float(int(token, 0) if token[1:2] in ("x", "o") else token)


class _Composer:
    """PyYAML's own recurses without a bound, and does not count what aliases stand for."""

    def __init__(self, size_limit: int) -> None:
        self._size, self._size_limit = 0, size_limit
        self._anchors: dict[str, tuple[Any, int]] = {}

    def compose(self, events: Any) -> Any:
        first = next((each for each in events if isinstance(each, yaml.NodeEvent)), None)
        value = self._node(first, events, 0) if first else None
        if any(isinstance(each, yaml.NodeEvent) for each in events):
            raise ValueError("a second document")
        return value

    def _node(self, event: Any, events: Any, depth: int) -> Any:
        if depth > DEPTH_LIMIT:
            raise Unreadable(_TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ValueError("an alias of nothing")
            value, size = self._anchors[event.anchor]
            self._size += size
            if self._size > self._size_limit:
                raise Unreadable(f"aliases repeat the document over {EXPANSION_LIMIT} times")
            return value
        before = self._size
        self._size += 1
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            value = value if event.style or event.tag else _resolved(value)
        else:
            value = []
            while not isinstance(inner := next(events), yaml.CollectionEndEvent):
                value.append(self._node(inner, events, depth + 1))
            if isinstance(event, yaml.MappingStartEvent):
                keys = (Yaml(key) if isinstance(key, list | dict) else key for key in value[::2])
                value = dict(zip(keys, value[1::2], strict=True))
        value = Yaml(value, event.tag) if event.tag else value
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value


def _resolved(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    return (
        int(text) if _INTEGER.fullmatch(text) else float(text) if _FLOAT.fullmatch(text) else text
    )


def _plain(value: Any, numbers: set[float], depth: int = 0) -> Any:
    """Without tags, and with text for keys. `numbers` gains those that it holds."""
    kind = type(value)
    if kind is int or kind is float:
        numbers.add(float(value))
    elif depth > DEPTH_LIMIT:
        raise Unreadable(_TOO_DEEP)
    elif kind is list:
        return [v if type(v) is str else _plain(v, numbers, depth + 1) for v in value]
    elif kind is dict:
        return {
            key if type(key) is str else _key(_plain(key, numbers, depth + 1)): (
                v if type(v) is str else _plain(v, numbers, depth + 1)
            )
            for key, v in value.items()
        }
    elif kind is Yaml:
        inner, tag = _plain(value.value, numbers, depth), re.split("[:/]", value.tag or "")[-1]
        if isinstance(inner, str) and tag in ("binary", "bytes"):
            return {"format": "base64", "data": "".join(inner.split())}
        if isinstance(inner, str) and tag in _SCALAR_TAGS:
            return _resolved(inner)
        return list(inner) if tag == "set" and isinstance(inner, dict) else inner
    return value


def _key(key: Any) -> str:
    return key if isinstance(key, str) else msgspec.json.encode(key).decode()
