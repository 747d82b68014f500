"""Finding the dumps to merge, and restoring them a little ahead of need."""

import re
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from netstrata.pipeline.core import manifest
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.errors import DamagedError, UsageError, damaged_input, explained
from netstrata.pipeline.core.manifest import Manifest
from netstrata.pipeline.database import dump
from netstrata.pipeline.database.checks import check_counts
from netstrata.pipeline.database.restore import restore

_RESTORERS = 2
_GROWTH = 10  # bytes of database for a byte of dump, where no manifest tells


@dataclass(frozen=True)
class DumpFile:
    path: Path
    sha256: str
    manifest: Manifest | None

    @property
    def day(self) -> str:
        """What puts dumps in order: the date in the name, or else the name."""
        name = self.manifest.identity.partition if self.manifest else self.path.name
        return match[0] if (match := re.search(r"\d{4}-\d\d-\d\d", name)) else name

    @property
    def restored_size(self) -> int:
        return (
            self.manifest.history.database.size
            if self.manifest
            else self.path.stat().st_size * _GROWTH
        )


def find_dumps(paths: Iterable[Path]) -> list[DumpFile]:
    """Each distinct dump once, earliest first."""
    found: dict[str, DumpFile] = {}
    for given in paths:
        if not given.exists():
            raise UsageError(f"{given} does not exist.")
        inside = sorted(given.rglob(f"*{dump.SUFFIX}")) if given.is_dir() else [given]
        if not inside:
            raise UsageError(f"{given} holds no {dump.SUFFIX} files. `netstrata run` makes them.")
        for path in inside:
            with explained(path), damaged_input(path):
                each = _describe(path)
            if each.sha256 not in found or found[each.sha256].day < each.day:
                found[each.sha256] = each
    return sorted(found.values(), key=lambda each: (each.day, each.path.name, each.sha256))


def _describe(path: Path) -> DumpFile:
    found = digest(path)
    beside = path.with_name(path.name.removesuffix(dump.SUFFIX) + manifest.SUFFIX)
    if hashed := re.fullmatch(rf"(.+)\.([0-9a-f]{{16}}){re.escape(dump.SUFFIX)}", path.name):
        if not found.sha256.startswith(hashed[2]):
            raise DamagedError(f"it has {found}, which is not the hash in its name")
        beside = path.with_name(hashed[1] + manifest.SUFFIX)
    known = manifest.decode(beside.read_bytes(), beside) if beside.exists() else None
    if known and (made := known.identity.dump):
        manifest.refuse_newer(path, made.format, dump.FORMAT)
        if made.digest == found:
            return DumpFile(path, found.sha256, known)
        if not hashed:
            raise DamagedError(f"it has {found}, and {beside} says {made.digest}")
    return DumpFile(path, found.sha256, None)


def restored(
    dumps: Sequence[DumpFile], folder: Path
) -> Generator[tuple[DumpFile, Path], None, None]:
    """Each dump with its database, which is removed when the next is asked for."""

    def load(each: DumpFile) -> tuple[DumpFile, Path]:
        database, known = folder / each.sha256, each.manifest
        made = known.identity.dump if known else None
        with damaged_input(each.path):
            restore(each.path, database, made.sql_size if made else None)
            if known:
                check_counts(database, known.identity.rows)
        return each, database

    coming: deque[Future[tuple[DumpFile, Path]]] = deque()
    pool, waiting = ThreadPoolExecutor(_RESTORERS), deque(dumps)
    try:
        while waiting or coming:
            while waiting and len(coming) <= _RESTORERS:
                coming.append(pool.submit(load, waiting.popleft()))
            each, database = coming.popleft().result()
            yield each, database
            database.unlink(missing_ok=True)
    finally:
        pool.shutdown(cancel_futures=True)
