"""Spread batches over processes, and get their results in order.

`multiprocessing` would either fork a caller that has threads, or run the caller's script again.
These processes are plain interpreters on pipes, and end when the pipes close.
"""

from __future__ import annotations

import gc
import importlib
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, cycle, islice
from typing import Any, Self, TypeVar

from onefold.errors import OnefoldError

Task = TypeVar("Task")
Result = TypeVar("Result")

MOST = 8  # one process cannot feed more
WORTH_STARTING = 12  # tasks; fewer are done before a process is up


class Workers:
    """Processes that start when there is enough work for them."""

    def __init__(self, most: int = MOST) -> None:
        has_affinity = hasattr(os, "sched_getaffinity")
        cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
        self.count = min(cores, most, MOST)
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            with suppress(BrokenPipeError), process:
                process.kill()

    def start(self, *modules: str) -> None:
        """Start now, and import `modules` while the caller prepares the tasks."""
        while self.count > 1 and len(self._processes) < self.count:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as w; w.serve()", *modules],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # Ctrl-C is for the caller to handle
            )
            self._processes.append(process)

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Each task's result. A process gets one copy of `work`, which may keep a cache."""
        tasks = iter(tasks)
        if not self._processes:
            first = list(islice(tasks, WORTH_STARTING))
            if len(first) == WORTH_STARTING:
                self.start()
            tasks = chain(first, tasks)
        if not self._processes:
            for task in tasks:
                with collector_paused():
                    result = work(task)
                yield result
            return
        busy: deque[subprocess.Popen[bytes]] = deque()
        for task, process in zip(tasks, cycle(self._processes)):
            if len(busy) < len(self._processes):
                _send(process, work, task)
            else:
                result = _receive(busy.popleft())
                _send(process, None, task)
                yield result
            busy.append(process)
        yield from map(_receive, busy)


def _send(process: subprocess.Popen[bytes], work: object, task: object) -> None:
    assert process.stdin
    try:
        pickle.dump((work, task), process.stdin, pickle.HIGHEST_PROTOCOL)
        process.stdin.flush()
    except BrokenPipeError:
        raise _lost(process) from None


def _receive(process: subprocess.Popen[bytes]) -> Any:
    assert process.stdout
    try:
        result = pickle.load(process.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise _lost(process) from None
    if isinstance(result, OnefoldError):
        raise result
    return result


def _lost(process: subprocess.Popen[bytes]) -> OnefoldError:
    return OnefoldError(
        f"a worker process ended with status {process.wait()}; "
        "if the machine ran out of memory, set --memory"
    )


def serve() -> None:
    """The life of a worker process."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the results
    with collector_paused():
        for module in sys.argv[1:]:
            with suppress(ImportError):  # the task that needs it will say so
                importlib.import_module(module)
        gc.freeze()
    work: Any = None
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            with collector_paused():
                new_work, task = pickle.load(sys.stdin.buffer)
                work = new_work or work
                try:
                    result = work(task)
                except OnefoldError as error:
                    result = error
                pickle.dump(result, results, pickle.HIGHEST_PROTOCOL)
                results.flush()
    os._exit(0)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Parsed JSON holds no cycles, and searching it for them doubles the time of a batch."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
