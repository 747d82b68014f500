CREATE TABLE intervals (
    id INTEGER PRIMARY KEY,
    begin TEXT NOT NULL,
    end TEXT NOT NULL,
    precedence INTEGER NOT NULL
) STRICT;

-- `count` is as BridgeDB states it: rounded up to a multiple of 10.
CREATE TABLE requests (
    interval INTEGER NOT NULL REFERENCES intervals (id) ON DELETE CASCADE,
    distributor TEXT NOT NULL,
    transport TEXT NOT NULL,
    origin TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reserved TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (interval, distributor, transport, origin, outcome, reserved)
) STRICT, WITHOUT ROWID;
