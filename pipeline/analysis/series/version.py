"""What tells figures that one version of the method made from those of another."""

import hashlib
from functools import cache
from pathlib import Path

from netstrata import pipeline


@cache
def method_version() -> str:
    """Changes with any code of the pipeline, so that no kept figure outlives a correction."""
    paths = Path(pipeline.__file__).parent.rglob("*")
    code = sorted(path for path in paths if path.suffix in (".py", ".sql", ".html", ".css", ".js"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, code))).hexdigest()
