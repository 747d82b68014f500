-- The tables that every source's database has.
PRAGMA application_id = 1853060210; -- "nstr"

CREATE TABLE partitions (
    partition TEXT NOT NULL,
    options TEXT NOT NULL,
    PRIMARY KEY (partition, options)
) STRICT, WITHOUT ROWID;

CREATE TABLE rejects (
    place TEXT NOT NULL,
    reason TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (place, reason, record)
) STRICT, WITHOUT ROWID;
