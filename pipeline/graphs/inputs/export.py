"""A Software Heritage export: its tables, and the nodes and arcs that they give."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from netstrata.pipeline.core.errors import DamagedError, NetstrataError, damaged_input
from netstrata.pipeline.graphs.arrow import Column, pa, pc, to_texts
from netstrata.pipeline.graphs.compiled import Array
from netstrata.pipeline.graphs.formats.labels import NO_LABEL
from netstrata.pipeline.graphs.inputs.batch import Batch
from netstrata.pipeline.graphs.inputs.input import TYPES, Input
from netstrata.pipeline.graphs.inputs.tables import export_rows
from netstrata.pipeline.graphs.texts import Texts

Rows = dict[str, Column]

_NODES = {name: (short, "id") for short, name in TYPES.items()} | {
    "origin": ("ori", "url"),
    "content": ("cnt", "sha1_git"),
    "skipped_content": ("cnt", "sha1_git"),
}
# The type and column of the source, the type or its column and the column of the target, and
# the columns of the label.
_ARCS = {
    "origin_visit_status": ("ori", "origin", "snp", "snapshot", "date", "status", "type"),
    "snapshot_branch": ("snp", "snapshot_id", "target_type", "target", "name"),
    "release": ("rel", "id", "target_type", "target"),
    "revision": ("rev", "id", "dir", "directory"),
    "revision_history": ("rev", "id", "rev", "parent_id"),
    "directory_entry": ("dir", "directory_id", "type", "target", "name", "perms"),
}
_TYPE_WORDS = {name: short for short, name in TYPES.items()} | {
    "file": "cnt",
    "dir": "dir",
    "rev": "rev",
    "alias": "",
}
_MODES = {0o100644: 1, 0o100755: 2, 0o120000: 3, 0o040000: 4, 0o160000: 5}
_VERSION_CONTROL = ["bzr", "cvs", "git", "hg", "svn"]


def files_of(export: Input, table: str) -> list[Path]:
    files = [path for path in export.files if path.parent.name == table]
    if not files and table != "skipped_content":
        raise NetstrataError(
            f"{export.path} has no files of the table {table}. Get all of the export, or leave "
            "that type out of --object-types."
        )
    return files


def nodes_of(export: Input, table: str, *columns: str) -> Iterator[tuple[Texts, Rows]]:
    """The names of a table's objects, with some of their columns."""
    kind, key = _NODES[table]
    for path in files_of(export, table) if kind in export.types else ():
        with damaged_input(path):
            for rows in export_rows(path, list(dict.fromkeys([key, *columns]))):
                yield to_texts(_swhids(kind, rows[key])), rows


def batches(export: Input) -> Iterator[Batch]:
    for table in _NODES:
        for names, _ in nodes_of(export, table):
            kept = names.take(names.lengths >= 0)
            skipped = {"object without an id": names.size - kept.size}
            yield Batch(kept, kept.missing(), names.size, 0, skipped=skipped)
    sizes = {path: path.stat().st_size for path in export.files if path.parent.name in _ARCS}
    total, seen = sum(sizes.values()), 0
    for table, (kind, source, target_kind, target, *label) in _ARCS.items():
        if kind not in export.types or target_kind in TYPES.keys() - export.types:
            continue
        columns = [source, target, *label, *{target_kind} - TYPES.keys()]
        for path in files_of(export, table):
            seen += sizes[path]
            with damaged_input(path):
                for rows in export_rows(path, columns):
                    yield _arcs(table, rows, export.types, seen / total)


def _arcs(table: str, rows: Rows, types: tuple[str, ...], done: float) -> Batch:
    kind, source, target_kind, target, *_ = _ARCS[table]
    read = len(rows[source])
    kinds = pa.repeat(target_kind, read) if target_kind in TYPES else _kinds(rows[target_kind])
    has_target = pc.and_(pc.fill_null(pc.not_equal(kinds, ""), False), rows[target].is_valid())
    is_kept = pc.and_(has_target, pc.is_in(kinds, pa.array(types, pa.string())))
    rows = {name: column.filter(is_kept) for name, column in rows.items()}
    if rows[source].null_count:
        raise DamagedError(f"a row of it has no {source}")
    skipped = {
        "alias, or no target": has_target.false_count,
        "type left out": has_target.true_count - is_kept.true_count,
    }
    sources, targets = _swhids(kind, rows[source]), _swhids(kinds.filter(is_kept), rows[target])
    names = to_texts(rows["name"]) if "name" in rows else None
    return Batch(to_texts(sources), to_texts(targets), read, done, names, _marks(rows), skipped)


def _kinds(words: Column) -> Column:
    words = words.cast(pa.string())
    places = pc.index_in(words, pa.array(_TYPE_WORDS))
    if places.null_count > words.null_count:
        strange = set(words.unique().to_pylist()) - {*_TYPE_WORDS, None}
        raise DamagedError(f"it has a target of the unknown type {min(strange)!r}")
    return pa.array(_TYPE_WORDS.values()).take(places)


def _swhids(kinds: str | Column, ids: Column) -> Column:
    """An origin's id is the SHA-1 of its URL."""
    if isinstance(kinds, str) and kinds == "ori":
        urls = ids.cast(pa.binary()).to_pylist()
        ids = pa.array([url if url is None else hashlib.sha1(url).hexdigest() for url in urls])
    ids = ids.cast(pa.string())
    if len(wrong := ids.filter(pc.invert(pc.match_substring_regex(ids, "^[0-9a-f]{40}$")))):
        raise DamagedError(f"{wrong[0].as_py()[:60]!r} in it is not an id of 40 hexadecimal digits")
    return pc.binary_join_element_wise("swh:1", kinds, ids, ":")


def _marks(rows: Rows) -> Array | None:
    def is_in(column: str, values: list[str]) -> Array:
        found: Array = pc.is_in(rows[column], pa.array(values)).to_numpy(zero_copy_only=False)
        return found

    if "perms" in rows:
        permissions = pc.fill_null(rows["perms"], 0).to_numpy()
        return np.select([permissions == each for each in _MODES], list(_MODES.values()))
    if "status" not in rows:
        return None
    seconds = pc.fill_null(rows["date"], -1).to_numpy()
    visits = seconds * 32 + 16 * is_in("status", ["full"]) + 8 + 5 * is_in("type", _VERSION_CONTROL)
    return np.where((seconds >= 0) & (seconds < 1 << 50), visits, NO_LABEL)
