"""Replacing a partition in a store so that a reader gets the old version or the new, never a mix.

A dump's name carries its hash, and the manifest, written last, is the only pointer to it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.artifacts import dump, manifest
from pipeline.artifacts.manifest import Identity, Manifest
from pipeline.artifacts.verify import check_digest
from pipeline.errors import NetstrataError, damaged_input
from pipeline.progress import Progress
from pipeline.stores.store import Store


def manifest_key(source: str, partition: str) -> str:
    return f"{source}/{partition}{manifest.SUFFIX}"


def dump_key(identity: Identity) -> str:
    sha256 = identity.dump.sha256 if identity.dump else ""
    return f"{identity.source}/{identity.partition}.{sha256[:16]}{dump.SUFFIX}"


def read_manifest(store: Store, key: str) -> Manifest | None:
    stored = store.read(key, manifest.SIZE_LIMIT)
    return manifest.decode(stored.content, store.place(key)) if stored else None


def is_published(store: Store, identity: Identity) -> bool:
    found = read_manifest(store, manifest_key(identity.source, identity.partition))
    return bool(
        found
        and identity.dump
        and found.identity == identity
        and _dumps(store, identity) == {dump_key(identity): identity.dump.size}
    )


@contextmanager
def publishing(
    store: Store, new: Manifest, dump_file: Path, replace: bool, progress: Progress
) -> Iterator[None]:
    """Upload the dump, let the caller finish the manifest, then upload that."""
    identity = new.identity
    if not new.history.verified:
        raise NetstrataError(f"{dump_file} is not verified, so it is not uploaded.")
    with damaged_input(dump_file):
        made = check_digest(dump_file, identity)
    key = manifest_key(identity.source, identity.partition)
    old = store.read(key, manifest.SIZE_LIMIT)
    if old and not replace:
        _refuse_loss(
            manifest.decode(old.content, store.place(key)).identity, identity, store.place(key)
        )
    # Listed before the switch: a dump that arrives later may be the next publisher's.
    present = _dumps(store, identity)
    if present.pop(dump_key(identity), None) != made.size or replace:
        store.upload(dump_file, dump_key(identity), progress)
    yield
    store.write(key, new.encode(), replaces=old)
    for superseded in present:
        store.delete(superseded)


def _dumps(store: Store, identity: Identity) -> dict[str, int]:
    sizes = store.sizes(f"{identity.source}/{identity.partition}.")
    return {key: size for key, size in sizes.items() if key.endswith(dump.SUFFIX)}


def _refuse_loss(old: Identity, new: Identity, place: str) -> None:
    manifest.refuse_newer(place, old.format, new.format)
    is_same_dump = old.dump and new.dump and old.dump.sha256 == new.dump.sha256
    if not is_same_dump and (old.input_digests - new.input_digests or old.options != new.options):
        raise NetstrataError(
            f"{place} was built from inputs or with options that this data folder lacks, so "
            "uploading would lose published rows. Build those inputs too, or pass --replace."
        )
