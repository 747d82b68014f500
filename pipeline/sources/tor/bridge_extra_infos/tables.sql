-- These come on top of extra_infos/tables.sql.
CREATE TABLE descriptors (
    id INTEGER PRIMARY KEY,
    published TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    nickname TEXT NOT NULL
) STRICT;

CREATE TABLE transport_reqs (
    transport TEXT NOT NULL,
    reqs REAL,
    interval INTEGER NOT NULL REFERENCES intervals (id) ON DELETE CASCADE,
    PRIMARY KEY (interval, transport)
) STRICT, WITHOUT ROWID;

CREATE TABLE version_reqs (
    version TEXT NOT NULL,
    reqs REAL,
    interval INTEGER NOT NULL REFERENCES intervals (id) ON DELETE CASCADE,
    PRIMARY KEY (interval, version)
) STRICT, WITHOUT ROWID;

CREATE TABLE transport_ips (
    transport TEXT NOT NULL,
    ips INTEGER,
    interval INTEGER NOT NULL REFERENCES intervals (id) ON DELETE CASCADE,
    PRIMARY KEY (interval, transport)
) STRICT, WITHOUT ROWID;
