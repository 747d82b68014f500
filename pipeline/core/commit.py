"""Replacing a file and its manifest together, so that a crash between the two can be mended."""

from collections.abc import Callable
from pathlib import Path

from netstrata.pipeline.core import files, manifest
from netstrata.pipeline.core.digests import Digest, digest
from netstrata.pipeline.core.manifest import Manifest


def _next(manifest_path: Path) -> Path:
    return manifest_path.with_name(f".{manifest_path.name}.next")


def commit(draft: Path, target: Path, new: Manifest, manifest_path: Path) -> None:
    files.write(_next(manifest_path), new.encode())
    files.move(draft, target)
    files.move(_next(manifest_path), manifest_path)


def is_unsettled(manifest_path: Path) -> bool:
    return _next(manifest_path).exists()


def settle(
    target: Path, manifest_path: Path, expected: Callable[[Manifest], Digest | None]
) -> None:
    """Finish a commit that got as far as its file, and discard any other. Needs their lock."""
    if (waiting := _next(manifest_path)).exists():
        new = manifest.decode(waiting.read_bytes(), waiting)
        if target.exists() and digest(target) == expected(new):
            files.move(waiting, manifest_path)
        waiting.unlink(missing_ok=True)
