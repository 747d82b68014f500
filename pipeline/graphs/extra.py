"""The libraries that only graphs need."""

from importlib.util import find_spec

from netstrata.pipeline.core.errors import NetstrataError


def require_extra() -> None:
    if not all(map(find_spec, ("numba", "pyarrow", "pyorc"))):
        raise NetstrataError("Graphs need the extra `graph`. In a clone: pip install '.[graph]'")
