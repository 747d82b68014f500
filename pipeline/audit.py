"""Checking again the dumps of a data folder or a store, for `netstrata verify`."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pipeline import registry
from pipeline.artifacts import dump, manifest
from pipeline.artifacts.manifest import Manifest, Verification
from pipeline.artifacts.verify import verify
from pipeline.digests import digest
from pipeline.errors import DamagedError, NetstrataError, UsageError, explained
from pipeline.partition import DATABASE_SUFFIX
from pipeline.progress import Progress, silent
from pipeline.stores import Store, open_store, publish
from pipeline.stores.folder import FolderStore

_SUFFIXES = (dump.SUFFIX, manifest.SUFFIX, DATABASE_SUFFIX)


@dataclass(frozen=True)
class Subject:
    """A partition's files in one place."""

    store: Store
    stem: str  # the keys' common start: `FOLDER/PARTITION`
    sizes: dict[str, int]

    @property
    def name(self) -> str:
        return self.stem.partition("/")[2]

    @property
    def month(self) -> str:
        return match[0] if (match := re.search(r"\d{4}-\d\d", self.name)) else ""


def subjects(place: str) -> list[Subject]:
    """In a store, a data folder, one source's folder, or beside one file of a partition."""
    store, prefix = open_store(place), ""
    if isinstance(store, FolderStore):
        path = Path(store.url)
        if not path.exists():
            raise UsageError(f"{place} does not exist.")
        folder = (path.parent if path.is_file() else path).resolve()
        if path.is_file() or any(file.name.endswith(_SUFFIXES) for file in folder.iterdir()):
            start = f"{path.name.partition('.')[0]}." if path.is_file() else ""
            store = FolderStore(folder.parent)
            prefix = f"{folder.name}/{start}"
    sizes = store.sizes(prefix)
    stems = {
        f"{key.partition('/')[0]}/{key.partition('/')[2].partition('.')[0]}"
        for key in sizes
        if key.count("/") == 1 and key.endswith((dump.SUFFIX, manifest.SUFFIX))
    }
    return [Subject(store, stem, sizes) for stem in sorted(stems)]


def audit(subject: Subject, progress: Progress = silent) -> Verification | None:
    """None for a partition that was built and never dumped."""
    store, key = subject.store, subject.stem + manifest.SUFFIX
    if not (found := publish.read_manifest(store, key)):
        raise NetstrataError(f"{store.place(key)} is missing, so its dump cannot be checked.")
    identity = found.identity
    if identity.partition != subject.name:
        raise NetstrataError(f"{store.place(key)} describes {identity.partition}.")
    if not identity.dump:
        return None
    source = next((each for each in registry.SOURCES if each.name == identity.source), None)
    if source:
        manifest.refuse_newer(store.place(key), identity.format, source.format)
    manifest.refuse_newer(store.place(key), identity.dump.format, dump.FORMAT)

    published = f"{subject.stem.partition('/')[0]}/{publish.dump_key(identity).partition('/')[2]}"
    key = next((key for key in (published, subject.stem + dump.SUFFIX) if key in subject.sizes), "")
    if not key:
        raise NetstrataError(f"{store.place(subject.stem)}: the dump in its manifest is missing.")
    try:
        if subject.sizes[key] != identity.dump.size:
            raise DamagedError(
                f"it has {subject.sizes[key]:,} bytes, and its manifest says {identity.dump.size:,}"
            )
        with (
            explained(store.place(key)),
            tempfile.TemporaryDirectory(prefix="netstrata-") as scratch,
            store.local_copy(key, identity.dump.size, Path(scratch)) as file,
        ):
            database = _database(subject, found)
            return verify(file, found, Path(scratch, "restored"), database, source, progress)
    except DamagedError as error:
        raise NetstrataError(f"{store.place(key)} fails verification: {error}.") from error


def _database(subject: Subject, found: Manifest) -> Path | None:
    key = subject.stem + DATABASE_SUFFIX
    if key not in subject.sizes or not isinstance(subject.store, FolderStore):
        return None
    database = Path(subject.store.place(key))
    if digest(database) != found.history.database:
        raise NetstrataError(f"{database} has changed since it was built.")
    return database
