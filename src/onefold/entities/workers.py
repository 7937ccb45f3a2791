"""Spread batches over processes, and get their results in order.

`multiprocessing` would either fork a caller that has threads, or run the caller's script again.
Here one plain interpreter loads what the work needs, and then forks, so that all share the cost.
Each process ends when its socket is shut.
"""

from __future__ import annotations

import gc
import importlib
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedRWPair
from itertools import chain, cycle, islice
from typing import Any, Self, TypeVar

from onefold.errors import OnefoldError

Task = TypeVar("Task")
Result = TypeVar("Result")

MOST = 8  # one process cannot feed more
WORTH_STARTING = 12  # tasks; fewer are done before a process is up
# Or glibc would hand back each batch's memory, and take it again page by page.
_KEEP_HEAP = {"MALLOC_TOP_PAD_": str(2**24)}
_LOST = "a worker process ended early; if the machine ran out of memory, set --memory"


class Workers:
    """Processes that start when there is enough work for them, with `modules` imported."""

    def __init__(self, affordable: Callable[[int], bool], *modules: str) -> None:
        self._affordable = affordable
        self._modules = modules
        self._sockets: list[socket.socket] = []
        self._channels: list[BufferedRWPair] = []
        self._leader: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._leader:
            if error:
                with suppress(ProcessLookupError, PermissionError):  # all have ended
                    os.killpg(self._leader.pid, signal.SIGKILL)
            for near, channel in zip(self._sockets, self._channels, strict=True):
                with suppress(OSError), near, channel:
                    near.shutdown(socket.SHUT_RDWR)  # a fork of the caller may hold it open
            self._leader.wait()

    def start(self) -> None:
        """Start now, while the caller prepares the tasks."""
        counts = range(min(_cores(), MOST), 1, -1)
        if self._leader or not (count := next(filter(self._affordable, counts), 0)):
            return
        with ExitStack() as sockets:
            theirs = []
            for _ in range(count):
                near, far = socket.socketpair()
                near.settimeout(None)  # whatever the caller's default is
                self._channels.append(near.makefile("rwb"))
                self._sockets.append(near)
                theirs.append(sockets.enter_context(far).fileno())
            script = f"import {__name__} as w; w.lead({theirs}, {self._modules})"
            self._leader = subprocess.Popen(
                [sys.executable, "-P", "-c", script],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,  # what a library prints must not get among the results
                pass_fds=theirs,
                env={
                    **_KEEP_HEAP,
                    **os.environ,
                    "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
                },
                start_new_session=True,  # Ctrl-C is for the caller to handle
            )

    def map(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Each task's result. A process gets one copy of `work`, which may keep a cache."""
        tasks = iter(tasks)
        if not self._channels:
            first = list(islice(tasks, WORTH_STARTING))
            if len(first) == WORTH_STARTING:
                self.start()
            tasks = chain(first, tasks)
        if not self._channels:
            yield from map_here(work, tasks)
            return
        busy: deque[BufferedRWPair] = deque()
        for task, channel in zip(tasks, cycle(self._channels)):
            if len(busy) < len(self._channels):
                _send(channel, (work, task))
            else:
                result = _result(busy.popleft())
                _send(channel, (None, task))
                yield result
            busy.append(channel)
        yield from map(_result, busy)


def map_here(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """Each task's result, from this process."""
    for task in tasks:
        with collector_paused():
            result = work(task)
        yield result


def _cores() -> int:
    if not hasattr(os, "fork"):
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Lost(OnefoldError):
    """The process at the other end is gone."""


def _send(channel: BufferedRWPair, message: object) -> None:
    try:
        pickle.dump(message, channel, pickle.HIGHEST_PROTOCOL)
        channel.flush()
    except ConnectionError:
        raise _Lost(_LOST) from None


def _receive(channel: BufferedRWPair) -> Any:
    try:
        return pickle.load(channel)
    except (EOFError, ConnectionError, pickle.UnpicklingError):
        raise _Lost(_LOST) from None


def _result(channel: BufferedRWPair) -> Any:
    result = _receive(channel)
    if isinstance(result, OnefoldError):
        raise result
    return result


def lead(sockets: list[int], modules: Iterable[str]) -> None:
    """Import the modules, and fork a worker for each socket."""
    gc.disable()
    for module in modules:
        with suppress(ImportError):  # the task that needs it will say so
            importlib.import_module(module)
    gc.freeze()
    gc.enable()
    while sockets:
        with socket.socket(fileno=sockets.pop()) as own:
            if not os.fork():
                for other in sockets:
                    os.close(other)
                own.settimeout(None)
                _serve(own.makefile("rwb"))
                os._exit(0)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def _serve(channel: BufferedRWPair) -> None:
    work: Any = None
    with suppress(_Lost):
        while True:
            with collector_paused():
                new_work, task = _receive(channel)
                work = new_work or work
                try:
                    result = work(task)
                except OnefoldError as error:
                    result = error
                _send(channel, result)
                del task, result  # or the collector would search them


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
