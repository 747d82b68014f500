"""A whole partition as one piece of work, for machines that share nothing but a store."""

from contextlib import suppress

from netstrata.pipeline.core.errors import NetstrataError, explained
from netstrata.pipeline.core.manifest import Manifest
from netstrata.pipeline.steps.building import BUILD, FACTOR, PARSE
from netstrata.pipeline.steps.fetching import FETCH
from netstrata.pipeline.steps.job import Job
from netstrata.pipeline.steps.publishing import DUMP, UPLOAD, VERIFY
from netstrata.pipeline.steps.pulling import PULL
from netstrata.pipeline.steps.step import Step
from netstrata.pipeline.stores import open_store, publish


def _published(job: Job) -> Manifest | None:
    key = publish.manifest_key(job.partition.source.name, str(job.partition))
    return publish.read_manifest(open_store(str(job.store)), key)


def is_in_store(job: Job) -> bool:
    """By the store's manifest alone, so that every machine gives the same answer."""
    with suppress(NetstrataError), explained(job.store):
        found = _published(job)
        if found and job.is_covered_by(found) and job.accepts(found.identity.dump):
            return publish.has_only_its_dump(open_store(str(job.store)), found.identity)
    return False


def steps_to_store(job: Job) -> list[tuple[Step, Job]]:
    """What the store already has comes first, so that a new machine adds to it."""
    steps = [(step, job) for step in (FETCH, PARSE, FACTOR, BUILD, DUMP, VERIFY, UPLOAD)]
    found = None if job.replace else _published(job)
    if found and open_store(str(job.store)).sizes(publish.dump_key(found.identity)):
        steps.insert(0, (PULL, Job(job.partition, store=job.store)))
    return steps
