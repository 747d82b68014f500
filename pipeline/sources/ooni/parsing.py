"""A day's inputs into a stage file, whose tables are the database's with a day and no key."""

import sqlite3
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec

from netstrata.pipeline.core import files
from netstrata.pipeline.core.errors import DamagedError, damaged_input
from netstrata.pipeline.core.manifest import InputReport
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.partitions.source import Input, Parsed, with_shares
from netstrata.pipeline.sources.ooni import archive, from_json, from_stream
from netstrata.pipeline.sources.ooni.archive import Day
from netstrata.pipeline.sources.ooni.documents import Unreadable
from netstrata.pipeline.sources.ooni.leaks import Secrets
from netstrata.pipeline.version import VERSION

_WIDTHS = {"reports": 17, "measurements": 17, "rejects": 3}
_EXAMPLES = 3
_BATCH_ROWS = 2000


def parse(day: Day, inputs: Sequence[Input], target: Path, progress: Progress) -> Parsed:
    parsed, secrets = Parsed([], []), Secrets()
    with sqlite.writing(target) as stage:
        _create(stage)
        for each, share in with_shares(inputs, progress):
            report = InputReport(each.content.sha256, each.content.size)
            before = _last_rows(stage)
            with damaged_input(each.path):
                if each.period:
                    _copy_day(stage, _split(each, target.parent, share), day.day, secrets)
                elif each.path == day.public:
                    found = from_stream.stream_rows(each.blocks(share))
                    sqlite.insert(stage, ((table, [(day.day, *row)]) for table, row in found))
                else:
                    reader = from_json.Reader(secrets)
                    sqlite.insert(stage, _json_rows(each, reader, day.day, share))
                    report.skipped = dict(reader.skipped)
                _, report.records, report.rejects = (
                    now - then for now, then in zip(_last_rows(stage), before, strict=True)
                )
                parsed.examples += _examples(stage, each, day, after=before[-1])
                if each.path != day.public and not (
                    report.records or report.skipped or each.period
                ):
                    raise DamagedError("it holds no usable measurement")
            parsed.reports.append(report)
    if secrets.values or secrets.cities:
        archive.make_private(day.data)
        files.remove_drafts(day.secrets.parent, day.day)
        secrets.add_to(day.secrets)
    del parsed.examples[_EXAMPLES:]
    return parsed


def factor(parsed: Path, progress: Progress) -> Iterator[Rows]:
    with sqlite.reading(parsed) as stage:
        for done, (table, width) in enumerate(_WIDTHS.items()):
            columns = ", ".join(f"c{number}" for number in range(width))
            found = stage.execute(f"SELECT {columns} FROM {table} GROUP BY {columns} ORDER BY c0")
            yield from ((table, rows) for rows in iter(partial(found.fetchmany, _BATCH_ROWS), []))
            progress(done / len(_WIDTHS))


def _create(stage: sqlite3.Connection) -> None:
    for table, width in _WIDTHS.items():
        columns = ", ".join(f"c{number}" for number in range(width))
        stage.execute(f"CREATE TABLE {table} (day, {columns})")


def _last_rows(stage: sqlite3.Connection) -> list[int]:
    return [sqlite.value(stage, f"SELECT max(rowid) FROM {table}") or 0 for table in _WIDTHS]


def _examples(stage: sqlite3.Connection, source: Input, day: Day, after: int) -> list[str]:
    start = f"{day.folder}/" if source.path == day.public else f"{source.path}, "
    found = stage.execute("SELECT c0, c1 FROM rejects WHERE rowid > ? LIMIT ?", (after, _EXAMPLES))
    return [f"{start}{place}: {reason}" for place, reason in found]


def _json_rows(
    source: Input, reader: from_json.Reader, whole_day: str | None, progress: Progress
) -> Iterator[Rows]:
    found = from_json.measurements(source.blocks(progress))
    for day, document in ((whole_day, d) for d in found) if whole_day else from_json.dated(found):
        try:
            yield from ((table, [(day, *row)]) for table, row in reader.rows(day, document))
        except Unreadable as error:
            yield "rejects", [(day, f"line {document.line}", str(error), source.file.sha256[:16])]


def _split(source: Input, stages: Path, progress: Progress) -> Path:
    """A file of many days is read once for all of them."""
    folder, name = stages / "splits", f"{source.file.sha256[:32]}-{VERSION.replace('.', '-')}"
    with files.locked(folder, name):
        if not (path := folder / f"{name}.sqlite3").exists():
            files.remove_drafts(folder, name)
            with files.replacing(path) as draft, sqlite.writing(draft) as split:
                _create(split)
                secrets = Secrets()
                sqlite.insert(split, _json_rows(source, from_json.Reader(secrets), None, progress))
                split.execute("CREATE TABLE secrets AS SELECT ?", (msgspec.json.encode(secrets),))
                for table in _WIDTHS:
                    split.execute(f"CREATE INDEX {table}_by_day ON {table} (day)")
    return path


def _copy_day(stage: sqlite3.Connection, split: Path, day: str, secrets: Secrets) -> None:
    with sqlite.transaction(stage, other=split):
        for table in _WIDTHS:
            stage.execute(f"INSERT INTO {table} SELECT * FROM other.{table} WHERE day = ?", (day,))
        seen = sqlite.value(stage, "SELECT * FROM other.secrets")
    secrets.update(msgspec.json.decode(seen, type=Secrets))
