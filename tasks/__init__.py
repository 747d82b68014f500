"""netstrata's Luigi tasks, and its command line in `tasks.cli`.

luigi --module netstrata.tasks Run --inputs '["snowflakes-2022-10.tar.xz"]' --local-scheduler
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Luigi takes a third of a second to import, which `netstrata --help` should not wait for. Its
# launcher needs the tasks at once, and anyone else gets them on first use.
if TYPE_CHECKING or "luigi" in sys.modules:
    from netstrata.tasks.catalogue import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if not name[:1].isupper():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("netstrata.tasks.catalogue"), name)
