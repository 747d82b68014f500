"""The steps that take a partition from its inputs to a store, and back."""

from pipeline.steps.building import BUILD, FACTOR, PARSE
from pipeline.steps.fetching import FETCH
from pipeline.steps.job import Job
from pipeline.steps.publishing import DUMP, UPLOAD, UPLOAD_RAW_STREAM, UPLOAD_STREAM, VERIFY
from pipeline.steps.pulling import PULL
from pipeline.steps.step import Step
from pipeline.steps.streaming import STREAMS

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
