"""What `netstrata status`, `verify` and `clean` do about graphs."""

import tempfile
from pathlib import Path

import msgspec

from netstrata.pipeline.core import files, manifest
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.errors import DamagedError, NetstrataError, explained
from netstrata.pipeline.graphs import packing
from netstrata.pipeline.graphs.folder import GRAPHS, PACKED, GraphFolder, is_same_graph
from netstrata.pipeline.stores import Store, index, open_mirror, publish
from netstrata.pipeline.stores.folder import FolderStore


class GraphStatus(msgspec.Struct):
    graph: str
    state: str  # uploaded or verified; or unfinished, damaged or failed
    nodes: int | None = None
    arcs: int | None = None
    bytes: int | None = None
    problem: str | None = None

    @property
    def is_good(self) -> bool:
        return self.state in ("verified", "uploaded")


def statuses(data: Path, store: Store | None = None) -> list[GraphStatus]:
    finished = [status(folder, store) for folder in GraphFolder.all_in(data)]
    begun = {path.parents[1].name for path in data.glob(f"stages/{GRAPHS}/*/*/*.json")}
    unfinished = sorted(begun - {each.graph for each in finished})
    return finished + [GraphStatus(name, "unfinished") for name in unfinished]


def status(folder: GraphFolder, store: Store | None = None) -> GraphStatus:
    result = GraphStatus(folder.name, "damaged")
    try:
        with explained(folder.path):
            identity = folder.require_manifest().identity
            result.nodes, result.arcs = identity.rows.get("nodes"), identity.rows.get("arcs")
            result.bytes = sum(each.size for each in identity.files.values())
            folder.require_whole(identity)
            result.state = "verified"
            theirs = publish.read_manifest(store, folder.key) if store else None
            if store and theirs and is_same_graph(identity, theirs.identity):
                is_whole = publish.has_only_its_files(store, theirs.identity)
                result.state = "uploaded" if is_whole else "verified"
    except NetstrataError as error:
        result.problem = str(error)
    return result


def audits(place: str) -> list[GraphStatus]:
    """Decodes each graph in a data folder or a store, or the one whose folder this is."""
    mirror, local = open_mirror(place), []
    if isinstance(mirror, FolderStore):
        path = Path(mirror.url).absolute()
        for data in (path, *path.parents[:4]):
            local += [
                each
                for each in GraphFolder.all_in(data)
                if each.path.is_relative_to(path) or path.is_relative_to(each.path)
            ]
    keys = [key for key in index.manifest_keys(mirror) if key.startswith(f"{GRAPHS}/")]
    names = [key.split("/")[1].removesuffix(manifest.SUFFIX) for key in keys]
    return [_audit(folder) for folder in local] + [
        _audit(GraphFolder(Path(), name), place) for name in names
    ]


def _audit(folder: GraphFolder, store: str = "") -> GraphStatus:
    place = open_mirror(store).place(folder.key) if store else folder.path
    try:
        from netstrata.pipeline.graphs.verify import verify

        with explained(place), tempfile.TemporaryDirectory(prefix="netstrata-") as scratch:
            if store:
                found = packing.published(mirror := open_mirror(store), folder.key)
                packing.download(mirror, found, Path(scratch).joinpath)
                names = (name.removesuffix(PACKED) for name in found.identity.files)
                paths = {name: Path(scratch, name) for name in names}
            else:
                paths = folder.places((found := folder.require_manifest()).identity)
                for name, expected in found.identity.files.items():
                    if not paths[name].exists() or digest(paths[name]) != expected:
                        raise DamagedError(f"{name} is missing or has changed since it was written")
            nodes, arcs = verify(paths)
            if found.identity.rows != {"nodes": nodes, "arcs": arcs}:
                raise DamagedError("it does not have the nodes and arcs that its manifest states")
            size = sum(path.stat().st_size for path in paths.values())
    except DamagedError as error:
        remedy = (
            "Its publisher can remove it and run again" if store else "Compress or pull it again"
        )
        problem = f"{place} fails verification: {error}. {remedy}."
        return GraphStatus(folder.name, "failed", problem=problem)
    except NetstrataError as error:
        return GraphStatus(folder.name, "failed", problem=str(error))
    return GraphStatus(folder.name, "verified", nodes, arcs, size)


def clean(data: Path) -> int:
    """Removes the files between steps, and returns the bytes freed."""
    freed = 0
    for path in data.glob(f"stages/{GRAPHS}/[!.]*"):
        with files.locked(path.parent, path.name):  # which a running command holds
            freed += sum(each.stat().st_size for each in path.rglob("*") if each.is_file())
            files.remove(path)
    return freed
