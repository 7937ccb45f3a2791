import pytest

from onefold import Graph
from tests.erasure.traces import stored_text
from tests.support.builders import ingest, manifest, natural, values, vertex
from tests.support.command import write


@pytest.mark.parametrize(
    ("verdict", "sides", "primary_key", "count"),
    [
        ("same", ({"email": "mira@x.org"}, {"email": "bo@x.org"}), {}, 1),
        ("apart", ("r-b.csv:1", "r-b.csv:2"), {}, 3),
        ("apart", ("r-b.csv:1", "r-b.csv:2"), {"primary_key": ["who"]}, 3),
    ],
    ids=["identifier", "content", "key"],
)
def test_a_decision_sleeps_as_a_digest_and_wakes(verdict, sides, primary_key, count):
    resource = {"pipeline": [vertex("person")], **primary_key}
    described = manifest([natural("person", "email", "who")], {"r": resource})
    write("r-a.csv", "email,who\nbo@x.org,bo\n")
    write("r-b.csv", "email,who\nmira@x.org,mira 1\nmira@x.org,mira 2\n")
    graph = Graph()
    ingest(described)
    graph.decide(verdict, "person", *sides)
    before, decisions = values("who"), graph.decisions()
    assert len(before) == count

    graph.drop("r-b.csv")
    assert "mira" not in stored_text()
    ingest(described)
    assert (values("who"), graph.decisions()) == (before, decisions)
