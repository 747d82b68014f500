"""What tells figures that one version of the method made from those of another."""

import hashlib
from functools import cache
from pathlib import Path

from netstrata.pipeline.version import VERSION


@cache
def method_version() -> str:
    """Changes with this package's code, so that no kept figure outlives a correction."""
    code = sorted(path for path in Path(__file__).parent.iterdir() if path.is_file())
    return f"{VERSION} {hashlib.sha256(b''.join(map(Path.read_bytes, code))).hexdigest()}"
