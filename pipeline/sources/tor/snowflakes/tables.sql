-- Values in WITHOUT ROWID tables are never NULL, but do not say so: SQLite 3.40's integrity check
-- wrongly finds NULL in such a column when it is declared before a column of the key.

CREATE TABLE intervals (
    id INTEGER PRIMARY KEY,
    type TEXT NOT NULL,
    begin TEXT NOT NULL,
    end TEXT NOT NULL,
    precedence INTEGER NOT NULL
) STRICT;

CREATE TABLE proxy_country (
    country TEXT NOT NULL,
    unique_ips INTEGER,
    interval INTEGER NOT NULL REFERENCES intervals (id) ON DELETE CASCADE,
    PRIMARY KEY (interval, country)
) STRICT, WITHOUT ROWID;

-- A key that may hold NULL lets repeats in, so these three are keyed on an expression.
CREATE TABLE proxy_type (
    type TEXT,
    unique_ips INTEGER NOT NULL,
    interval INTEGER NOT NULL REFERENCES intervals (id) ON DELETE CASCADE
) STRICT;
CREATE UNIQUE INDEX proxy_type_key ON proxy_type (interval, coalesce(type, ''));

CREATE TABLE proxy_nat_type (
    nat_type TEXT,
    unique_ips INTEGER NOT NULL,
    interval INTEGER NOT NULL REFERENCES intervals (id) ON DELETE CASCADE
) STRICT;
CREATE UNIQUE INDEX proxy_nat_type_key ON proxy_nat_type (interval, coalesce(nat_type, ''));

CREATE TABLE client_polls (
    country TEXT,
    rendezvous_method TEXT NOT NULL,
    num_polls INTEGER NOT NULL,
    interval INTEGER NOT NULL REFERENCES intervals (id) ON DELETE CASCADE
) STRICT;
CREATE UNIQUE INDEX client_polls_key
ON client_polls (interval, rendezvous_method, coalesce(country, ''));

CREATE TABLE client_match (
    restricted_denied_count INTEGER,
    unrestricted_denied_count INTEGER,
    matched_count INTEGER,
    timeout_count INTEGER,
    denied_count INTEGER,
    interval INTEGER PRIMARY KEY REFERENCES intervals (id) ON DELETE CASCADE
) STRICT;

CREATE TABLE counters (
    keyword TEXT NOT NULL,
    count INTEGER,
    interval INTEGER NOT NULL REFERENCES intervals (id) ON DELETE CASCADE,
    PRIMARY KEY (interval, keyword)
) STRICT, WITHOUT ROWID;
