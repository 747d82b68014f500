"""Look up a file of addresses in an MMDB file with MaxMind's C reader, and print CSV."""

import sys

import maxminddb

if __name__ == "__main__":
    get = maxminddb.open_database(sys.argv[1], maxminddb.MODE_MMAP_EXT).get
    write = sys.stdout.write
    write("address,stub\n")
    for address in map(str.strip, sys.stdin):
        record = get(address)
        write(f"{address},{record['domain_stub'] if record else ''}\n")  # type: ignore[call-overload, index, str-bytes-safe]
