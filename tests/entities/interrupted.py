"""A program that replaces a dataset's fragments, and stops on the way.

`kill URI` repeats the write, each time killed one step later, and prints what the dataset held.
`pause URI` waits for a line on stdin while it has the old rows deleted and the new not inserted.
"""

import itertools
import json
import os
import signal
import sys

from onefold.entities import Store, lines, workers
from onefold.entities.store import sqlite

AGES = {
    age: [{"id": f"{age}{i}", "schema": "Person"} for i in range(1500)] for age in ("old", "new")
}
STEPS = ("execute", "commit", "lines_to_rows", "_stage")


def write(uri, age):
    with Store(uri) as store:
        store.get("d").write(f"{age}.json", replace=True)


def held(uri):
    """The age of a whole dataset, or "none" if there is no table."""
    with Store(uri) as store:
        ids = {fragment["id"] for fragment in store.get("d").fragments()}
        whole = (age for age, fragments in AGES.items() if ids == {f["id"] for f in fragments})
        return next(whole, "mixed") if store.get("d").exists() else "none"


def after_each(names, action):
    def watch(frame, event, argument):
        name = argument.__name__ if event == "c_return" else frame.f_code.co_name
        if event.endswith("return") and name in names:
            action()

    sys.setprofile(watch)


def survives(uri, steps):
    if child := os.fork():  # which saves starting Python for each point
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return {0: True, -signal.SIGKILL: False}[code]
    done = itertools.count()
    after_each(STEPS, lambda: next(done) == steps and os.kill(os.getpid(), signal.SIGKILL))
    write(uri, "new")
    os._exit(0)


def kill(uri):
    lines.CHUNK_BYTES, workers.MOST = 6000, 1
    sqlite._SETTINGS += ("cache_size = 1",)  # so that the file is changed before the commit
    before, outcomes = held(uri), []
    while not survives(uri, len(outcomes)):
        outcomes.append(held(uri))
        if outcomes[-1] != before:
            write(uri, "old") if before == "old" else Store(uri).get("d").drop()
    print(json.dumps(outcomes))


def pause(uri):
    after_each(["_delete"], lambda: input("paused\n"))
    write(uri, "new")


if __name__ == "__main__":
    {"kill": kill, "pause": pause}[sys.argv[1]](sys.argv[2])
