-- Addresses are IPv4 as integers. A range includes both ends, and no two ranges of a table overlap.
CREATE TABLE ip_ranges (
    domain_stub TEXT NOT NULL,
    start INTEGER PRIMARY KEY,
    end INTEGER NOT NULL
) STRICT;

-- The parts of ip_ranges that the scan has no name for.
CREATE TABLE unobserved (
    start INTEGER PRIMARY KEY,
    end INTEGER NOT NULL,
    basis TEXT NOT NULL -- inferred by --max-gap, or listed by --fill
) STRICT;

-- The whole --fill list, from which the ranges are filled anew when the scan gains a file.
CREATE TABLE listed_blocks (
    owner TEXT NOT NULL,
    start INTEGER PRIMARY KEY,
    end INTEGER NOT NULL
) STRICT;
