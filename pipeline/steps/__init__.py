"""The steps that take a partition from its inputs to a store, and back."""

from netstrata.pipeline.steps.building import BUILD, FACTOR, PARSE
from netstrata.pipeline.steps.fetching import FETCH
from netstrata.pipeline.steps.job import Job
from netstrata.pipeline.steps.publishing import (
    DUMP,
    UPLOAD,
    UPLOAD_RAW_STREAM,
    UPLOAD_STREAM,
    VERIFY,
)
from netstrata.pipeline.steps.pulling import PULL
from netstrata.pipeline.steps.step import Step
from netstrata.pipeline.steps.streaming import STREAMS

__all__ = [
    "BUILD",
    "DUMP",
    "FACTOR",
    "FETCH",
    "PARSE",
    "PULL",
    "STREAMS",
    "UPLOAD",
    "UPLOAD_RAW_STREAM",
    "UPLOAD_STREAM",
    "VERIFY",
    "Job",
    "Step",
]
