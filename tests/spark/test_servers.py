"""The command against Spark Connect, and against a master with two workers."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.spark import graphs, servers
from tests.spark.graphs import exported, stored
from tests.support.command import onefold, write
from tests.support.servers import free_port

pytestmark = pytest.mark.xdist_group("spark")

# The first task to call this tells which worker it runs on, and waits there to be killed.
STALLING = """
import os, time

def stall(text, mark):
    if not os.path.exists(mark):
        with open(mark + ".new", "w") as file:
            file.write(str(os.getsid(0)))
        os.rename(mark + ".new", mark)
        time.sleep(300)
    return text
"""


ALL_ON_SPARK = """
import runpy, onefold.engine.spark.engine as engine
engine.DRIVER_BYTES = 0
runpy.run_module("onefold", run_name="__main__")
"""


def start(*args, program=("-m", "onefold"), **environment):
    command = [sys.executable, *program, *map(str, args)]
    environment = os.environ | servers.ENVIRONMENT | environment
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def test_spark_connect(spark, monkeypatch):
    manifest = graphs.people(link=False)
    onefold("ingest", manifest, "--store", "duck")
    port = spark.conf.get("spark.connect.grpc.binding.port")
    monkeypatch.setenv("ONEFOLD_ENGINE", f"sc://127.0.0.1:{port}")
    onefold("ingest", manifest)
    assert exported(".onefold") == exported("duck")
    assert all(file.is_dir() for file in Path(".onefold/data").iterdir())


def test_a_master_with_two_workers_of_which_one_is_killed(tmp_path):
    write("stalling.py", STALLING)
    mark = tmp_path / "stalled"
    call = {"module": "stalling", "foo": "stall", "params": {"mark": str(mark)}}
    manifest = graphs.people([{"call": call | {"input": "name"}}], link=False)
    options = ("--allow-module", "stalling")
    with servers.cluster(tmp_path) as (url, workers):
        run = start("ingest", manifest, "--engine", url, *options, program=("-c", ALL_ON_SPARK))
        servers.wait_until(mark.exists, run)
        (busy,) = (worker for worker in workers if worker.pid == int(mark.read_text()))
        os.killpg(busy.pid, signal.SIGKILL)
        messages = run.communicate()[1]
    assert run.returncode == 0, messages
    onefold("ingest", manifest, "--store", "duck", *options)
    assert stored(".onefold") == stored("duck")


def test_a_server_that_is_not_there_changes_nothing(monkeypatch):
    monkeypatch.setattr("onefold.engine.spark.session._CONNECT_RETRIES", 0)
    manifest = graphs.people(link=False)
    onefold("ingest", manifest)
    before, url = exported(".onefold"), f"sc://127.0.0.1:{free_port()}"
    onefold("ingest", manifest, "--engine", url)  # nothing is new, so the server is not missed
    result = onefold("drop", "people:people0.csv", "--engine", url, exit_code=1)
    assert "cannot reach the Spark Connect server" in result.stderr
    assert exported(".onefold") == before


def test_without_java(tmp_path):
    run = start("ingest", graphs.people(), "--engine", "spark", JAVA_HOME=str(tmp_path))
    messages = run.communicate()[1]
    assert run.returncode == 1
    assert "needs Java" in messages and "Traceback" not in messages


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--engine", "sprak"), "did you mean 'spark'"),
        (("--engine", "sc://127.0.0.1:port"), "sc://HOST:PORT"),
        (("--engine", "spark", "--memory", "1GB"), "--memory cannot bound Spark"),
    ],
)
def test_wrong_options(options, message):
    assert message in onefold("ingest", graphs.people(), *options, exit_code=1).stderr


def test_duckdb_imports_nothing_of_spark():
    run = start("ingest", graphs.people(), PYTHONPROFILEIMPORTTIME="1")
    imports = run.communicate()[1]
    assert run.returncode == 0 and "duckdb" in imports
    assert "pyspark" not in imports and "sqlglot" not in imports
