"""netstrata from Python. The arguments are the command line's options.

    import netstrata
    netstrata.series("userstats-bridge-combined-multi", months="2022-09..2022-11", country="ir")

The Luigi tasks are in `netstrata.tasks`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.version import VERSION as __version__

if TYPE_CHECKING:
    from netstrata.pipeline.graphs.graph import Graph
    from netstrata.pipeline.sources.rdns.lookup.owners import Owner, Owners
    from netstrata.tasks.api.export import export
    from netstrata.tasks.api.report import report
    from netstrata.tasks.api.series import series
    from netstrata.tasks.api.sql import sql

__all__ = [
    "Graph",
    "NetstrataError",
    "Owner",
    "Owners",
    "__version__",
    "export",
    "report",
    "series",
    "sql",
]

# Each loads large libraries, which `netstrata --help` should not wait for.
_HOMES = {
    "Graph": "pipeline.graphs.graph",
    "Owner": "pipeline.sources.rdns.lookup.owners",
    "Owners": "pipeline.sources.rdns.lookup.owners",
    "export": "tasks.api.export",
    "report": "tasks.api.report",
    "series": "tasks.api.series",
    "sql": "tasks.api.sql",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netstrata' has no attribute {name!r}")
    return getattr(import_module(f"netstrata.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
