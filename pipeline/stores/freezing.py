"""Making a release of what a store has."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

from netstrata.pipeline.core import manifest
from netstrata.pipeline.core.errors import NetstrataError, NotFound
from netstrata.pipeline.stores import publish, releases
from netstrata.pipeline.stores.releases import Contents, Release
from netstrata.pipeline.stores.store import Overtaken, Store


def is_frozen(store: Store, name: str, keys: Sequence[str]) -> bool:
    """Whether the release has just these manifests, as they are now."""
    found = releases.read(store, name)
    return bool(found and found.manifests.keys() == set(keys) and _is_unchanged(store, name))


def freeze(store: Store, name: str, keys: Sequence[str]) -> Contents:
    if releases.read(store, name):
        raise NetstrataError(
            f"{store.place(releases.key(name))} exists with other partitions or rows, and a "
            "release never changes. Choose another name."
        )
    contents, sizes = Contents(releases.FORMAT, {}, {}), store.sizes()
    for key in keys:
        if not (stored := store.read(key, manifest.SIZE_LIMIT)):
            raise NotFound(f"{store.place(key)} does not exist.")
        identity = manifest.decode(stored.content, store.place(key)).identity
        for listed, file in publish.file_keys(identity).items():
            contents.files[file] = identity.listed[listed].size
            if sizes.get(file) != contents.files[file]:
                raise NetstrataError(
                    f"{store.place(file)} is missing or cut short. Publish {identity.partition} "
                    "again, and then make the release."
                )
        contents.manifests[key] = hashlib.sha256(stored.content).hexdigest()
        with suppress(Overtaken):  # an earlier release has the same
            store.write(releases.frozen_key(contents.manifests[key]), stored.content, replaces=None)
    releases.write(store, name, contents)
    # A publisher looks for releases after it has replaced a manifest. So it either sees this one,
    # or its manifest is seen here.
    if not _is_unchanged(store, name):
        store.delete(releases.key(name))
        raise Overtaken(f"a partition of {store.url}")
    return contents


def _is_unchanged(store: Store, name: str) -> bool:
    release = Release(store, name)
    return all(
        publish.require_manifest(release, key).identity
        == publish.require_manifest(store, key).identity
        for key in release.contents.manifests
    )
