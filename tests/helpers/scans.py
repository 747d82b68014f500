"""Small reverse DNS scans, and what a plain dictionary makes of them."""

import gzip
import json
from ipaddress import IPv4Address
from itertools import pairwise
from pathlib import Path

from tests.helpers.support import query

DAY = "2020-12-30"
SCAN = f"rdns-{DAY}"


def dotted(address):
    return str(IPv4Address(address)) if isinstance(address, int) else address


def rapid7(names):
    records = ({"timestamp": "1", "name": dotted(a), "value": h, "type": "ptr"} for a, h in names)
    return "".join(json.dumps(record) + "\n" for record in records)


def write(name, content):
    """`content` is text, bytes, or pairs of an address and a hostname."""
    content = content if isinstance(content, str | bytes) else rapid7(content)
    content = content if isinstance(content, bytes) else content.encode()
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return name


def database(scan=SCAN, data="data"):
    return Path(data, "rdns", f"{scan}.sqlite3")


def identity(scan=SCAN, data="data"):
    return json.loads(database(scan, data).with_suffix(".manifest.json").read_text())["identity"]


def ranges(scan=SCAN, data="data"):
    rows = query(database(scan, data), "SELECT * FROM ip_ranges ORDER BY start")
    return [(stub, dotted(start), dotted(end)) for stub, start, end in rows]


def expected_owners(stubs, max_gap=0, blocks=()):
    """Each address's stub and basis, from (address, stub) pairs and (first, last, owner) blocks."""
    seen = {}
    for address, stub in stubs:
        seen[address] = min(stub, seen.get(address, stub))
    owners = {}
    for first, last, owner in sorted(blocks, key=lambda b: (b[1] - b[0], b[2]), reverse=True):
        owners |= dict.fromkeys(range(first, last + 1), (owner, "listed"))
    order = sorted(seen)
    for low, high in pairwise(order):
        if seen[low] == seen[high] and high - low - 1 <= max_gap:
            owners |= dict.fromkeys(range(low, high), (seen[low], "inferred"))
    return owners | {address: (stub, "observed") for address, stub in seen.items()}


def expected_ranges(owners):
    rows = []
    for address, (stub, _) in sorted(owners.items()):
        if rows and rows[-1][0] == stub and rows[-1][2] == address - 1:
            rows[-1] = (stub, rows[-1][1], address)
        else:
            rows.append((stub, address, address))
    return rows


def expected_books(stubs):
    owners = expected_owners(stubs)
    return {
        "read": len(stubs),
        "stored": len(owners),
        "repeats": len(stubs) - len(owners),
        "conflicts": sum(stub != owners[address][0] for address, stub in stubs),
        "skipped": {},
        "rejected": 0,
        "rows": None,
    }
