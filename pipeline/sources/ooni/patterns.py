"""Regular expressions that run through whole web pages, in linear time and off the interpreter."""

from typing import Any

import re2


def linear(pattern: str) -> Any:
    """For bytes."""
    options: Any = re2.Options()
    options.encoding = options.Encoding.LATIN1
    options.never_capture = True
    return re2.compile(pattern.encode(), options)
