-- The file between parsing and factoring.
CREATE TABLE groups (name TEXT NOT NULL, content BLOB NOT NULL);
CREATE INDEX groups_by_name ON groups (name);
CREATE TABLE rejects (place, reason, record, PRIMARY KEY (place, reason, record)) WITHOUT ROWID;
