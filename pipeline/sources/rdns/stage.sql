-- Each input's flat ranges.
CREATE TABLE ranges (bucket INTEGER NOT NULL, content BLOB NOT NULL);
CREATE INDEX ranges_by_bucket ON ranges (bucket);
CREATE TABLE filling (max_gap TEXT NOT NULL, blocks BLOB NOT NULL);
CREATE TABLE rejects (place, reason, record);
