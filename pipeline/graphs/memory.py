"""Refusing a graph that cannot fit, before the system kills the process for trying."""

from contextlib import suppress
from pathlib import Path

import psutil

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.core.files import size_text

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_memory() -> int:
    total: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # no container, or "max"
        return min(total, int(_CONTAINER_LIMIT.read_text()))
    return total


def to_compress(nodes: int, arcs: int, name_bytes: int, bytes_per_arc: int) -> int:
    """A little above the peak of any step. `benchmarks.graphs` prints both."""
    return 500_000_000 + bytes_per_arc * arcs + 80 * nodes + 3 * name_bytes


def require_memory(needed: int, work: str, allowed: int = 0) -> None:
    if needed > (limit := allowed or machine_memory()):
        have = "--memory allows" if allowed else "this machine has"
        raise NetstrataError(
            f"{work} needs about {size_text(needed)} of memory, and {have} {size_text(limit)}. "
            "Use more memory, or a part of the graph."
        )
