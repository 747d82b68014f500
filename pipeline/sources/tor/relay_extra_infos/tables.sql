-- The other tables are in extra_infos/tables.sql.
CREATE TABLE descriptors (
    id INTEGER PRIMARY KEY,
    published TEXT NOT NULL,
    fingerprint BLOB NOT NULL
) STRICT;
