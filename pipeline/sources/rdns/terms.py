"""The words that the source stores, counts by and takes as options."""

import re
from enum import StrEnum
from socket import AF_INET, AF_INET6, inet_pton

from netstrata.pipeline.core.errors import UsageError

LAST_ADDRESS = 2**32 - 1


class Basis(StrEnum):
    """Why an address has its stub."""

    OBSERVED = "observed"
    INFERRED = "inferred"
    LISTED = "listed"


class Reason(StrEnum):
    """Why a line gives no address a stub."""

    MALFORMED = "malformed line"
    BAD_ADDRESS = "not an IP address"
    IPV6 = "IPv6"
    NOT_PTR = "not a PTR record"
    NO_HOSTNAME = "no hostname"
    NO_STUB = "no label before the public suffix"
    ARPA = "name in .arpa"
    LOCAL = "local name"
    BAD_HOSTNAME = "not a hostname"


# These are faults of the file. The other reasons are things that a sound scan finds.
REJECTED = (Reason.MALFORMED, Reason.BAD_ADDRESS)


def spelt_gap(text: str) -> str:
    """A gap of 0 joins nothing, and so is spelt like no option at all."""
    word = text.strip().lower()
    if not re.fullmatch(r"any|[0-9]{1,10}", word):
        raise UsageError(f"--max-gap takes a number of addresses or `any`, and not {text!r}.")
    return word.lstrip("0")


def gap_size(spelt: str) -> int:
    return LAST_ADDRESS if spelt == "any" else int(spelt or 0)


def address_number(text: str) -> int | None:
    try:
        return int.from_bytes(inet_pton(AF_INET, text))
    except (OSError, ValueError):
        return None


def is_ipv6(text: str) -> bool:
    try:
        return bool(inet_pton(AF_INET6, text))
    except (OSError, ValueError):
        return False
