"""A Spark session of the run's own, and Spark's failures as plain messages."""

from __future__ import annotations

import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException, PySparkRuntimeError
from pyspark.sql import SparkSession

from onefold.errors import OnefoldError

_SETTINGS = {
    # Answers depend on these, so a cluster's own defaults must not apply.
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.orderByOrdinal": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.variable.substitute": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    # A broadcast would take rows through the driver.
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.adaptive.autoBroadcastJoinThreshold": "-1",
    # Moving a filter down copies each expression that it reads, calls to Python included.
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.optimizer.excludedRules": (
        "org.apache.spark.sql.catalyst.optimizer.PushDownPredicates"
    ),
    # Sorting is most of a join's cost, and needless where a task's side of it fits in memory.
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64m",
    # DuckDB plans an expression again for each batch.
    "spark.sql.execution.arrow.maxRecordsPerBatch": "100000",
}

# On a few megabytes, planning and compiling for many tasks costs more than the work.
FOR_SMALL_INPUT = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.files.minPartitionNum": "1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}
_CONNECT_RETRIES = 4  # some seconds, where Spark's own default is ten minutes


@contextmanager
def own_session(choice: str | SparkSession) -> Iterator[SparkSession]:
    """A session whose settings, views and functions no one else sees."""
    with explained():
        session = _connect(choice) if isinstance(choice, str) else choice.newSession()
    try:
        with explained():
            for name, value in _SETTINGS.items():
                session.conf.set(name, value)
        yield session
    finally:
        # Not `stop`, which may end a context or a server that the user's session shares.
        if not isinstance(session, SparkSession):
            with suppress(PySparkException):
                session.client.release_session()
            session.client.close()


def _connect(address: str) -> SparkSession:
    if address.startswith("sc://"):
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession as ConnectSession

        try:
            session = ConnectSession(address)
        except ValueError:  # its message may quote the address's token
            raise OnefoldError("write a Spark Connect address as sc://HOST:PORT") from None
        session.client.set_retry_policies([DefaultPolicy(max_retries=_CONNECT_RETRIES)])
        return cast(SparkSession, session)
    try:
        shared = SparkSession.active()
    except PySparkRuntimeError:
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        shared = SparkSession.builder.config(map=_start_options(address)).getOrCreate()
    if address != "spark" and (master := shared.conf.get("spark.master")) != address:
        raise OnefoldError(
            f"this process already runs Spark on {master}, and cannot also use {address}; "
            "pass its SparkSession as the engine, or stop it"
        )
    return shared.newSession()


def _start_options(address: str) -> dict[str, str | int | float | bool | None]:
    options: dict[str, str | int | float | bool | None] = {
        "spark.app.name": "onefold",
        "spark.master": "local[*]" if address == "spark" else address,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.log.level": "OFF",  # a failure reaches the user as one message
    }
    if address == "spark" or address.startswith("local"):
        options |= {"spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.0.1"}
    return options


@contextmanager
def explained() -> Iterator[None]:
    # PySpark logs a failed query with its stack before it raises the error.
    logger = logging.getLogger("SQLQueryContextLogger")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pyspark")  # none is the user's to act on
            yield
    except (PySparkException, Py4JError) as error:
        raise OnefoldError(_gist(error)) from error
    finally:
        logger.disabled = was_disabled


def _gist(error: Exception) -> str:
    text = str(error)
    if ours := re.findall(r"^onefold\.[\w.]+Error: (.*)", text, re.MULTILINE):
        return str(ours[-1])
    if missing := re.search(r"No module named '([^']+)'", text):
        return f"Spark's workers cannot import {missing[1]!r}; install it on every worker"
    if "JAVA_GATEWAY_EXITED" in text:
        return "Spark did not start; it needs Java 17 or later, on the PATH or in $JAVA_HOME"
    if "StatusCode.UNAVAILABLE" in text:
        return "cannot reach the Spark Connect server; check the address that --engine gives"
    if "stopped SparkContext" in text:
        return "Spark has stopped, or its master does not answer; check what --engine names"
    lines = [line for line in text.strip().splitlines() if not line.startswith(("\t", " "))]
    return f"Spark failed: {' '.join(lines[:2])[:400]}"
