"""The shape that all steps have, and how one is carried out safely."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from netstrata.pipeline.core.errors import NetstrataError, NotYet, explained
from netstrata.pipeline.core.progress import Progress, silent
from netstrata.pipeline.core.provenance import Meter, metered, preload
from netstrata.pipeline.steps.adopt import adopt_strays
from netstrata.pipeline.steps.job import Job


@dataclass(frozen=True)
class Step:
    name: str
    needs: Sequence["Step"]
    outputs: Callable[[Job], Sequence[Path]]
    is_done: Callable[[Job], bool]
    work: Callable[[Job, Meter, Progress], Sequence[str]]  # returns remarks for the user
    slow_imports: Callable[[Job], Sequence[str]] = lambda _: ()
    applies: Callable[[Job], bool] = lambda _: True

    def is_for(self, job: Job) -> bool:
        try:
            return self.applies(job)
        except NetstrataError:  # the first step that does run reports it
            return False

    def preload(self, job: Job) -> None:
        preload(*self.slow_imports(job))

    def complete(self, job: Job) -> bool:
        """Whatever stands in the way of telling will be reported by `run`."""
        try:
            with explained(job.partition.data):
                return self._is_done(job)
        except NetstrataError:
            return False

    def run(self, job: Job, progress: Progress = silent) -> list[str]:
        with explained(job.partition.data), job.partition.locked():
            if not job.replace:
                adopt_strays(job.partition)
            return self._ensure(job, progress)

    def _is_done(self, job: Job) -> bool:
        try:
            return not self.applies(job) or self.is_done(job)
        except NotYet:
            return False

    def _ensure(self, job: Job, progress: Progress) -> list[str]:
        # Another run may have done this step since it was scheduled, or undone an earlier one.
        if self._is_done(replace(job)):
            return []
        remarks = [remark for step in self.needs for remark in step._ensure(job, silent)]
        if self.needs and self._is_done(replace(job)):  # they showed that nothing is new
            return remarks
        with metered(self.name) as meter:
            return [*remarks, *self.work(replace(job), meter, progress)]
