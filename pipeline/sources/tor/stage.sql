-- The file between parsing and factoring.
DROP TABLE IF EXISTS groups;
DROP TABLE IF EXISTS rejects;
CREATE TABLE groups (name TEXT NOT NULL, content BLOB NOT NULL);
CREATE INDEX groups_by_name ON groups (name);
CREATE TABLE rejects (place, reason, record, PRIMARY KEY (place, reason, record)) WITHOUT ROWID;
