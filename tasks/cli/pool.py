"""A Luigi worker that gives a process more than one task.

Luigi forks for every task, and a new process spends longer on copying pages and warming up than a
small partition's stage takes.
"""

import multiprocessing
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from luigi.worker import Worker

from netstrata.tasks.base import Task

_QUICK_SECONDS = 1  # after a longer task the process ends, so that its memory is given back


class PoolWorker(Worker):
    def __init__(self, *values: Any, **settings: Any) -> None:
        Worker.__init__(self, *values, **settings)
        self._pool: list[_Process] = []

    def __exit__(self, *failure: Any) -> Any:
        result = Worker.__exit__(self, *failure)
        for each in self._pool:
            each.orders.close()
        for each in self._pool:
            if each.process.pid:
                each.process.join()
        return result

    def _create_task_process(self, task: Task) -> Any:
        if self.worker_processes < 2 or multiprocessing.get_start_method() != "fork":
            return Worker._create_task_process(self, task)
        idle = [each for each in self._pool if each not in self._running_tasks.values()]
        for each in idle:
            if each.is_alive() and time.monotonic() - each.started < _QUICK_SECONDS:
                return each.take(task)
            each.orders.close()
            each.process.join()
            self._pool.remove(each)
        self._pool.append(new := _Process(self))
        return new.take(task)

    def serve(self, orders: Connection) -> None:
        """In a child: run tasks as Luigi does, until the parent closes the pipe or dies."""
        for each in self._pool:
            each.orders.close()
        with suppress(EOFError):
            while True:
                Worker._create_task_process(self, orders.recv()).run()


class _Process:
    """What Luigi's worker asks of the process of a task."""

    use_multiprocessing, timeout_time = True, None

    def __init__(self, worker: PoolWorker) -> None:
        self._theirs, self.orders = multiprocessing.Pipe(duplex=False)
        self.process = multiprocessing.Process(target=worker.serve, args=(self._theirs,))
        self.is_alive, self.terminate = self.process.is_alive, self.process.terminate

    def take(self, task: Task) -> "_Process":
        self.task, self.started = task, time.monotonic()
        return self

    def start(self) -> None:
        if not self.process.pid:
            self.process.start()
            self._theirs.close()
        with suppress(BrokenPipeError):  # the worker notices that it has died
            self.orders.send(self.task)

    @property
    def exitcode(self) -> int | None:
        return self.process.exitcode
