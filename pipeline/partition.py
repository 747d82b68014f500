"""The unit of work, and its files in a data folder."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipeline import files, registry
from pipeline.artifacts import dump, manifest
from pipeline.artifacts.manifest import Manifest
from pipeline.digests import Digest, FileCache, digest
from pipeline.errors import UsageError
from pipeline.source import Source

DATABASE_SUFFIX = ".sqlite3"


def stages_folder(data: Path) -> Path:
    return data / "stages"


def file_cache(data: Path) -> FileCache:
    return FileCache(stages_folder(data) / "hashes")


@dataclass(frozen=True)
class Partition:
    data: Path
    source: Source
    period: str

    @classmethod
    def named(cls, data: Path, name: str) -> "Partition":
        for source in registry.SOURCES:
            if match := re.fullmatch(rf"{source.name}-({source.period_pattern})", name):
                return cls(data, source, match[1])
        raise UsageError(
            f"{name!r} is not a partition. Write a source ({registry.names()}) and a month, "
            "as in snowflakes-2022-10."
        )

    @classmethod
    def all_in(cls, data: Path) -> list["Partition"]:
        suffixes = "|".join(map(re.escape, (DATABASE_SUFFIX, dump.SUFFIX, manifest.SUFFIX)))
        found = {
            cls(data, source, match[1])
            for source in registry.SOURCES
            for path in (data / source.name).glob("*")
            if (
                match := re.fullmatch(
                    f"{source.name}-({source.period_pattern})({suffixes})", path.name
                )
            )
        }
        return sorted(found, key=str)

    def __str__(self) -> str:
        return f"{self.source.name}-{self.period}"

    @property
    def folder(self) -> Path:
        return self.data / self.source.name

    @property
    def database(self) -> Path:
        return self.folder / f"{self}{DATABASE_SUFFIX}"

    @property
    def dump(self) -> Path:
        return self.folder / f"{self}{dump.SUFFIX}"

    @property
    def manifest(self) -> Path:
        return self.folder / f"{self}{manifest.SUFFIX}"

    @property
    def _next_manifest(self) -> Path:
        return self.folder / f".{self}.next{manifest.SUFFIX}"

    def stage_file(self, key: str, suffix: str) -> Path:
        return stages_folder(self.data) / f"{self}.{key}{suffix}"

    def read_manifest(self) -> Manifest | None:
        try:
            found = manifest.decode(self.manifest.read_bytes(), self.manifest)
        except FileNotFoundError:
            return None
        manifest.refuse_newer(self.database, found.identity.format, self.source.format)
        return found

    def write_manifest(self, new: Manifest) -> None:
        files.write(self.manifest, new.encode())

    def has_database(self, known: Manifest) -> bool:
        return self._is(self.database, known.history.database)

    def has_dump(self, known: Manifest) -> bool:
        return bool(known.identity.dump and self._is(self.dump, known.identity.dump.digest))

    def _is(self, path: Path, expected: Digest) -> bool:
        try:
            return file_cache(self.data).digest(path) == expected
        except FileNotFoundError:
            return False

    def commit(self, draft: Path, new: Manifest) -> None:
        """Replace the database and its manifest. `locked` finishes what a crash interrupts."""
        files.write(self._next_manifest, new.encode())
        files.move(draft, self.database)
        files.move(self._next_manifest, self.manifest)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only process that writes this partition, starting from a settled state."""
        with files.locked(self.data, str(self)):
            for folder in (self.folder, stages_folder(self.data)):
                files.remove_drafts(folder, str(self))
            if self._next_manifest.exists():
                new = manifest.decode(self._next_manifest.read_bytes(), self._next_manifest)
                if self.database.exists() and digest(self.database) == new.history.database:
                    files.move(self._next_manifest, self.manifest)
                self._next_manifest.unlink(missing_ok=True)
            yield
