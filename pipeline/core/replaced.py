"""Rows that are dropped stay in the folder `replaced`, until `netstrata clean --replaced`."""

import hashlib
import shlex
import shutil
from datetime import UTC, datetime
from pathlib import Path

from netstrata.pipeline.core import files
from netstrata.pipeline.core.digests import stamp

FOLDER = "replaced"


def place_for(root: Path, manifest: bytes) -> Path:
    """A new folder to lay out like `root`. A killed run that tries again gets the same one."""
    name = f"{datetime.now(UTC):%Y-%m-%d}-{hashlib.sha256(manifest).hexdigest()[:8]}"
    root.mkdir(parents=True, exist_ok=True)
    (root / FOLDER).mkdir(mode=0o700, exist_ok=True)  # it may be dropped because it was private
    return root / FOLDER / name


def set_aside(root: Path, manifest: Path, *others: Path) -> Path | None:
    """Copy those of the files that exist. Returns the folder that has them."""
    if not (present := [path for path in (*others, manifest) if path.exists()]):
        return None
    known = manifest.read_bytes() if manifest.exists() else stamp(present[0]).encode()
    folder = place_for(root, known)
    files.require_space(folder, sum(path.stat().st_size for path in present))
    for path in present:
        with files.replacing_alone(folder / path.relative_to(root)) as draft:
            shutil.copyfile(path, draft)
    return folder


def remark(what: object, folder: Path) -> str:
    command = f"netstrata clean --replaced --data {shlex.quote(str(folder.parents[1]))}"
    return f"The old {what} is kept in {folder}, until `{command}`."
