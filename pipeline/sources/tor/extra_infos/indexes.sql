CREATE INDEX IF NOT EXISTS descriptors_by_fingerprint ON descriptors (fingerprint);
CREATE INDEX IF NOT EXISTS intervals_by_descriptor ON intervals (descriptor);
