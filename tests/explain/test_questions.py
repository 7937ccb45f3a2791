"""`get`, `search` and `neighbours`; retired ids and decisions in the answers."""

import pickle

import pytest

from onefold import AmbiguousError, Graph, OnefoldError
from onefold.engine import Engine
from onefold.explain.stored import exported_cells, properties
from tests.support.builders import (
    branch,
    call,
    edge,
    funnel,
    ingest,
    join,
    manifest,
    natural,
    vertex,
)
from tests.support.oracle import digest

PERSON = funnel("person", ["mail", branch("phone", link=True), branch("name", "born")], "town")
SHOP = manifest(
    [PERSON, natural("order", "number")],
    {
        "crm": [call("normalized_email", "mail"), vertex("person")],
        "sales": [
            call("normalized_email", "mail"),
            vertex("person"),
            vertex("order"),
            join("person", "placed", "order"),
        ],
    },
    [edge("person", "placed", "order", "total")],
)
CRM = (
    "mail,phone,name,born,town\nAda@x.org,1,Ada Byron,1815,Ærø\n"
    "bo@x.org,2,Bo,,\ncy@x.org,2,Cy,,\n,1,Ada King,,\n"
)
SALES = "mail,number,total\nada@x.org,1234,5\nada@x.org,7,6\nbo@x.org,8,7\n"
ADA, BO, CY = (digest("mail", mail=f"{name}@x.org") for name in ("ada", "bo", "cy"))


@pytest.fixture
def graph():
    ingest(SHOP, crm=CRM, sales=SALES)
    return Graph()


def ids(vertices):
    return [vertex.id for vertex in vertices]


def test_get_matches_whole_values_spelt_as_the_pipelines_do(graph):
    assert graph.get("person", mail=" ADA@X.org").id == ADA
    assert graph.get("person", name="Ada Byron", born=1815).id == ADA
    assert graph.get("person", town="Ærø").id == ADA
    assert graph.get("order", "1234").properties == {"number": "1234"}
    misses = [
        ("order", "12"),
        ("order", "urn:7"),
        ("order", "sales:1"),
        ("order", ""),
        ("person", ADA[:20]),
    ]
    assert [graph.get(*miss) for miss in misses] == [None] * len(misses)
    assert graph.get("person", mail=None) is None
    with pytest.raises(OnefoldError, match="no 'order' has"):
        graph.explain("order", "12")


def test_several_vertices_come_with_the_error(graph):
    for _ in range(2):  # the second time, from the index
        with pytest.raises(AmbiguousError, match=r"bo@x.*cy@x") as caught:
            graph.get("person", phone=2)
        assert ids(pickle.loads(pickle.dumps(caught.value)).vertices) == [BO, CY]
    [refusal] = graph.contested()
    assert refusal.vertices == sorted([BO, CY])


def test_a_wrong_argument_is_refused(graph):
    calls = [
        lambda: graph.get("person"),
        lambda: graph.get("person", 12),
        lambda: graph.get(None, "x"),
        lambda: graph.get(["person"], "x"),
        lambda: graph.get("person", ADA, phone=1),
        lambda: graph.get("person", phone=[1]),
        lambda: graph.get("person", {1: 2}),
        lambda: graph.get("person", "\ud800"),
        lambda: graph.lookup("person", 7),
        lambda: graph.lookup("person", [{"phone": 1}], on="phone"),
        lambda: graph.explain("person", ADA, limit="1; DROP"),
        lambda: graph.search(None),
        lambda: graph.search("a", limit=-1),
        lambda: graph.neighbours("person", "nobody"),
    ]
    for each in calls:
        with pytest.raises(OnefoldError):
            each()


def test_search_takes_identifiers_then_prefixes_then_words(graph):
    texts = ["ADA@x.org", ADA, ADA[:8], "king ADA", "ærø", "Ada Byron"]
    assert [ids(graph.search(text)) for text in texts] == [[ADA]] * len(texts)
    assert ids(graph.search("2")) == sorted([BO, CY])
    assert ids(graph.search("23", "order")) == ["1234"]
    assert len(graph.search("x.org", limit=2)) == 2
    assert [graph.search(text) for text in ("", " ", "%", "' OR 1 --")] == [[]] * 4


def test_neighbours_go_both_ways_and_are_counted_whole(graph):
    [placed] = graph.neighbours("person", ADA, limit=1)
    assert (placed.relation, placed.direction, placed.count) == ("placed", "out", 2)
    assert [(e.vertex.id, e.properties) for e in placed.edges] == [("1234", {"total": "5"})]
    [buyers] = graph.neighbours("order", "8")
    assert (buyers.direction, buyers.edges[0].vertex) == ("in", graph.get("person", BO))
    assert graph.neighbours("person", CY) == []


def test_decisions_are_cited_and_retired_ids_lead_to_their_heirs(graph):
    graph.decide("same", "person", BO, CY, note="ticket 12", who="jo")
    kept, retired = sorted([BO, CY])

    [why] = graph.explain(None, retired)
    assert (why.id, [(old.id, old.commit) for old in why.history]) == (kept, [(retired, 2)])
    assert [(d.number, d.verdict, d.who, d.note) for d in why.decisions] == [
        (1, "same", "jo", "ticket 12")
    ]
    assert graph.get("person", retired).id == kept
    assert ids(graph.search(retired[:10])) == [kept]
    by_id = graph.lookup("person", [{"_id": retired}, {"_id": ADA}, {"_id": "x"}, {}])
    assert by_id["_id"].to_pylist() == [kept, ADA, None, None]
    assert graph.lookup("person", [{"id": retired}])["_id"].to_pylist() == [kept]
    assert graph.explain("person", ADA)[0].decisions == []

    graph.undo(1)
    graph.decide("apart", "person", "crm.csv:4", "crm.csv:1", note="a lodger")
    parted = graph.compare("person", "crm.csv:1", "crm.csv:4")
    assert not parted.same
    assert "kept apart by decision 2" in parted.reasons[1]
    assert parted.reasons[1].endswith("a lodger")
    graph.decide("same", "person", ADA, BO)
    joined = graph.compare("person", "crm.csv:1", "crm.csv:2")
    assert (joined.same, [decision.number for decision in joined.decisions]) == (True, [3])


def test_each_record_says_what_it_carries(graph):
    [why] = graph.explain("person", ADA[:8])

    assert [[each.value for each in record.identifiers] for record in why.records[:2]] == [
        ["mail=ada@x.org", "phone=1", "name=Ada Byron born=1815"],
        ["phone=1"],
    ]


def test_a_nested_nan_as_format_1_stored_it_is_read_as_an_export_has_it():
    types = {"one": "JSON", "many": "JSON[]"}
    stored = """SELECT '{"a":nan,"b":[-inf,"NaN"]}'::JSON AS v_one, [v_one] AS v_many"""
    with Engine() as engine:
        _, *cells = engine.row(f"SELECT 0{exported_cells(types)} FROM ({stored})")

    mended = {"a": None, "b": ["-inf", "NaN"]}
    assert properties(types, cells) == {"one": mended, "many": [mended]}
