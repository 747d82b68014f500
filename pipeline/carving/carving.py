"""What is asked of a carve, and the one pass over the time column that its days share."""

import hashlib
import os
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import msgspec

from netstrata.pipeline.carving.origin import Origin
from netstrata.pipeline.carving.outline import Outline, outline
from netstrata.pipeline.carving.selection import Census, scan
from netstrata.pipeline.core import files
from netstrata.pipeline.core.errors import explained

DEFAULT_LEVEL = 12


@dataclass(frozen=True)
class Carving:
    origin: Origin
    table: str
    column: str
    links: tuple[str, ...]
    out: Path
    scratch: Path
    state: str  # of the origin when the run began, which names the scan that belongs to it
    min_free: int = 0
    level: int = DEFAULT_LEVEL
    replace: bool = False
    store: str = ""

    @property
    def name(self) -> str:
        """Tells its scratch files from those of other carves."""
        return f"carve-{_short_hash(self.out.resolve())}"

    @property
    def index(self) -> Path:
        asked = (self.origin.path, self.table.lower(), self.column.lower(), self.state)
        return self.scratch / f"{self.name}.{_short_hash(asked)}.days"

    @property
    def census_file(self) -> Path:
        return self.index.with_suffix(".json")

    def outline_in(self, connection: sqlite3.Connection) -> Outline:
        return outline(connection, self.table, self.column, self.links)

    def outline(self) -> Outline:
        with explained(self.origin.path), tempfile.TemporaryDirectory() as folder:
            return self.origin.read(Path(folder, "empty"), self.outline_in)

    def require_space(self, scratch: int = 0, out: int = 0) -> None:
        files.require_space(self.scratch, self.min_free + scratch + out)
        files.require_space(self.out, self.min_free + out)

    def census(self) -> Census | None:
        with suppress(FileNotFoundError):
            return msgspec.json.decode(self.census_file.read_bytes(), type=Census)
        return None

    def has_scan(self, days: Collection[date]) -> bool:
        found = self.census()
        if not found or any(str(day) not in found.rows for day in days):
            return False
        return self.index.exists() or not any(found.rows[str(day)] for day in days)

    def scan(self, days: Collection[date]) -> Census:
        self.require_space()
        with explained(self.origin.path), self._locked():
            if self.has_scan(days) and (known := self.census()):
                return known
            # Another day of this run may be about to read the index, so its days stay in it.
            wanted = {
                *days,
                *map(date.fromisoformat, known.rows if (known := self.census()) else ()),
            }
            with files.replacing(self.index) as draft:
                found = self.origin.read(
                    draft, lambda c: scan(c, self.outline_in(c), sorted(wanted))
                )
            files.write(self.census_file, msgspec.json.encode(found))
            return found

    def tidy(self, keep_census: bool) -> None:
        """Remove this run's scan, and those that killed runs left."""
        if not self.scratch.exists():
            return
        with self._locked():
            for path in self.scratch.glob(f"{self.name}.*"):
                if not (keep_census and path == self.census_file):
                    path.unlink()
        with suppress(OSError):
            if self.scratch.parent == self.out:
                self.scratch.rmdir()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with files.locked(self.scratch, self.name):
            files.remove_drafts(self.scratch, self.name)
            yield


def _short_hash(thing: object) -> str:
    return hashlib.sha256(os.fsencode(repr(thing))).hexdigest()[:16]
