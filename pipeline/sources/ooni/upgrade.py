"""A database of format 1 under today's allow-list, with no need of the inputs that it came from."""

import sqlite3
from collections import Counter
from collections.abc import Iterator

import msgspec

from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.sqlite import Row
from netstrata.pipeline.sources.ooni import rows, verdicts
from netstrata.pipeline.sources.ooni.public import allow_list, inputs
from netstrata.pipeline.sources.ooni.public.allow_list import Fields
from netstrata.pipeline.sources.ooni.public.scrub import UNKNOWN_PROBE

# Leaves the old rows in temporary tables. Their text must not linger in the file's free pages.
SET_ASIDE = """
PRAGMA secure_delete = ON;
CREATE TEMP TABLE old_reports AS SELECT * FROM reports;
CREATE TEMP TABLE old_measurements AS SELECT * FROM measurements ORDER BY id;
DROP TABLE measurements;
DROP TABLE reports;
"""


def rewrite(connection: sqlite3.Connection) -> None:
    """Fill the new tables. An id changes only with its row, whose private text it would confirm."""
    connection.execute("SAVEPOINT upgrade")
    reports: dict[int, tuple[int, Fields]] = {}
    for old in _read(connection, "old_reports"):
        old["input_hashes"] = msgspec.json.decode(old["input_hashes"] or "null")
        header = allow_list.public_header(old, old["report_filename"], UNKNOWN_PROBE)
        reports[old["id"]] = (row := rows.report(header))[0], header
        _insert(connection, "reports", row)
    seen: Counter[int] = Counter()
    for old in _read(connection, "old_measurements"):
        new = _measurement(old, *reports[old["report"]])
        _insert(connection, "measurements", new._replace(id=rows.twin_id(new.id, seen[new.id])))
        seen[new.id] += 1
    sqlite.run(connection, "DROP TABLE old_reports; DROP TABLE old_measurements")
    connection.execute("RELEASE upgrade")


def _measurement(old: Fields, report: int, header: Fields) -> rows.Measurement:
    text = old["input"] if allow_list.has_public_input(header["test_name"]) else None
    tested = inputs.tested(_hosts(text) if text and text.startswith('["') else text, UNKNOWN_PROBE)
    public = allow_list.listed_results(old) | allow_list.added_results(old)
    public["input"] = public["bridge_hashed_fingerprint"] or tested.input
    public["domain"] = tested.domain
    if not public["bridge_hashed_fingerprint"]:  # then it was the report's word, not the list's
        public["transport"] = allow_list.ENTRY["transport_name"](old["transport"])
    public["measurement_start_time"] = old["measurement_start_time"]
    if not verdicts.is_counted(header):
        public["verdict"] = None
    return rows.measurement(report, old["position"], header["test_name"], public, read_as=1)


def _hosts(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return None


def _read(connection: sqlite3.Connection, table: str) -> Iterator[Fields]:
    cursor = connection.execute(f"SELECT * FROM temp.{table}")
    names = [column[0] for column in cursor.description]
    return (dict(zip(names, row, strict=True)) for row in cursor)


def _insert(connection: sqlite3.Connection, table: str, row: Row) -> None:
    connection.execute(f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(row))})", row)
