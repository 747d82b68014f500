"""Luigi's configuration: the defaults that netstrata needs, and its own settings."""

import logging
import os
import re
import sys

import luigi

from netstrata.pipeline.core.errors import NetstrataError

# Every task claims at most 1 of a resource, so none starves under a luigid that knows of none.
CORES, DECOMPRESSORS, TRANSFERS = (
    "netstrata_cores",
    "netstrata_decompressors",
    "netstrata_transfers",
)

_FAILURES = ("task_failed", "missing_data", "already_running", "scheduling_error", "not_run")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _set_default(section: str, option: str, value: object) -> None:
    config = luigi.configuration.get_config()
    if not config.has_option(section, option):
        config.set(section, option, str(value))


def _without_traceback(record: logging.LogRecord) -> bool:
    error = record.exc_info and record.exc_info[1]
    if isinstance(error, NetstrataError):
        record.msg, record.args, record.exc_info = "%s\n%s", (record.getMessage(), error), None
    return True


def apply_defaults() -> None:
    _set_default("resources", CORES, cores())
    _set_default("resources", DECOMPRESSORS, max(1, cores() // 2))  # each runs two threads
    _set_default("resources", TRANSFERS, 4)
    logging.getLogger("luigi-interface").addFilter(_without_traceback)
    # Luigi's launcher exits 0 after a failure. Other people's pipelines keep their own settings.
    if re.search(r"--module[ =](netstrata\.)?tasks( |$)", " ".join(sys.argv)):
        for failure in _FAILURES:
            _set_default("retcode", failure, 1)
        _set_default("core", "log_level", "INFO")
        _set_default("worker", "check_unfulfilled_deps", False)  # steps see to that, under a lock
