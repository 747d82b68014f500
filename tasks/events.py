"""How tasks tell the command line what they do, from whichever process they run in.

They append lines to a file that an environment variable names, which survives fork and spawn.
"""

import os
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Literal

import msgspec

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.core.manifest import Identity
from netstrata.pipeline.core.progress import Progress, silent
from netstrata.tasks import logs

_VARIABLE = "NETSTRATA_EVENTS"
_REPORT_SECONDS = 0.2

ALL = "all"  # in place of a partition, for work that all of them need
PLANNING = "plan"  # in place of a step


class Event(msgspec.Struct):
    subject: str  # a partition, a graph or a file
    step: str
    task: str = ""  # its id
    fraction: float = 0.0
    outcome: Literal["", "done", "found done", "handed back", "failed"] = ""  # none while it runs
    error: str | None = None
    remarks: list[str] = []


class Reporter:
    def __init__(self, event: Event, also: Progress) -> None:
        self.event, self._also, self._reported = event, also, 0.0
        self.figures: dict[str, int] = {}  # for the log

    def count(self, made: Identity) -> None:
        """Note the figures of what the step made or moved."""
        books = [each.books for each in made.inputs if each.books]
        figures = {
            "inputs": len(made.inputs),
            "records": sum(each.read for each in books),
            "rejected": sum(each.rejected for each in books),
            "rows": sum(made.rows.values()),
            "bytes": sum(each.size for each in made.listed.values()),
        }
        self.figures = {name: number for name, number in figures.items() if number}

    def progress(self, fraction: float) -> None:
        if time.monotonic() - self._reported >= _REPORT_SECONDS:
            self._reported, self.event.fraction = time.monotonic(), fraction
            _emit(self.event)
            self._also(fraction)


@contextmanager
def reporting(
    subject: str, step: str, also: Progress = silent, task: str = ""
) -> Iterator[Reporter]:
    """Tell the command line and the log of a step's start, its progress and how it ends."""
    reporter = Reporter(Event(subject, step, task), also)
    reporter.progress(0)
    try:
        with logs.logged(step=step, subject=subject) as end:
            cpu = time.process_time()
            yield reporter
            reporter.event.outcome = end["event"] = reporter.event.outcome or "done"
            # Remarks are only counted, as they may quote an input.
            end |= {"cpu_seconds": round(time.process_time() - cpu, 3)} | reporter.figures
            end["remarks"] = len(reporter.event.remarks)
    except Exception as error:
        reporter.event.outcome, reporter.event.error = "failed", describe(error)
        raise
    finally:
        _emit(reporter.event)


def describe(error: BaseException) -> str:
    """Only a bug has a traceback."""
    is_bug = not isinstance(error, NetstrataError)
    return "".join(traceback.format_exception(error)) if is_bug else str(error)


def _emit(event: Event) -> None:
    if path := os.environ.get(_VARIABLE):
        with suppress(OSError), open(path, "ab", buffering=0) as file:
            file.write(msgspec.json.encode(event) + b"\n")


class Journal:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()
        self._unfinished = b""
        self._events: list[Event] = []

    def all(self, start: int = 0) -> list[Event]:
        """The events so far, from the given one on."""
        with self._lock:
            *lines, self._unfinished = (self._unfinished + self._file.read()).split(b"\n")
            for line in lines:
                with suppress(msgspec.DecodeError):  # cut by a full disk
                    self._events.append(msgspec.json.decode(line, type=Event))
            return self._events[start:]


@contextmanager
def recording() -> Iterator[Journal]:
    with tempfile.NamedTemporaryFile("rb", prefix="netstrata-events-") as file:
        os.environ[_VARIABLE] = file.name
        try:
            yield Journal(file)
        finally:
            del os.environ[_VARIABLE]
