"""What a task hands to the plain function that does its work."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from netstrata.pipeline.core.change import Change
from netstrata.pipeline.core.manifest import Manifest
from netstrata.pipeline.core.progress import Progress


@dataclass
class Work:
    inputs: Mapping[str, Path]  # the outputs of the tasks that it needs, by name
    earlier: list[Manifest]  # those tasks' manifests
    outputs: Mapping[str, Path]
    manifest: Manifest | None  # written last. The work may fill it in, replace it, or write none
    progress: Progress
    change: Change
    is_private: bool = False
    remarks: list[str] = field(default_factory=list)  # for the user

    def draft(self, name: str) -> Path:
        """Where to write an output. All drafts take their places together, if the work succeeds."""
        return self.change.draft(self.outputs[name], self.is_private)

    def remove(self, *paths: Path) -> None:
        """Remove files or folders as part of the same change."""
        self.change.removals += paths
