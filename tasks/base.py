"""What all of netstrata's tasks share: parameters, and the bridge from a step to a Luigi task."""

import hashlib
import os
import socket
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

import luigi

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.partitions.options import Option
from netstrata.pipeline.sources import registry
from netstrata.pipeline.steps import Job, Step
from netstrata.pipeline.stores import open_mirror
from netstrata.tasks import events, forks, settings
from netstrata.tasks.configuration import section

T = TypeVar("T", bound=luigi.Task)

settings.apply_defaults()


class UrlParameter(luigi.Parameter[str]):
    """Refuses a URL with a password in it, before Luigi can log it."""

    def normalize(self, x: str) -> str:
        if x:
            open_mirror(x)
        return x


class Task(luigi.Task):
    """Reports its progress to the scheduler and the command line, and fails without a traceback."""

    set_status_message: Callable[[str], None]
    set_progress_percentage: Callable[[int], None]

    def __init__(self, *values: Any, **parameters: Any) -> None:
        luigi.Task.__init__(self, *values, **parameters)
        # A luigid that several machines share must not take one's files for another's.
        self.task_id += "_" + hashlib.sha256(os.fsencode(self.scope())).hexdigest()[:10]

    def scope(self) -> str:
        """What tells this task from another with the same significant parameters."""
        return f"{socket.gethostname()} {Path.cwd()}"

    def uses_polars(self) -> bool:
        return False

    def work(self) -> None:
        raise NotImplementedError

    def run(self) -> None:
        if forks.has_inherited_polars() and self.uses_polars():
            forks.work_afresh(type(self), self.param_kwargs)
        else:
            self.work()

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


class DataTask(Task):
    data = luigi.Parameter(default="data", description="The data folder")


class OptionParameter(luigi.Parameter[str]):
    """A source's option. It is spelt at once, so that what was typed reaches no scheduler."""

    def __init__(self, option: Option) -> None:
        luigi.Parameter.__init__(self, default=option.default, description=option.help)
        self._option = option

    def normalize(self, x: str) -> str:
        groups = section(self._option.groups) if self._option.groups else {}
        return self._option.spell(str(x), groups)


def with_options(options: Iterable[Option]) -> Callable[[type[T]], type[T]]:
    def add_parameters(kind: type[T]) -> type[T]:
        for option in options:
            switch = luigi.BoolParameter(description=option.help)
            parameter = OptionParameter(option) if option.metavar else switch
            cast(Any, parameter).__set_name__(kind, option.parameter)
            setattr(kind, option.parameter, parameter)
        return kind

    return add_parameters


@with_options(registry.build_options())
class BuildOptions(DataTask):
    inputs: Any = luigi.ListParameter(
        default=(), description="Archives, files and folders, as JSON"
    )
    replace = luigi.BoolParameter(description="Start the partition afresh from these inputs")
    strict = luigi.BoolParameter(description="Fail on any bad record or line")
    drop_raw = luigi.BoolParameter(significant=False, description="Delete fetched files once built")

    def values(self, options: Iterable[Option]) -> dict[str, str]:
        """By their names as typed. A switch is "yes" or empty."""
        found = {option.name: getattr(self, option.parameter) or "" for option in options}
        return {name: "yes" if value is True else value for name, value in found.items()}

    def typed_options(self) -> dict[str, str]:
        return {name: text for name, text in self.values(registry.build_options()).items() if text}

    def job_for(self, partition: str) -> Job:
        return Job(
            registry.partition_named(Path(self.data), partition),
            tuple(self.inputs),
            self.typed_options(),
            self.replace,
            self.strict,
            level=getattr(self, "compression_level", None),
            drop_raw=self.drop_raw,
        )


class DumpOptions(BuildOptions):
    compression_level = luigi.OptionalIntParameter(default=None, description="zstd's, 1 to 19")


class PartitionTask(Task):
    """Work on one partition, which ends with the step of this name."""

    partition = luigi.Parameter(description="A source and a period, as in snowflakes-2022-10")
    step_name: ClassVar[str]

    def output(self) -> Any:
        raise NotImplementedError

    def complete(self) -> bool:
        raise NotImplementedError

    def uses_polars(self) -> bool:
        return bool((source := registry.source_of(self.partition)) and source.uses_polars)


class StepTask(PartitionTask, DataTask):
    """One step for one partition. The step says what it needs, writes and counts as complete."""

    step: ClassVar[Step]
    _by_step: ClassVar[dict[str, type["StepTask"]]] = {}

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "step"):
            cls.step_name = cls.step.name
            cls._by_step.setdefault(cls.step.name, cls)

    def job(self) -> Job:
        raise NotImplementedError

    def requires(self) -> dict[str, luigi.Task]:
        try:
            needs = [step for step in self.step.needs if step.is_for(self.job())]
        except NetstrataError:  # `run` reports it
            needs = []
        return {step.name: self.like(self._by_step[step.name]) for step in needs}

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

    def work(self) -> None:
        with self.reporting(self.partition, self.step.name) as reporter:
            reporter.event.remarks = self.step.run(self.job(), reporter.progress)
