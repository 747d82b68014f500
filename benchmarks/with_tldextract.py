"""The usual way to stubs: jq's `address<TAB>hostname` lines through tldextract into SQLite."""

import socket
import sqlite3
import sys
from collections.abc import Iterator

from tldextract import TLDExtract

_RANGES = """
CREATE TABLE ip_ranges AS
SELECT stub, min(address) AS start, max(address) AS end FROM (
    SELECT stub, address, address - row_number() OVER (PARTITION BY stub ORDER BY address) AS run
    FROM (SELECT address, min(stub) AS stub FROM names GROUP BY address)
) GROUP BY stub, run
"""


def _names() -> Iterator[tuple[int, str]]:
    extract = TLDExtract(suffix_list_urls=(), cache_dir=None)  # its own copy, with no download
    for line in sys.stdin:
        address, hostname = line.rstrip("\n").split("\t")
        yield int.from_bytes(socket.inet_aton(address)), extract(hostname).domain


if __name__ == "__main__":
    with sqlite3.connect(sys.argv[1]) as connection:
        connection.executescript("PRAGMA synchronous = OFF; CREATE TABLE names (address, stub);")
        connection.executemany("INSERT INTO names VALUES (?, ?)", _names())
        connection.execute(_RANGES)
