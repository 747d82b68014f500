"""`netstrata build`, `run` and `pull`: carrying out a plan, and saying how it went."""

import sys
import time

from netstrata.pipeline.partitions.housekeeping import Status, status
from netstrata.pipeline.partitions.partition import Partition
from netstrata.pipeline.partitions.remote import forget_listings
from netstrata.pipeline.steps import Job
from netstrata.tasks.cli import output
from netstrata.tasks.cli.engine import Outcome, execute
from netstrata.tasks.wrappers import Wrapper


def run_and_report(
    wrapper: Wrapper,
    workers: int | None = None,
    scheduler: str | None = None,
    as_json: bool = False,
) -> None:
    """Exits with 1 unless everything is complete."""
    started = time.monotonic()
    forget_listings()
    wrapper.check_call()
    found = wrapper.plan()
    outcome = execute(wrapper.tasks(found), workers, scheduler)
    is_uploading = bool(getattr(wrapper, "to", ""))
    results = [_result(partition, outcome, is_uploading) for partition in found.shares]
    output.report_run(results, found, outcome.remarks, time.monotonic() - started, as_json)
    if outcome.failed or found.problems:
        sys.exit(1)


def _result(partition: Partition, outcome: Outcome, is_uploading: bool) -> Status:
    result = status(Job(partition))
    result.steps_run, result.problem = (
        outcome.steps_run(str(partition)),
        outcome.problem(str(partition)),
    )
    if result.problem:
        result.state = "failed"
    elif is_uploading:
        result.state = "uploaded"
    return result
