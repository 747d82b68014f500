"""Run all benchmarks, or those named: `python -m benchmarks month idle`."""

import sys
from importlib import import_module
from pathlib import Path

# Every module with a `main`, but for the baselines' own programs.
NAMES = sorted(
    path.stem
    for path in Path(__file__).parent.glob("[!_]*.py")
    if "\ndef main() " in path.read_text() and not path.stem.startswith("with_")
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)}. There are: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    module = import_module(f"benchmarks.{name}")
    print(f"\n{name}: {module.__doc__}\n")
    module.main()
