"""What every reader gives."""

from dataclasses import dataclass, field

from netstrata.pipeline.graphs.compiled import Array
from netstrata.pipeline.graphs.texts import Texts

ROWS = 1 << 18


@dataclass
class Batch:
    sources: Texts
    targets: Texts  # missing where a row only says that its source is a node
    read: int  # rows, counted apart from those that are given or skipped
    done: float  # the share of the input
    label_names: Texts | None = None
    marks: Array | None = None  # a name's mode, or else the whole label, or else NO_LABEL
    skipped: dict[str, int] = field(default_factory=dict)
