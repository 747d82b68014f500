"""Running tasks under Luigi with none of its noise, and saying how it went."""

import logging
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import luigi
from luigi.rpc import RemoteScheduler, RPCError
from luigi.scheduler import Scheduler
from luigi.worker import Worker

from pipeline.errors import NetstrataError, UsageError
from pipeline.housekeeping import Status, status
from pipeline.stores import open_store
from tasks import events, settings
from tasks.base import StepTask
from tasks.cli import output
from tasks.cli.bars import progress_bars
from tasks.events import Event
from tasks.wrappers import Build

_STORE_QUESTIONS = 8  # asked at once, because each waits for the network


def run_and_report(
    wrapper: Build, workers: int | None = None, scheduler: str | None = None, as_json: bool = False
) -> None:
    """Exits with 1 unless everything is complete."""
    started = time.monotonic()
    _check_call(wrapper)
    found = wrapper.plan()
    tasks = wrapper.tasks_for(found)
    happened: list[Event] = []
    if incomplete := _incomplete(tasks):
        partitions = len({task.partition for task in incomplete})
        with events.recording() as journal:
            with progress_bars(journal, partitions, incomplete[-1].step.name):
                _run(incomplete, min(workers or settings.cores(), partitions), scheduler)
            journal.catch_up()
        happened, incomplete = journal.events, _incomplete(incomplete)

    failed = {task.partition for task in incomplete}
    last_tasks = list({task.partition: task for task in tasks}.values())
    results = [_result(task, task.partition in failed, happened) for task in last_tasks]
    remarks = [remark for event in happened for remark in event.remarks]
    output.report_run(results, found, remarks, time.monotonic() - started, as_json)
    if failed or found.problems:
        sys.exit(1)


def _check_call(wrapper: Build) -> None:
    """Refuse once, before any work, what would otherwise fail each partition after it."""
    settings.select_bridges(wrapper.bridges)
    if wrapper.replace and not wrapper.inputs:
        raise UsageError("--replace needs the inputs to build from.")
    if to := getattr(wrapper, "to", ""):
        open_store(to).check_usable(Path(wrapper.data))


def _incomplete(tasks: Sequence[StepTask]) -> list[StepTask]:
    def is_remote(task: StepTask) -> bool:
        return "://" in getattr(task, "to", "")

    with ThreadPoolExecutor(_STORE_QUESTIONS) as pool:
        asked = {task: pool.submit(task.complete) for task in tasks if is_remote(task)}
        return [t for t in tasks if not (asked[t].result() if t in asked else t.complete())]


def _run(tasks: Sequence[StepTask], workers: int, url: str | None) -> None:
    for name in ("luigi", "luigi-interface"):
        logging.getLogger(name).addHandler(logging.NullHandler())
    luigi.notifications.logger.disabled = True
    scheduler = (
        RemoteScheduler(url)
        if url
        else Scheduler(prune_on_get_work=True, record_task_history=False)
    )
    try:
        with Worker(
            scheduler,
            worker_processes=workers,
            check_unfulfilled_deps=False,
            no_install_shutdown_handler=True,
        ) as worker:
            for task in tasks:
                worker.add(task)
            worker.run()
    except RPCError as error:
        raise NetstrataError(
            f"No luigid answers at {url}. Start one, or leave out --scheduler."
        ) from error


def _result(task: StepTask, has_failed: bool, happened: list[Event]) -> Status:
    job = task.job()
    result = status(replace(job, store=None))
    own = [event for event in happened if event.partition == task.partition]
    result.steps_run = [event.step for event in own if event.is_done]
    if has_failed:
        errors = [event.error for event in own if event.error]
        result.state = "failed"
        result.problem = (
            errors[0]
            if errors
            else (
                f"{task.partition} was not finished: its worker was stopped, or another run has "
                "changed it. Run again."
            )
        )
    elif job.store:
        result.state = "uploaded"
    return result
