"""Replacing a partition in a store so that a reader gets the old version or the new, never a mix.

A dump's name carries its hash, and the manifest, written last, is the only pointer to it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from netstrata.pipeline.core import manifest
from netstrata.pipeline.core.errors import NetstrataError, damaged_input
from netstrata.pipeline.core.manifest import Identity, Manifest
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.database import dump
from netstrata.pipeline.database.verify import check_digest
from netstrata.pipeline.stores import index
from netstrata.pipeline.stores.store import Mirror, Overtaken, Store


def manifest_key(folder: str, partition: str) -> str:
    return f"{folder}/{partition}{manifest.SUFFIX}"


def identity_key(identity: Identity) -> str:
    return manifest_key(identity.folder or identity.source, identity.partition)


def dump_key(identity: Identity) -> str:
    return f"{_stem(identity)}{identity.dump.sha256[:16] if identity.dump else ''}{dump.SUFFIX}"


def _stem(identity: Identity) -> str:
    return identity_key(identity).removesuffix(manifest.SUFFIX) + "."


def read_manifest(mirror: Mirror, key: str) -> Manifest | None:
    stored = mirror.read(key, manifest.SIZE_LIMIT)
    return manifest.decode(stored.content, mirror.place(key)) if stored else None


def is_published(store: Store, identity: Identity) -> bool:
    found = read_manifest(store, identity_key(identity))
    return bool(found and found.identity == identity and has_only_its_dump(store, identity))


def has_only_its_dump(store: Store, identity: Identity) -> bool:
    return bool(
        identity.dump and _dumps(store, identity) == {dump_key(identity): identity.dump.size}
    )


@contextmanager
def publishing(
    store: Store, new: Manifest, dump_file: Path, replace: bool, progress: Progress
) -> Iterator[None]:
    """Upload the dump, let the caller finish the manifest, then upload that."""
    identity, key = new.identity, identity_key(new.identity)
    if not new.history.verified:
        raise NetstrataError(f"{dump_file} is not verified, so it is not uploaded.")
    with damaged_input(dump_file):
        made = check_digest(dump_file, identity)
    old = store.read(key, manifest.SIZE_LIMIT)
    if old and not replace:
        _refuse_loss(manifest.decode(old.content, store.place(key)).identity, identity, store)
    # Listed before the switch: a dump that arrives later may be the next publisher's.
    present = _dumps(store, identity)
    if present.pop(dump_key(identity), None) != made.size:
        store.upload(dump_file, dump_key(identity), progress)
    index.add(store, key)
    yield
    try:
        store.write(key, new.encode(), replaces=old)
    except Overtaken:
        winner = read_manifest(store, key)
        if winner and winner.identity == identity:
            return
        if winner and dump_key(winner.identity) != dump_key(identity):
            store.delete(dump_key(identity))
        raise
    for superseded in present:
        store.delete(superseded)
    if dump_key(identity) not in _dumps(store, identity) and (
        (current := read_manifest(store, key)) and current.identity.dump == made
    ):  # the publisher before us took it for an old one
        store.upload(dump_file, dump_key(identity), progress)


def _dumps(store: Store, identity: Identity) -> dict[str, int]:
    sizes = store.sizes(_stem(identity))
    return {key: size for key, size in sizes.items() if key.endswith(dump.SUFFIX)}


def _refuse_loss(old: Identity, new: Identity, store: Store) -> None:
    place = store.place(identity_key(new))
    manifest.refuse_newer(place, old.format, new.format)
    if not new.includes(old):
        raise NetstrataError(
            f"{place} has inputs or options that the local partition lacks, so uploading would "
            f"lose published rows. Add them with `netstrata pull {store.url}`, or pass --replace."
        )
