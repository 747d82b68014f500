"""Telling from a file's start whether it is a scan, and if it is not, what it seems to be."""

import re
from collections.abc import Sequence
from pathlib import Path

from netstrata.pipeline.core.digests import chunks
from netstrata.pipeline.sources.rdns import json_lines
from netstrata.pipeline.sources.rdns.sheets import Layout, Sheet
from netstrata.pipeline.sources.rdns.terms import Name, is_address, is_hostname

PARQUET_START = "PAR1\x15"
ADDRESS_TITLES = ("ip", "ip_address", "ip_addr", "ipv4", "address", "addr")
HOSTNAME_TITLES = ("hostname", "ptr", "rdns", "reverse_dns", "fqdn", "host")

# A line of DNS as text: its name, its type and its data. The lifetime and the class may be absent.
RECORD = r"^\s*(\S+)(?:\s+(?:\d+|IN))*\s+([A-Z][A-Z0-9]*)\s+(\S.*?)\s*$"
NO_RECORD = r"^\s*(?:;|$)|\sIN\s+[A-Z]+\s*$"  # a comment or a question

_KINDS = {"A": is_address, "H": is_hostname}
_SHAPES = {"AH": (0, 1), "HA": (1, 0)}
_ACCEPTED = (
    "A scan is the output of Rapid7, zdns or massdns, or has the columns `ip` and `hostname`"
)
NAME_THEM = "name its columns with --source rdns --scan-columns ADDRESS,HOSTNAME"


def csv_layout(lines: Sequence[str]) -> Layout | None:
    sheet = Sheet(lines, is_address)
    return sheet.by_header([ADDRESS_TITLES, HOSTNAME_TITLES]) or sheet.by_rows(_KINDS, _SHAPES)


def csv_names(layout: Layout, text: bytes) -> Sequence[Name]:
    cells = layout.cells(text.decode(errors="replace"))
    return [(cells[0], cells[1], None)] if cells else []


def is_json(lines: Sequence[str]) -> bool:
    return _most([line.lstrip().startswith("{") for line in lines if line.strip()])


def is_dns_text(lines: Sequence[str], zone: str = r"\.(in-addr|ip6)\.arpa\.?$") -> bool:
    """Whether most lines are records as massdns and dig print them, and some are in that zone."""
    records = [re.match(RECORD, line) for line in lines if not re.search(NO_RECORD, line)]
    return _most(records) and any(each and re.search(zone, each[1], re.I) for each in records)


def is_parquet(path: Path) -> bool:
    return b"".join(chunks(path, len(PARQUET_START))) == PARQUET_START.encode()


def is_scan(start: str) -> bool:
    lines = [line for line in start.split("\n") if line]
    if start.startswith(PARQUET_START) or json_lines.is_scan(lines) or is_dns_text(lines):
        return True
    return not is_json(lines) and bool(csv_layout(lines))


def objection(start: str) -> str | None:
    lines = [line for line in start.split("\n") if line]
    has_addresses = re.search(r'"(\d{1,3}\.){3}\d{1,3}(/\d+)?"', start)
    if re.search(r'"(ip_prefix|ipv4Prefix|addressPrefixes)"', start) or _most(
        [re.search(r'(^|[,;\t|"])(\d{1,3}\.){3}\d{1,3}/\d\d?($|[,;\t|"])', line) for line in lines]
    ):
        return "it seems to be a list of address blocks, which goes with a scan as --fill FILE"
    if re.search(r'"type"\s*:\s*"(a|aaaa)"', start, re.I) or (
        is_dns_text(lines, zone=r"\.$") and re.search(r"\s(A|AAAA)\s", start)
    ):
        return f"it seems to be forward DNS, from names to addresses. {_ACCEPTED}"
    if has_addresses and is_json(lines) and lines[0].rstrip().endswith("}"):
        return f"it is JSON lines with addresses, in fields of its own. {_ACCEPTED}; or {NAME_THEM}"
    if (
        has_addresses
        and re.match(r"\s*[\[{]", start)
        and re.search('"(hostname|ptr)"', start, re.I)
    ):
        return "it is JSON, and a scan needs one object on each line, as `jq -c '.[]'` writes them"
    if not is_json(lines) and Sheet(lines, is_address).has_data():
        return (
            "it is a table of addresses with no columns named `ip` and `hostname`. If it has "
            f"hostnames, {NAME_THEM}"
        )
    return None


def refusal(start: str) -> str:
    return objection(start) or f"it has no addresses that can be read. {_ACCEPTED}"


def _most(findings: Sequence[object]) -> bool:
    return 2 * sum(map(bool, findings)) > len(findings)
