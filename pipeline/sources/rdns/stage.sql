CREATE TABLE runs (bucket INTEGER NOT NULL, content BLOB NOT NULL);
CREATE INDEX runs_by_bucket ON runs (bucket);
CREATE TABLE filling (max_gap TEXT NOT NULL, blocks BLOB NOT NULL);
CREATE TABLE rejects (place, reason, record);
