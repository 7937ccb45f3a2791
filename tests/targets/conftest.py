import uuid
from contextlib import closing
from importlib.util import find_spec

import pytest

from tests.targets import databases, servers


def _need(*modules):
    for module in modules:
        if not find_spec(module):
            pytest.skip(f"{module} is not installed")


@pytest.fixture(scope="session")
def falkordb_port():
    _need("falkordb", "falkordb_bin")
    # The limits of its Docker image, but so low that small graphs meet them.
    with servers.running_falkordb("RESULTSET_SIZE", "10", "TIMEOUT", "1") as port:
        yield port


@pytest.fixture(scope="session")
def bolt_port():
    _need("neo4j", "arcadedb_embedded")
    with servers.running_bolt() as port:
        yield port


@pytest.fixture
def postgresql(postgres):
    return databases.Postgres(postgres)


@pytest.fixture
def ladybug():
    _need("ladybug")
    return databases.Ladybug()


@pytest.fixture
def falkordb(falkordb_port):
    database = databases.Falkor(falkordb_port, f"test_{uuid.uuid4().hex}")
    with closing(database.client):
        yield database


@pytest.fixture
def bolt(bolt_port):
    database = databases.Bolt(bolt_port)
    with database.driver:
        database.run("MATCH (n) DETACH DELETE n")
        yield database


@pytest.fixture(params=["postgresql", "ladybug", "falkordb", "bolt"])
def database(request):
    """An empty database of each kind."""
    return request.getfixturevalue(request.param)
