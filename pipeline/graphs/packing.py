"""A graph as a store holds it: the same files, but each `.bin` as `.bin.zst`."""

from collections.abc import Callable
from pathlib import Path

import msgspec
import zstandard

from netstrata.pipeline.core import files, manifest
from netstrata.pipeline.core.compression import decompressed
from netstrata.pipeline.core.digests import chunks
from netstrata.pipeline.core.errors import DamagedError, NetstrataError
from netstrata.pipeline.core.manifest import Manifest
from netstrata.pipeline.core.progress import Progress, silent, within
from netstrata.pipeline.graphs.folder import FORMAT, PACKED
from netstrata.pipeline.stores import Mirror, publish


def packed_name(name: str) -> str:
    return name + PACKED * name.endswith(".bin")


def without_files(found: Manifest) -> Manifest:
    """For the other form of the same graph, whose files the task then lists."""
    identity = msgspec.structs.replace(found.identity, files={})
    return Manifest(identity=identity, history=found.history)


def pack(source: Path, target: Path) -> None:
    compressor = zstandard.ZstdCompressor(level=6, write_checksum=True)
    with source.open("rb") as plain, target.open("wb") as packed:
        compressor.copy_stream(plain, packed, size=source.stat().st_size)


def published(mirror: Mirror, key: str) -> Manifest:
    found = publish.require_manifest(mirror, key)
    manifest.refuse_newer(mirror.place(key), found.identity.format, FORMAT)
    names = [name.removesuffix(PACKED) for name in found.identity.listed]
    own = ("graph.", "graph-", "export.json")
    if len(set(names)) < len(names) or not all(name.startswith(own) for name in names):
        raise NetstrataError(f"{mirror.place(key)} lists files that are not a graph's.")
    return found


def download(
    mirror: Mirror, found: Manifest, place_of: Callable[[str], Path], progress: Progress = silent
) -> None:
    """Every file, checked against its hash and unpacked."""
    names = list(found.identity.files)
    for done, name in enumerate(names):
        place = place_of(name.removesuffix(PACKED))
        share = within(progress, done / len(names), (done + 1) / len(names))
        if not name.endswith(PACKED):
            publish.download(mirror, found.identity, {name: place}, share)
            continue
        with files.drafting(place) as packed:
            publish.download(mirror, found.identity, {name: packed}, share)
            try:
                _unpack(packed, place)
            except (DamagedError, zstandard.ZstdError) as error:
                where = mirror.place(publish.file_keys(found.identity)[name])
                raise NetstrataError(f"{where} fails verification: {error}.") from error


def _unpack(packed: Path, target: Path) -> None:
    size = zstandard.frame_content_size(next(chunks(packed, 32), b""))
    files.require_space(target.parent, size)
    with target.open("wb") as file:
        for block in decompressed(chunks(packed)):
            file.write(block)
            if file.tell() > size:
                raise DamagedError("it unpacks to more than it says")
