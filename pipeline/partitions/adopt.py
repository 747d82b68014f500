"""A database or a dump without a manifest gets one, so that building adds to it."""

import json

from netstrata.pipeline.core import files
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.errors import NetstrataError, damaged_input, explained
from netstrata.pipeline.core.manifest import History, Identity, InputReport, Manifest, refuse_newer
from netstrata.pipeline.core.provenance import tools
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.restore import restore
from netstrata.pipeline.partitions.partition import MADE_UP, Partition


def adopt_strays(partition: Partition) -> None:
    if partition.manifest.exists():
        return
    if partition.dump.exists() and not partition.database.exists():
        with files.replacing(partition.database) as draft, damaged_input(partition.dump):
            restore(partition.dump, draft)
    if not partition.database.exists():
        return
    database = digest(partition.database)
    with explained(partition.database), sqlite.reading(partition.database) as connection:
        counts = sqlite.row_counts(connection)
        held = (
            connection.execute("SELECT * FROM partitions").fetchall()
            if "partitions" in counts
            else []
        )
        if [name for name, _ in held] != [str(partition)]:
            raise NetstrataError(
                f"{partition.database} is not netstrata's database of {partition}. Move it away, "
                "or overwrite it with --replace."
            )
        version = sqlite.value(connection, "PRAGMA user_version")
        refuse_newer(partition.database, version, partition.source.format)
        options = json.loads(held[0][1])
        is_made_up = bool(options.pop(MADE_UP, ""))
        identity = Identity(
            source=partition.source.name,
            partition=str(partition),
            format=version,
            options=options,
            made_up=is_made_up,
            inputs=[InputReport(database.sha256, database.size)],  # all that is known of its rows
            rows=counts,
            span=partition.source.span(connection),
            dump=None,
            licence=partition.source.licence,
        )
    history = History(database, tools())
    partition.write_manifest(Manifest(identity=identity, history=history))
