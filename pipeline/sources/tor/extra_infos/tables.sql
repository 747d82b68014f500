-- Values in WITHOUT ROWID tables are never NULL, but do not say so: SQLite 3.40's integrity check
-- wrongly finds NULL in such a column when it is declared before a column of the key.

CREATE TABLE intervals (
    id INTEGER PRIMARY KEY,
    type TEXT NOT NULL,
    begin TEXT NOT NULL,
    end TEXT NOT NULL,
    descriptor INTEGER NOT NULL REFERENCES descriptors (id),
    precedence INTEGER NOT NULL
) STRICT;

CREATE TABLE dir_reqs (
    reqs INTEGER NOT NULL,
    interval INTEGER PRIMARY KEY REFERENCES intervals (id) ON DELETE CASCADE
) STRICT;

CREATE TABLE country_reqs (
    country TEXT NOT NULL,
    reqs REAL,
    interval INTEGER NOT NULL REFERENCES intervals (id) ON DELETE CASCADE,
    PRIMARY KEY (interval, country)
) STRICT, WITHOUT ROWID;

CREATE TABLE bw_history (
    type TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    interval INTEGER PRIMARY KEY REFERENCES intervals (id) ON DELETE CASCADE
) STRICT;

CREATE TABLE samples (
    draw INTEGER NOT NULL,
    lines TEXT NOT NULL,
    PRIMARY KEY (draw, lines)
) STRICT, WITHOUT ROWID;
