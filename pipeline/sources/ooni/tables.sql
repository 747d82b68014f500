CREATE TABLE reports (
    id INTEGER PRIMARY KEY,
    report_id TEXT NOT NULL,
    report_filename TEXT,
    record_type TEXT NOT NULL,
    start_time TEXT NOT NULL,
    test_name TEXT,
    test_version TEXT,
    probe_cc TEXT,
    probe_asn TEXT,
    probe_ip TEXT NOT NULL,
    software_name TEXT,
    software_version TEXT,
    backend_version TEXT,
    data_format_version TEXT,
    input_hashes TEXT,
    options TEXT,
    test_helpers TEXT
) STRICT;

CREATE TABLE measurements (
    id INTEGER PRIMARY KEY,
    report INTEGER NOT NULL REFERENCES reports (id),
    position INTEGER,
    measurement_start_time TEXT NOT NULL,
    test_runtime REAL,
    input TEXT,
    verdict TEXT,
    blocking_score REAL,
    success INTEGER,
    failure TEXT,
    control_failure TEXT,
    body_length_match INTEGER,
    headers_match INTEGER,
    tor_progress INTEGER,
    transport TEXT,
    distributor TEXT,
    bridge_hashed_fingerprint TEXT,
    domain TEXT,
    blocking TEXT,
    read_as INTEGER NOT NULL
) STRICT;

CREATE TABLE targets (
    measurement INTEGER NOT NULL REFERENCES measurements (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    protocol TEXT NOT NULL,
    reached INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (measurement, kind, protocol)
) STRICT, WITHOUT ROWID;
