"""Run all benchmarks, or those named: `python -m benchmarks month idle`."""

import sys
from importlib import import_module

NAMES = (
    "month",
    "idle",
    "shapes",
    "dumping",
    "merging",
    "transfers",
    "carving",
    "statuses",
    "series",
    "events",
    "ooni",
    "rdns",
    "lookups",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)}. There are: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    module = import_module(f"benchmarks.{name}")
    print(f"\n{name}: {module.__doc__}\n")
    module.main()
