"""Running tasks under Luigi, with progress bars and none of its log noise."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from luigi.rpc import RemoteScheduler, RPCError
from luigi.scheduler import Scheduler
from luigi.worker import Worker

from netstrata.pipeline.core import http
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.tasks import events, settings
from netstrata.tasks.base import PartitionTask
from netstrata.tasks.cli.bars import progress_bars
from netstrata.tasks.events import Event

_STORE_QUESTIONS = 8  # asked at once, because each waits for the network
_WAIT_SECONDS = 1


@dataclass
class Outcome:
    events: list[Event]
    failed: set[str]  # partitions

    def steps_run(self, partition: str) -> list[str]:
        return [
            e.step
            for e in self.events
            if e.partition == partition and e.is_done and e.step != events.PLANNING
        ]

    def problem(self, partition: str) -> str | None:
        if partition not in self.failed:
            return None
        errors = (
            e.error for e in self.events if e.error and e.partition in (partition, events.ALL)
        )
        return next(
            errors,
            f"{partition} was not finished: its worker was stopped, or another run has changed it. "
            "Run again.",
        )

    @property
    def remarks(self) -> list[str]:
        return [remark for event in self.events for remark in event.remarks]


def execute(tasks: Sequence[PartitionTask], workers: int | None, url: str | None) -> Outcome:
    waiting = incomplete = _incomplete(tasks)
    if not waiting:
        return Outcome([], set())
    partitions = len({task.partition for task in waiting})
    workers = min(workers or settings.cores(), partitions)
    scheduler = _scheduler(url)
    with events.recording() as journal, progress_bars(journal, partitions, waiting[-1].step_name):
        while waiting:
            _work(waiting, workers, scheduler, url)
            incomplete = _incomplete(incomplete)
            # Under a luigid, what we have not tried is with another worker. Offering it again
            # is how it comes to us if that worker dies.
            happened = journal.all()
            if waiting := [task for task in incomplete if url and not _was_tried(task, happened)]:
                time.sleep(_WAIT_SECONDS)
    return Outcome(happened, {task.partition for task in incomplete})


def _incomplete(tasks: Sequence[PartitionTask]) -> list[PartitionTask]:
    def is_remote(task: PartitionTask) -> bool:
        return any(
            "://" in getattr(task, name, "") for name in ("to", "to_private", "store", "upload")
        )

    with ThreadPoolExecutor(_STORE_QUESTIONS) as pool:
        asked = {task: pool.submit(task.complete) for task in tasks if is_remote(task)}
        return [t for t in tasks if not (asked[t].result() if t in asked else t.complete())]


def _was_tried(task: PartitionTask, happened: list[Event]) -> bool:
    own = [event for event in happened if event.partition in (task.partition, events.ALL)]
    ends = {event.step: event for event in own}
    return any(not end.is_done for end in ends.values()) or task.step_name in ends


def _scheduler(url: str | None) -> Any:
    for name in ("luigi", "luigi-interface"):
        logging.getLogger(name).addHandler(logging.NullHandler())
    if url:
        return RemoteScheduler(http.base_url(url))
    return Scheduler(prune_on_get_work=True, record_task_history=False)


def _work(tasks: Sequence[PartitionTask], workers: int, scheduler: Any, url: str | None) -> None:
    try:
        if url:  # Luigi would try for a minute before it says so
            http.read(f"{url.rstrip('/')}/api/is_paused", 1 << 20, pauses=http.PAUSES[:2])
        with Worker(
            scheduler,
            worker_processes=workers,
            check_unfulfilled_deps=False,  # steps see to that, under a lock
            keep_alive=False,
            no_install_shutdown_handler=True,
        ) as worker:
            for task in tasks:
                if not worker.add(task):
                    raise RuntimeError(f"Luigi could not schedule {task}")
            worker.run()
    except (RPCError, NetstrataError) as error:
        raise NetstrataError(
            f"No luigid answers at {url}. Start one, or leave out --scheduler."
        ) from error
