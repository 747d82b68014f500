"""Java's `.properties` files, as far as WebGraph uses them."""

import re
from collections.abc import Mapping
from pathlib import Path

from netstrata.pipeline.core.errors import DamagedError


def write(path: Path, values: Mapping[str, object]) -> None:
    path.write_text("".join(f"{key}={value}\n" for key, value in values.items()))


def read(path: Path) -> dict[str, str]:
    lines = re.findall(r"(?m)^[ \t]*(\w+)[ \t]*[=:](.*)$", path.read_text("latin-1"))
    return {key: value.strip() for key, value in lines}


def number(values: Mapping[str, str], key: str, least: int, most: int) -> int:
    text = values.get(key, "")
    if not re.fullmatch(r"-?[0-9]{1,19}", text) or not least <= int(text) <= most:
        raise DamagedError(f"its property `{key}` is not a number from {least:,} to {most:,}")
    return int(text)
