"""Seeded, made-up archives for the demo, the tests and the benchmarks.

A source takes part with a module `demo` whose `archives(story)` yields its files.
"""

from pathlib import Path
from types import ModuleType

from netstrata.pipeline.core.files import replacing
from netstrata.pipeline.demo.archives import write_tar
from netstrata.pipeline.demo.stories import SURGE_AND_BLOCK
from netstrata.pipeline.demo.story import Story
from netstrata.pipeline.sources import registry

__all__ = ["write_archives", "write_tar"]


def write_archives(folder: Path, story: Story = SURGE_AND_BLOCK) -> list[Path]:
    """Every source's files of the story, with the monthly archives first."""
    archives = [archive for module in _modules() for archive in module.archives(story)]
    for archive in archives:
        if not (path := folder / archive.name).exists():
            with replacing(path) as draft:
                archive.write(draft)
    return sorted((folder / each.name for each in archives), key=lambda at: ".tar" not in at.name)


def _modules() -> list[ModuleType]:
    return [module for source in registry.SOURCES if (module := source.part("demo"))]
