"""What all of netstrata's tasks share: parameters, and the bridge from a step to a Luigi task."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

import luigi

from pipeline.errors import NetstrataError
from pipeline.partition import Partition
from pipeline.steps import Job, Step
from tasks import events, settings

T = TypeVar("T", bound=luigi.Task)

settings.apply_defaults()


class Task(luigi.Task):
    """Reports its progress to the scheduler and the command line, and fails without a traceback."""

    set_status_message: Callable[[str], None]
    set_progress_percentage: Callable[[int], None]

    data = luigi.Parameter(default="data", description="The data folder")

    if TYPE_CHECKING:

        def __init__(self, **parameters: Any) -> None: ...

    def on_failure(self, exception: BaseException) -> str:
        return events.describe(exception)

    def reporting(self, partition: str, step: str) -> AbstractContextManager[events.Reporter]:
        if not getattr(self, "set_status_message", None):  # which only a worker provides
            return events.reporting(partition, step)
        self.set_status_message(f"{step} {partition}")
        return events.reporting(
            partition, step, lambda done: self.set_progress_percentage(round(100 * done))
        )

    def like(self, kind: type[T], **changes: object) -> T:
        """A task of another kind with the parameters that it shares with this one."""
        return cast(T, luigi.Task.clone(self, kind, **changes))


class BuildOptions(Task):
    inputs: Any = luigi.ListParameter(
        default=(), description="Archives, files and folders, as JSON"
    )
    bridges = luigi.Parameter(default="all", description="all, a group, or hashed fingerprints")
    replace = luigi.BoolParameter(description="Start the partition afresh from these inputs")
    strict = luigi.BoolParameter(description="Fail on any bad record or line")


class DumpOptions(BuildOptions):
    compression_level = luigi.OptionalIntParameter(default=None, description="zstd's, 1 to 19")


class StepTask(BuildOptions):
    """One step for one partition. The step says what it needs, writes and counts as complete."""

    partition = luigi.Parameter(description="A source and a month, as in snowflakes-2022-10")
    step: ClassVar[Step]
    _by_step: ClassVar[dict[str, type["StepTask"]]] = {}

    def __init_subclass__(cls) -> None:
        cls._by_step.setdefault(cls.step.name, cls)

    def job(self) -> Job:
        return Job(
            Partition.named(Path(self.data), self.partition),
            tuple(self.inputs),
            settings.select_bridges(self.bridges),
            self.replace,
            self.strict,
        )

    def requires(self) -> dict[str, luigi.Task]:
        return {step.name: self.like(self._by_step[step.name]) for step in self.step.needs}

    def output(self) -> Any:
        try:
            return [luigi.LocalTarget(path) for path in self.step.outputs(self.job())]
        except NetstrataError:  # stage files are named for inputs, which may be unreadable
            return []

    def complete(self) -> bool:
        try:
            if not (is_complete := self.step.complete(job := self.job())):
                self.step.preload(job)
            return is_complete
        except NetstrataError:
            return False

    def run(self) -> None:
        with self.reporting(self.partition, self.step.name) as reporter:
            reporter.event.remarks = self.step.run(self.job(), reporter.progress)
