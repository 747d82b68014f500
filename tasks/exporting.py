"""Exports and SQL, for the command line and Python alike."""

import os
from pathlib import Path
from typing import Any

from netstrata.pipeline.analysis.series.catalog import is_of_a_source
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.export.datasets import datasets
from netstrata.pipeline.export.foreign import foreign_datasets
from netstrata.pipeline.export.targets import Written, implied_names, open_target
from netstrata.tasks.queries import make_query


def query_for_sql(data: str | os.PathLike[str], **choice: Any) -> Query:
    if Path(data).is_file() and not is_of_a_source(Path(data)):
        raise UsageError(
            f"{data} holds no partitions. A database of carved days has each row once already, so "
            f"ask SQLite itself: sqlite3 -csv -header {data} QUERY"
        )
    return make_query(data, **choice)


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
