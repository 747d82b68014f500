"""Checking again the dumps of a data folder or a store, for `netstrata verify`."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from netstrata.pipeline.core import files, manifest
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.errors import (
    DamagedError,
    NetstrataError,
    NotFound,
    UsageError,
    explained,
)
from netstrata.pipeline.core.manifest import Manifest, Verification
from netstrata.pipeline.core.progress import Progress, silent
from netstrata.pipeline.database import dump
from netstrata.pipeline.database.verify import verify
from netstrata.pipeline.partitions.partition import DATABASE_SUFFIX
from netstrata.pipeline.sources import registry
from netstrata.pipeline.stores import Mirror, index, open_mirror, publish
from netstrata.pipeline.stores.folder import FolderStore

_SUFFIXES = (dump.SUFFIX, manifest.SUFFIX)


@dataclass(frozen=True)
class Subject:
    """A partition's files in one place."""

    mirror: Mirror
    folder: str
    name: str

    @property
    def period(self) -> str:
        match = re.search(r"\d{4}(-\d\d){0,2}$", self.name)
        return match[0] if match else self.name

    def local(self, suffix: str) -> Path | None:
        """A file under the name that it has in a data folder."""
        path = Path(self.mirror.place(f"{self.folder}/{self.name}{suffix}"))
        return path if isinstance(self.mirror, FolderStore) and path.exists() else None


def subjects(place: str) -> list[Subject]:
    """In a store, a data folder, one source's folder, or beside one file of a partition."""
    mirror = open_mirror(place)
    if isinstance(mirror, FolderStore):
        path, prefix = Path(mirror.url), ""
        if not path.exists():
            raise UsageError(f"{place} does not exist.")
        folder = (path.parent if path.is_file() else path).resolve()
        if path.is_file() or any(file.name.endswith(_SUFFIXES) for file in folder.iterdir()):
            mirror = FolderStore(folder.parent)
            prefix = f"{folder.name}/{path.name.partition('.')[0] + '.' if path.is_file() else ''}"
        keys = [key for key in mirror.sizes(prefix) if key.endswith(_SUFFIXES)]
    else:
        keys = index.manifest_keys(mirror)
    names = {(folder, name.partition(".")[0]) for folder, name in (key.split("/") for key in keys)}
    return [Subject(mirror, *name) for name in sorted(names)]


def audit(subject: Subject, progress: Progress = silent) -> Verification | None:
    """None for a partition that was built and never dumped."""
    mirror, key = subject.mirror, publish.manifest_key(subject.folder, subject.name)
    if not (found := publish.read_manifest(mirror, key)):
        raise NetstrataError(f"{mirror.place(key)} is missing, so its dump cannot be checked.")
    identity = found.identity
    if identity.partition != subject.name:
        raise NetstrataError(f"{mirror.place(key)} describes {identity.partition}.")
    if not identity.dump:
        return None
    source = next((each for each in registry.SOURCES if each.name == identity.source), None)
    if source:
        manifest.refuse_newer(mirror.place(key), identity.format, source.format)
    manifest.refuse_newer(mirror.place(key), identity.dump.format, dump.FORMAT)

    key = f"{subject.folder}/{Path(publish.dump_key(identity)).name}"
    file = subject.local(dump.SUFFIX)
    place = file or mirror.place(key)
    try:
        with explained(place), tempfile.TemporaryDirectory(prefix="netstrata-") as scratch:
            if not file:
                files.require_space(Path(scratch), identity.dump.size)
                mirror.download(key, file := Path(scratch, "dump"), identity.dump.size, silent)
            database = _database(subject, found)
            if database and source and source.period_of(subject.name):
                source.search_for_leaks(registry.partition_named(database.parents[1], subject.name))
            return verify(file, found, Path(scratch, "restored"), database, source, progress)
    except NotFound as error:
        raise NetstrataError(f"{place} is missing, though its manifest names it.") from error
    except DamagedError as error:
        raise NetstrataError(
            f"{place} fails verification: {error}. Its publisher can remove it and run again."
        ) from error


def _database(subject: Subject, found: Manifest) -> Path | None:
    database = subject.local(DATABASE_SUFFIX)
    if database and digest(database) != found.history.database:
        raise NetstrataError(f"{database} has changed since it was built.")
    return database
