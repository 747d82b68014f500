"""What is asked of a carve, and the work files that its days share."""

import hashlib
import os
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import date
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec

from netstrata.pipeline.carving.clock import Clock
from netstrata.pipeline.carving.origin import Origin
from netstrata.pipeline.carving.outline import Outline, outline
from netstrata.pipeline.carving.selection import Census, scan
from netstrata.pipeline.core import change, files, manifest
from netstrata.pipeline.core.digests import stamp
from netstrata.pipeline.core.errors import explained
from netstrata.pipeline.core.work import Work

DEFAULT_LEVEL = 12


@dataclass(frozen=True)
class Carving:
    origin: Origin
    table: str
    column: str
    links: tuple[str, ...]
    clock: Clock
    out: Path
    scratch: Path
    state: str  # of the origin when the run began, which names the scan that belongs to it
    first: date
    last: date
    min_free: int = 0
    level: int = DEFAULT_LEVEL
    replace: bool = False
    store: str = ""

    @cached_property
    def options(self) -> dict[str, str]:
        """Those that decide which rows a day has."""
        links = sorted("".join(link.lower().split()) for link in self.links)
        named = {"table": self.table.lower(), "column": self.column.lower()}
        named |= {"links": " ".join(links), **asdict(self.clock)}
        return {name: text for name, text in named.items() if text}

    @cached_property
    def name(self) -> str:
        """Tells its work files from those of other carves."""
        return f"carve-{_short_hash(self.out.resolve())}"

    @cached_property
    def source_state(self) -> str:
        return _short_hash((self.origin.path, self.state))

    @cached_property
    def scan_manifest(self) -> Path:
        asked = (self.source_state, self.options, self.first, self.last, self.replace)
        return self.scratch / f"{self.name}.{_short_hash(asked)}{manifest.SUFFIX}"

    @property
    def scan_files(self) -> dict[str, Path]:
        stem = str(self.scan_manifest).removesuffix(manifest.SUFFIX)
        return {"keys": Path(f"{stem}.days"), "census": Path(f"{stem}.census")}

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
            return _read_census(path := self.scan_files["census"], stamp(path))
        return None

    def scan(self, days: Collection[date], carved: Collection[date], work: Work) -> None:
        self.require_space()
        with explained(self.origin.path):
            census = self.origin.read(
                work.draft("keys"), lambda c: scan(c, self.outline_in(c), self.clock, days, carved)
            )
        work.draft("census").write_bytes(msgspec.json.encode(census))

    def tidy(self, keep_census: bool) -> None:
        """Remove this run's scan, and those that killed runs left."""
        if not self.scratch.exists():
            return
        with self.scan_locked():
            for path in self.scratch.glob(f"{self.name}.*"):
                if not (keep_census and path == self.scan_files["census"]):
                    path.unlink()
        with suppress(OSError):
            if self.scratch.parent == self.out:
                self.scratch.rmdir()

    @contextmanager
    def scan_locked(self) -> Iterator[None]:
        with files.locked(self.scratch, self.name):
            change.finish_all(self.scratch, self.name)
            files.remove_drafts(self.scratch, self.name)
            yield


@lru_cache(1)  # each day asks for it
def _read_census(path: Path, _stamp: str) -> Census:
    return msgspec.json.decode(path.read_bytes(), type=Census)


def _short_hash(thing: object) -> str:
    return hashlib.sha256(os.fsencode(repr(thing))).hexdigest()[:16]
