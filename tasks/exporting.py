"""An export, for the command line and Python alike."""

import os
from pathlib import Path
from typing import Any

from pipeline.errors import UsageError
from pipeline.export.datasets import datasets
from pipeline.export.foreign import foreign_datasets
from pipeline.export.scans import implied_names
from pipeline.export.targets import Written, open_target
from pipeline.series.catalog import is_of_a_source
from pipeline.series.query import Query
from tasks.queries import make_query


def export_all(
    names: tuple[str, ...],
    to: str,
    data: str | os.PathLike[str],
    format: str,
    source: str,
    replace: bool,
    **choice: Any,
) -> tuple[list[Written], Query | None]:
    if Path(data).is_file() and not is_of_a_source(Path(data)):
        if source or any(choice.values()):
            raise UsageError(f"{data} is of no source, so its tables are exported whole.")
        query, chosen = None, foreign_datasets(Path(data), names)
    else:
        chosen = datasets(
            names or implied_names(to, format), query := make_query(data, **choice), source
        )
    target = open_target(to, format.lower(), len(chosen), replace)
    return [target.write(each) for each in chosen], query
