"""The six steps that take a partition from its inputs to a store."""

from pipeline.steps.building import BUILD, FACTOR, PARSE
from pipeline.steps.job import Job
from pipeline.steps.publishing import DUMP, UPLOAD, VERIFY
from pipeline.steps.step import Step

__all__ = ["BUILD", "DUMP", "FACTOR", "PARSE", "UPLOAD", "VERIFY", "Job", "Step"]
