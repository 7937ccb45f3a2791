import os
import signal
import subprocess

import pytest

from onefold.entities import workers
from onefold.errors import OnefoldError


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 4)
    with workers.Workers(lambda count: count <= 3) as started:
        started.start()
        yield started


def with_process_id(task):
    return task, os.getpid()


def test_as_many_processes_as_are_affordable_answer_in_order(pool):
    tasks, processes = zip(*pool.map(with_process_id, range(20)), strict=True)
    assert tasks == tuple(range(20)) and len(set(processes) - {os.getpid()}) == 3


def test_workers_end_while_another_process_holds_their_sockets(monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    with workers.Workers(lambda count: True) as pool:
        pool.start()
        held = [near.fileno() for near in pool._sockets]
        other = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=held)
    with other:
        assert other.poll() is None and pool._leader.returncode == 0


def test_a_killed_worker_is_a_refusal(pool):
    with pytest.raises(OnefoldError, match="ended early"):
        list(pool.map(signal.raise_signal, [signal.SIGCHLD, signal.SIGKILL, signal.SIGCHLD]))
