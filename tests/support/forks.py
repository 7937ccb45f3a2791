"""Run a function in a forked process, which is cheap and may be killed."""

import os
import pickle
import signal
import sys

_STEPS = {"rows", "execute", "executemany", "fsync", "mkdir", "rmdir", "unlink"}


def forked(work):
    """What `work` returns or raises, or None if its process died."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            # A shell's background jobs inherit an order to ignore Ctrl-C.
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                outcome = work()
            except BaseException as error:  # noqa: BLE001  the parent judges it
                outcome = error
            os.write(writing, pickle.dumps(outcome))
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(answer) if answer else None


def stepping(work, stop_at=None, stop_with=None):
    """The engine statements, catalog statements and file operations of `work`, by name.

    The process sends itself the signal `stop_with` just before the one numbered `stop_at`.
    """
    steps = []

    def watch(frame, event, function):
        name = function.__name__ if event == "c_call" else event == "call" and frame.f_code.co_name
        if name in _STEPS:
            steps.append(name)
            if len(steps) - 1 == stop_at:
                os.kill(os.getpid(), stop_with)

    sys.setprofile(watch)
    try:
        work()
    finally:
        sys.setprofile(None)
    return steps
