"""Spread batches over processes, and get their results in order.

`multiprocessing` would either fork a caller that has threads, or run the caller's script again.
Here each worker is a plain interpreter that answers on its stdout what it is asked on its stdin.
"""

from __future__ import annotations

import gc
import importlib
import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, cycle, islice
from queue import SimpleQueue
from subprocess import PIPE, Popen
from threading import Thread
from typing import Any, Self, TypeVar

from onefold.errors import OnefoldError

Task = TypeVar("Task")
Result = TypeVar("Result")

MOST = 8  # one process cannot feed more
WORTH_STARTING = 12  # tasks; fewer are done before a process is up
# Or glibc would hand back each batch's memory, and take it again page by page.
_KEEP_HEAP = {"MALLOC_TOP_PAD_": str(2**24)}
_GONE = (EOFError, OSError, pickle.UnpicklingError)


class Workers:
    """Processes that start when there is enough work for them, with `modules` imported.

    They inherit the open files whose `descriptors` are given.
    """

    def __init__(
        self, affordable: Callable[[int], bool], *modules: str, descriptors: Sequence[int] = ()
    ) -> None:
        self._affordable = affordable
        self._modules = modules
        self._descriptors = descriptors
        self._started: list[_WorkerProcess] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._started:
            worker.stop()

    def start(self) -> None:
        """Start now, while the caller prepares the tasks."""
        counts = range(min(_cores(), MOST), 1, -1)
        environment = {
            **_KEEP_HEAP,
            **os.environ,
            "PYTHONHASHSEED": str(int.from_bytes(os.urandom(4))),  # so that they hash a text alike
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        }
        for _ in range(next(filter(self._affordable, counts), 0)):
            self._started.append(_WorkerProcess(self._modules, environment, self._descriptors))

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Each task's result. A process gets one copy of `work`, which may keep a cache."""
        tasks = iter(tasks)
        if not self._started:
            first = list(islice(tasks, WORTH_STARTING))
            if len(first) == WORTH_STARTING:
                self.start()
            tasks = chain(first, tasks)
        if not self._started:
            yield from map_here(work, tasks)
            return
        asked: deque[_WorkerProcess] = deque()
        for task, worker in zip(tasks, cycle(self._started)):
            worker.ask(work, task)
            asked.append(worker)
            if len(asked) >= 2 * len(self._started):  # each has one task in hand, and the next
                yield asked.popleft().answer()
        for worker in asked:
            yield worker.answer()


class _WorkerProcess:
    """A process, and the thread that waits for it to take the next question."""

    def __init__(
        self, modules: Iterable[str], environment: dict[str, str], descriptors: Sequence[int]
    ) -> None:
        script = f"import sys, {__name__} as workers; workers.serve(sys.argv[1:])"
        command = [sys.executable, "-P", "-c", script, *modules]
        start = partial(
            Popen, command, stdin=PIPE, stdout=PIPE, env=environment, pass_fds=descriptors
        )
        try:
            self._process: Any = start(pipesize=2**19)  # so that a batch passes in one piece
        except PermissionError:  # Linux limits what all of a user's pipes may hold
            self._process = start()
        self._questions: SimpleQueue[bytes | None] = SimpleQueue()
        self._sender = Thread(target=self._send, daemon=True)
        self._sender.start()
        self._work: object = None

    def ask(self, work: Callable[[Task], Result], task: Task) -> None:
        self._questions.put(pickle.dumps((None if work is self._work else work, task), -1))
        self._work = work

    def _send(self) -> None:
        with suppress(OSError):  # then the answer is missed too
            for question in iter(self._questions.get, None):
                self._process.stdin.write(question)
                self._process.stdin.flush()

    def answer(self) -> Any:
        try:
            answer = pickle.load(self._process.stdout)
        except _GONE:
            raise OnefoldError(
                "a worker process ended early; if the machine ran out of memory, set --memory"
            ) from None
        if isinstance(answer, OnefoldError):
            raise answer
        return answer

    def stop(self) -> None:
        with suppress(OSError), self._process:  # an unsent question cannot be flushed
            self._process.kill()
            self._questions.put(None)
            self._sender.join()


def serve(modules: Iterable[str]) -> None:
    """Be a worker, until the caller is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the caller to handle
    answers = os.fdopen(sys.stdout.fileno(), "wb")  # buffered, or Ctrl-Z could cut a write short
    sys.stdout = sys.stderr  # or a print would pass for an answer
    with collector_paused():
        for module in modules:
            with suppress(ImportError):  # the task that needs it will say so
                importlib.import_module(module)
        gc.freeze()
    work: Any = None
    with suppress(*_GONE):
        while True:
            with collector_paused():
                new_work, task = pickle.load(sys.stdin.buffer)
                work = new_work or work
                try:
                    answer = work(task)
                except OnefoldError as error:
                    answer = error
                pickle.dump(answer, answers, -1)
                answers.flush()
                del task, answer  # or the collector would search them
    os._exit(0)  # a flush at exit would complain of the closed pipe


def map_here(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """Each task's result, from this process."""
    for task in tasks:
        with collector_paused():
            result = work(task)
        yield result


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
