"""Graph servers on loopback, started for the tests and the benchmarks."""

import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from tests.support.servers import free_port

BOLT_PASSWORD = "pass@word/1"


@contextmanager
def _running(command, port, is_ready=lambda port: True):
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
        ) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not (_is_listening(port) and is_ready(port)):
                assert server.poll() is None and time.monotonic() < deadline, "no server started"
                time.sleep(0.05)
            yield port
        finally:
            server.kill()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def _has_database(port):
    """The stand-in listens before it has made its database."""
    import neo4j

    try:
        with (
            neo4j.GraphDatabase.driver(
                f"bolt://127.0.0.1:{port}", auth=("root", BOLT_PASSWORD)
            ) as driver,
            driver.session(database="graph") as session,
        ):
            session.run("MATCH (n) RETURN count(n)").consume()
    except (neo4j.exceptions.Neo4jError, neo4j.exceptions.DriverError):
        return False
    return True


def running_falkordb(*settings):
    """Start FalkorDB, and yield its port."""
    import falkordb_bin

    programs, port = Path(falkordb_bin.get_bin_dir()), free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    module = ["--loadmodule", programs / "falkordb.so", *settings]
    return _running([programs / "redis-server", *options, *module], port)


def running_bolt():
    """Start ArcadeDB, which stands in for Neo4j, and yield its Bolt port."""
    home, port = Path(find_spec("arcadedb_embedded").origin).parent, free_port()
    settings = {
        "server.rootPath": ".",
        "server.rootPassword": BOLT_PASSWORD,
        "server.defaultDatabases": "graph[]",
        "server.plugins": "Bolt:com.arcadedb.bolt.BoltProtocolPlugin",
        "server.httpIncomingHost": "127.0.0.1",
        "server.httpIncomingPort": free_port(),
        "bolt.host": "127.0.0.1",
        "bolt.port": port,
    }
    options = [f"-Darcadedb.{name}={value}" for name, value in settings.items()]
    java = [home / "jre/bin/java", "-XX:TieredStopAtLevel=1", "-Xmx1g", "-cp", f"{home}/jars/*"]
    return _running([*java, *options, "com.arcadedb.server.ArcadeDBServer"], port, _has_database)
