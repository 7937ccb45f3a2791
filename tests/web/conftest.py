import pytest

pytest.importorskip("fastapi", reason="the extra 'web' is not installed")

from tests.web.shop import Client, load, serving


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    store = tmp_path_factory.mktemp("web") / "store"
    graph = load(store)
    with serving(graph) as server:
        yield Client(server, graph, store)


@pytest.fixture
def shop(running):
    """One server for all tests, with no decision left by an earlier one."""
    yield running
    for number in reversed(running.graph.decisions()["number"].to_pylist()):
        running.graph.undo(number)
