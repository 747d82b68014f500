"""The forms that a public value may have. Each gives the value in one spelling, or else None."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from netstrata.pipeline.sources.ooni.public.vocabulary import FAILURES, UNKNOWN_FAILURE

Form = Callable[[Any], Any]

_LARGEST = 1 << 24  # an IPv4 address, as one number, is larger
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.A)
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NOTHING = ("", "null", "none")  # OONI's first pipeline wrote null as "None"


def is_nothing(value: Any) -> bool:
    return value is None or (type(value) is str and value.strip().lower() in _NOTHING)


def number(value: Any) -> float | None:
    if type(value) is str and _NUMBER.fullmatch(value):
        value = int(value) if value.isdigit() and len(value) < 10 else float(value)
    return value if type(value) in (int, float) and abs(value) < _LARGEST else None


def truth(value: Any) -> bool | None:
    if value is None or type(value) is bool:
        return value
    return _TRUTHS.get(str(value).strip().lower()) if type(value) in (str, int) else None


def has_failed(failure: Any) -> bool:
    return bool(failure) and not is_nothing(failure) and truth(failure) is not False


def failure(value: Any) -> str | None:
    """The code alone. What stands around it often names an address or a file."""
    return _code(str(value)[:2000]) if has_failed(value) else None


@lru_cache(maxsize=1 << 10)
def _code(text: str) -> str:
    if text in FAILURES:
        return text
    words = [] if text.startswith(UNKNOWN_FAILURE) else re.findall(r"[\w-]+", text.lower())
    return next((each for each in words if "_" in each and each in FAILURES), UNKNOWN_FAILURE)


def one_of(known: Iterable[str]) -> Form:
    """In any letter case."""
    spellings = {word.lower(): word for word in known}
    return lambda value: spellings.get(value.strip().lower()) if type(value) is str else None


def like(pattern: str) -> Form:
    matches = re.compile(pattern, re.A).fullmatch

    def form(value: Any) -> str | None:
        return text if type(value) in (str, int, float) and matches(text := str(value)) else None

    return form


def fields(listed: Mapping[str, Form]) -> Form:
    def form(value: Any) -> dict[str, Any] | None:
        if type(value) is not dict:
            return None
        return {name: listed[name](each) for name, each in value.items() if name in listed}

    return form


def list_of(form: Form) -> Form:
    return lambda value: list(map(form, value)) if type(value) is list else None


def either(first: Form, second: Form) -> Form:
    return lambda value: second(value) if (found := first(value)) is None else found


keyword = like(r"[a-z]{2,24}(_[a-z]{1,20}){0,5}")
# Four numbers are an address, unless the first is 0 as in tor's versions.
version = like(
    r"v?(0\.)?\d{1,4}(\.\d{1,4}){0,2}([-.+]?(alpha|beta|rc|dev|debug)([-.]?\d{1,3})?){0,3}(\+\d{1,3})?"
)
