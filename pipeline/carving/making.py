"""Making a day's dump: selected, joined with what was carved before, dumped and verified."""

from collections.abc import Callable
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import msgspec

from netstrata.pipeline.carving.day import Day
from netstrata.pipeline.carving.joining import CannotJoin, join
from netstrata.pipeline.carving.selection import Census, Selection, copy_day
from netstrata.pipeline.core import files, manifest, replaced
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.errors import DamagedError, NetstrataError, explained
from netstrata.pipeline.core.manifest import History, Identity, InputReport, Manifest, Span
from netstrata.pipeline.core.progress import within
from netstrata.pipeline.core.provenance import metered, tools
from netstrata.pipeline.core.work import Work
from netstrata.pipeline.database import dump, sqlite
from netstrata.pipeline.database.references import count_dangling
from netstrata.pipeline.database.restore import restore
from netstrata.pipeline.database.verify import check_digest, verify
from netstrata.pipeline.stores import open_store, publish

FORMAT = 1

_SCRATCH_COPIES = 3  # the day's database, its restored copy, and slack for the rows that it links

NewFile = Callable[[], Path]  # a private work file, which is removed in the end


def carve(day: Day, work: Work) -> None:
    carving, ours, theirs = day.carving, day.carved(), day.published_apart()
    if not ours:
        carving.origin.refuse_unfinished(day.day)
    census = msgspec.json.decode(work.inputs["census"].read_bytes(), type=Census)
    if problem := day.unusable(census):
        raise NetstrataError(problem)
    share = carving.origin.path.stat().st_size * (census.rows(day.day) or 0) // (census.total or 1)
    share += sum(each.history.database.size for each in (ours, theirs) if each)
    carving.require_space(scratch=share * _SCRATCH_COPIES, out=share // 2)

    with ExitStack() as stack:

        def new_file() -> Path:
            return stack.enter_context(files.drafting(day.work_file, is_private=True))

        with metered("select") as meter:
            database, selection = _select(day, work.inputs["keys"], census, new_file)
            inputs, has_late_rows = [selection.report], False
            for earlier in filter(None, (ours, theirs)):
                file = day.dump if earlier is ours else _download(day, earlier, new_file())
                has_late_rows |= _join(database, selection, earlier, file, inputs, new_file())
            if ours and not theirs and not has_late_rows:
                ours.history.origin, work.manifest = day.stamp(selection.report.sha256), ours
                return
            work.manifest = new = _describe(day, database, selection, inputs)
            new.history.steps.append(meter())
        if not any(new.identity.rows.values()):
            raise NetstrataError(f"The rows of {day.day} left the source meanwhile. Run again.")
        _dump(day, database, new, new_file(), work)

    has_dropped = any(b.conflicts or b.skipped for each in inputs[1:2] if (b := each.books))
    if day.dump.exists() and (carving.replace or has_dropped):
        _set_aside(day, new, work)


def _select(day: Day, keys: Path, census: Census, new_file: NewFile) -> tuple[Path, Selection]:
    carving, database = day.carving, new_file()
    with explained(carving.origin.path):
        selection = carving.origin.read(
            database,
            lambda c: copy_day(c, carving.outline_in(c), carving.clock, day.day, keys, census),
        )
    with sqlite.reading(database) as connection:
        if sqlite.value(connection, "PRAGMA encoding") == "UTF-8":
            return database, selection
    # Dumps are in UTF-8, and SQLite compares only databases of one encoding.
    dump.write_dump(database, text := new_file(), level=1)
    restore(text, converted := new_file())
    return converted, selection


def _download(day: Day, published: Manifest, target: Path) -> Path:
    publish.download(open_store(day.carving.store), published.identity, {"dump": target})
    return target


def _join(
    database: Path,
    selection: Selection,
    earlier: Manifest,
    file: Path,
    inputs: list[InputReport],
    restored: Path,
) -> bool:
    """Adds to `inputs` the earlier dump and its own. Returns whether it lacked any row."""
    name = earlier.identity.partition
    try:
        made = check_digest(file, earlier.identity)
        manifest.refuse_newer(file, made.format, dump.FORMAT)
        restore(file, restored, made.sql_size)
        books, has_late_rows = join(database, restored, selection.outline)
    except (DamagedError, CannotJoin) as error:
        raise NetstrataError(
            f"The source's rows cannot join the dump of {name}: {error}. Carve them into another "
            f"--out, or pass --days {name} --replace, which sets that dump aside."
        ) from error
    inputs.append(InputReport(made.sha256, made.size, books))
    for report in earlier.identity.inputs:
        if report.books and report.digest not in (each.digest for each in inputs):
            # The dump that they went into now accounts for them.
            report.books.repeats, report.books.stored = (
                report.books.repeats + report.books.stored,
                0,
            )
            inputs.append(report)
    return has_late_rows


def _describe(
    day: Day, database: Path, selection: Selection, inputs: list[InputReport]
) -> Manifest:
    with sqlite.reading(database) as connection:
        identity = Identity(
            source="carve",
            partition=str(day.day),
            folder=day.dump.parent.name,
            format=FORMAT,
            options=day.carving.options,
            inputs=inputs,
            rows=sqlite.row_counts(connection),
            span=Span(f"{day.day} 00:00:00", f"{day.day + timedelta(1)} 00:00:00"),
            dump=None,
            dangling=[count_dangling(connection, link) for link in selection.outline.links],
        )
    history = History(
        digest(database),
        tools(),
        origin=day.stamp(selection.report.sha256),
        unreadable_times=selection.unreadable,
    )
    return Manifest(identity=identity, history=history)


def _dump(day: Day, database: Path, new: Manifest, restored: Path, work: Work) -> None:
    draft = work.draft("dump")
    with metered("dump") as meter:
        progress = within(work.progress, 0.2, 0.7)
        new.identity.dump = dump.write_dump(database, draft, day.carving.level, progress=progress)
        new.history.steps.append(meter())
    with metered("verify") as meter:
        try:
            progress = within(work.progress, 0.7, 1)
            new.history.verified = verify(draft, new, restored, database, progress=progress)
        except DamagedError as error:
            raise NetstrataError(f"The dump of {day.day} fails verification: {error}.") from error
        new.history.steps.append(meter())


def _set_aside(day: Day, new: Manifest, work: Work) -> None:
    if digest(day.dump) != new.identity.dump_digest and (
        kept := replaced.set_aside(day.carving.out, day.manifest, day.dump)
    ):
        work.remarks.append(
            f"The old dump of {day.day} is kept in {kept}, until "
            f"`netstrata clean --replaced --data {day.carving.out}`."
        )
