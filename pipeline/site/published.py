"""The local databases that a site may be made from: those whose rows the store already has."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from netstrata.pipeline.analysis.series.definitions import all_series
from netstrata.pipeline.core import manifest
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.core.manifest import Identity
from netstrata.pipeline.partitions import pulling
from netstrata.pipeline.partitions.partition import Partition
from netstrata.pipeline.sources import registry
from netstrata.pipeline.stores import Store, index


@dataclass(frozen=True)
class Published:
    identities: dict[Partition, Identity]  # as the store has them
    unpublished: list[Partition]  # which are here, and are left out

    @property
    def databases(self) -> set[Path]:
        return {each.database for each in self.identities}


def published(data: Path, store: Store) -> Published:
    """Refuses a folder that lacks any of the store's rows, or that has more in its partitions."""
    names = (Path(key).name.removesuffix(manifest.SUFFIX) for key in index.manifest_keys(store))
    theirs = [registry.partition_named(data, name) for name in names if registry.source_of(name)]
    folder, url = shlex.quote(str(data)), shlex.quote(store.url)
    publish, pull = (
        f"netstrata run --data {folder} --to {url}",
        f"netstrata pull {url} --data {folder}",
    )
    if not theirs:
        raise NetstrataError(
            f"{store.url} has no dumps, and a site holds only what they do. Publish them first "
            f"with `{publish}`."
        )
    identities = {each: pulling.published(store, each).identity for each in filter(_counts, theirs)}
    for partition, identity in identities.items():
        ours = partition.read_manifest()
        if ours:
            ours.identity.options = partition.source.respelt(ours.identity.options)
        if ours and not identity.includes(ours.identity):
            raise NetstrataError(
                f"{partition} has rows here that {store.url} lacks, and a site holds only what the "
                f"dumps do. Publish them with `{publish}`, or pull the store into another --data "
                "folder and make the site from that."
            )
        if ours and partition.database.exists() and not partition.has_database(ours):
            raise NetstrataError(
                f"{partition.database} has changed since it was built. Move it away, and get it "
                f"back with `{pull}`."
            )
        if not (ours and ours.identity.includes(identity) and partition.database.exists()):
            raise NetstrataError(
                f"{data} lacks rows of {partition} that {store.url} has, so the site would lack "
                f"them too. Get them with `{pull}`."
            )
    local = filter(_counts, registry.partitions_in(data))
    return Published(identities, [each for each in local if each not in identities])


def _counts(partition: Partition) -> bool:
    """Whether any series rests on its source."""
    return any(
        partition.source.name in view.sources for each in all_series() for view in each.views
    )
