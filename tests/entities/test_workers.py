import os
import signal
import subprocess
import sys
from functools import partial

import pytest

from onefold.entities import workers
from onefold.errors import OnefoldError
from tests.support.command import write


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 4)
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    with workers.Workers(lambda count: count <= 3) as started:
        started.start()
        yield started


def with_process_id(task):
    return task, os.getpid()


def test_as_many_processes_as_are_affordable_answer_in_order(pool):
    tasks, processes = zip(*pool.map(with_process_id, range(20)), strict=True)
    assert tasks == tuple(range(20)) and len(set(processes) - {os.getpid()}) == 3


def test_what_a_library_prints_is_no_result(pool):
    assert list(pool.map(partial(print, flush=True), "abcd")) == [None] * 4


def test_ctrl_c_is_left_to_the_caller(pool):
    assert list(pool.map(signal.raise_signal, [signal.SIGINT] * 4)) == [None] * 4


def answer_amid_signals(size):
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
    return bytes(size)


def test_a_signal_does_not_cut_an_answer_short(pool):
    assert list(map(len, pool.map(answer_amid_signals, [2**22] * 6))) == [2**22] * 6


def test_a_killed_worker_is_a_refusal(pool):
    with pytest.raises(OnefoldError, match="ended early"):
        list(pool.map(os._exit, [1] * 20))


# A script with no `__main__` guard, on a system with no fork, that dies while its workers live.
CALLER = """
import os
for name in ("fork", "killpg", "sched_getaffinity"):
    vars(os).pop(name, None)
os.cpu_count = lambda: 2
from operator import call
from onefold.entities.workers import Workers
print(len(set(Workers(lambda count: True).map(call, [os.getpid] * 20))), flush=True)
os._exit(0)
"""


def test_workers_need_no_fork_and_end_quietly_with_their_caller():
    # This returns only when the workers have closed the stderr that they share.
    done = subprocess.run([sys.executable, write("a.py", CALLER)], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2\n", "")
