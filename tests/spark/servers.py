"""Spark's own servers on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.support.servers import free_port

# These JVMs live for a minute, so they had better start quickly than run fast.
ENVIRONMENT = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC",
}


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, f"{process.args} ended early"
        assert time.monotonic() < deadline, f"{process.args} hangs"
        time.sleep(0.1)


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(folder, port, program, *args):
    """One of Spark's programs in a process group of its own, once it listens."""
    import pyspark

    home = Path(pyspark.__file__).parent
    settings = {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    }
    with (folder / f"{port}.log").open("w") as log:
        process = subprocess.Popen(
            [home / "bin" / program, *map(str, args)],
            cwd=folder,
            env=os.environ | ENVIRONMENT | settings,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        wait_until(lambda: is_listening(port), process)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def cluster(folder):
    """Yields a master's URL and its two workers."""
    with ExitStack() as stack:

        def start(role, port, *args):
            main = f"org.apache.spark.deploy.{role.lower()}.{role}"
            address = ("-h", "127.0.0.1", "-p", port, "--webui-port", free_port())
            return stack.enter_context(running(folder, port, "spark-class", main, *address, *args))

        start("Master", port := free_port())
        url = f"spark://127.0.0.1:{port}"
        room = ("-c", 1, "-m", "1g", "-d")
        yield url, [start("Worker", free_port(), *room, folder / name, url) for name in "ab"]
