"""`bridge_db.json`: which bridge answers at which address. No message quotes it."""

import hashlib
import ipaddress
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from netstrata.pipeline.core.errors import UsageError

_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]{2,45})\]|\b(\d{1,3}(?:\.\d{1,3}){3})):(\d{1,5})\b")


class Bridge(NamedTuple):
    fingerprint: str
    distributor: Any
    transport: Any

    @property
    def hashed_fingerprint(self) -> str:
        return hashlib.sha1(bytes.fromhex(self.fingerprint)).hexdigest()


def addresses_in(text: str) -> Iterator[str]:
    """Each `IP:PORT`, in one spelling."""
    for six, four, port in _ADDRESS.findall(text):
        with suppress(ValueError):
            yield f"{ipaddress.ip_address(six or four)}:{int(port)}"


def read(path: Path) -> dict[str, Bridge]:
    try:
        entries = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, dict[str, Any]])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(
            f'{path} is not UTF-8 JSON that maps each "IP:PORT" to a fingerprint, a distributor '
            f"and a transport ({error})."
        ) from None
    bridges = {}
    for number, (address, entry) in enumerate(entries.items(), 1):
        fields = {name.strip().lower(): value for name, value in entry.items()}
        fingerprint = re.sub(r"[\s$]", "", str(fields.get("fingerprint")))
        key = next(addresses_in(address), None)
        if not key or not re.fullmatch("[0-9A-Fa-f]{40}", fingerprint):
            lacking = "a fingerprint of 40 hexadecimal digits" if key else 'a key like "IP:PORT"'
            raise UsageError(f"{path}: bridge number {number} lacks {lacking}.")
        bridges[key] = Bridge(fingerprint, fields.get("distributor"), fields.get("transport"))
    return bridges
