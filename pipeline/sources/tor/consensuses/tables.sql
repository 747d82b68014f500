CREATE TABLE consensuses (
    id INTEGER PRIMARY KEY,
    valid_after TEXT NOT NULL,
    fresh_until TEXT NOT NULL,
    relays INTEGER NOT NULL,
    running INTEGER NOT NULL
) STRICT;

-- `relays` is never NULL, but SQLite 3.40's integrity check wrongly finds NULL where that is said.
CREATE TABLE flags (
    flag TEXT NOT NULL,
    relays INTEGER,
    consensus INTEGER NOT NULL REFERENCES consensuses (id) ON DELETE CASCADE,
    PRIMARY KEY (consensus, flag)
) STRICT, WITHOUT ROWID;
