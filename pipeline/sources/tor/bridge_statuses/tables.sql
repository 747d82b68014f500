CREATE TABLE statuses (
    id INTEGER PRIMARY KEY,
    published TEXT NOT NULL,
    authority TEXT NOT NULL,
    bridges INTEGER NOT NULL,
    running INTEGER NOT NULL
) STRICT;

-- Bit N of `hours` is set where a status published in hour N of the day flags the bridge Running.
-- `hours` is part of the key so that INSERT OR IGNORE keeps both of two partial copies of a day.
CREATE TABLE uptime (
    date TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    hours INTEGER NOT NULL,
    PRIMARY KEY (date, fingerprint, hours)
) STRICT, WITHOUT ROWID;
