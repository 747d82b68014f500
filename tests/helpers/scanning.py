"""A Tor source's reading of some files, with no task, database or manifest around it."""

from collections import defaultdict
from pathlib import Path

from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.progress import silent
from netstrata.pipeline.partitions.source import Input
from netstrata.pipeline.sources.registry import source_named


def scan(name, *paths, **options):
    """Each table's rows, sorted, and each input's report."""
    source, stage = source_named(name), Path("stage")
    stage.unlink(missing_ok=True)
    inputs = [Input(path, digest(path), digest(path), None) for path in paths]
    reports = source.parse(None, inputs, options, stage, silent).reports
    tables = defaultdict(list)
    for table, rows in source.factor(stage, reports, silent):
        tables[table] += rows
    return {table: sorted(rows, key=repr) for table, rows in tables.items() if rows}, reports
