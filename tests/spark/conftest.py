import shutil

import pytest

from tests.spark.servers import ENVIRONMENT
from tests.support.servers import free_port


@pytest.fixture(scope="session", autouse=True)
def spark_is_installed():
    pytest.importorskip("pyspark", reason="the 'spark' extra is not installed")
    if not shutil.which("java"):
        pytest.skip("Java is not installed")


@pytest.fixture(autouse=True)
def small_queries_run_on_spark_too(monkeypatch):
    monkeypatch.setattr("onefold.engine.spark.engine.DRIVER_BYTES", 0)


@pytest.fixture
def only_scans_run_on_spark(monkeypatch):
    """As by default, on so little data."""
    monkeypatch.setattr("onefold.engine.spark.engine.DRIVER_BYTES", 2**20)


@pytest.fixture(scope="session")
def spark():
    """A user's session, with settings under which onefold's queries would go wrong.

    It is a Spark Connect server too, which saves starting another.
    """
    from pyspark.sql import SparkSession

    settings = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": free_port(),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.ansi.enabled": "false",
        "spark.sql.session.timeZone": "Asia/Kathmandu",
        "spark.sql.parser.escapedStringLiterals": "true",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ENVIRONMENT.items():
            patch.setenv(name, value)
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
