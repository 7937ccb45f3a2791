"""Every vertex can say why it is what it is."""

import json
from random import Random

import pytest

from onefold import Graph, OnefoldError
from tests.support.builders import branch, funnel, ingest, manifest, vertex, vertices
from tests.support.command import onefold
from tests.support.oracle import digest
from tests.support.worlds import people, staff

ADA, BO, CY = (digest("mail", mail=f"{name}@x") for name in ("ada", "bo", "cy"))


@pytest.fixture
def graph():
    person = funnel(
        "person",
        ["mail", branch("phone", link=True)],
        {"name": "name", "keep": "longest"},
        secondary_identities=[["badge"]],
    )
    ingest(
        manifest([person], {"crm": [vertex("person")], "desk": [vertex("person")]}),
        crm="mail,phone,name,badge\nada@x,1,Ada Byron,B1\n\nbo@x,2,Bo,\ncy@x,2,Cy,\n,,Nobody,\n",
        desk="phone,name,badge\n1,Ada,B2\n",
    )
    return Graph()


def test_an_explanation_has_the_records_the_links_and_the_values_that_lost(graph):
    [found] = graph.explain("person", {"mail": "ada@x"})

    assert [(r.origin, r.row, r.branch) for r in found.records] == [
        ("crm:crm.csv", 1, "mail"),
        ("desk:desk.csv", 1, "phone"),
    ]
    assert [link.value for link in found.links] == ["phone=1"]
    name = found.choices["name"]
    assert ([c.value for c in name.won], [c.value for c in name.lost]) == (["Ada Byron"], ["Ada"])


def test_get_finds_a_vertex_by_any_identifier_that_it_ever_carried(graph):
    selectors = [ADA, "desk.csv:1", {"phone": 1}, {"mail": " ada@x "}, {"badge": "B1"}]

    assert [graph.get("person", selector).id for selector in selectors] == [ADA] * len(selectors)
    assert graph.get("person", phone=1.0).properties == vertices()[ADA]
    assert graph.get("person", mail="nobody@x") is None


def test_get_refuses_a_value_that_several_vertices_share_and_a_misspelt_name(graph):
    with pytest.raises(OnefoldError, match=r"bo@x.*cy@x"):
        graph.get("person", phone=2)
    with pytest.raises(OnefoldError, match="'mail'"):
        graph.get("person", mial="ada@x")
    with pytest.raises(OnefoldError, match="'person'"):
        graph.get("persn", mail="ada@x")


def test_lookup_answers_a_whole_frame_in_its_order(graph):
    rows = [{"tel": 2}, {"mail": "cy@x", "tel": 1}, {"tel": "n/a"}, {"mail": "new@x", "tel": 1}]

    found = graph.lookup("person", rows, on={"phone": "tel"})

    assert found["_id"].to_pylist() == [None, CY, None, ADA]
    assert found["_matches"].to_pylist() == [2, 1, 0, 1]
    assert found["name"].to_pylist() == [None, "Cy", None, "Ada Byron"]


@pytest.mark.parametrize(
    ("first", "second", "same", "word"),
    [
        ("crm.csv:1", "desk.csv:1", True, "phone=1"),
        ("crm.csv:2", "crm.csv:3", False, "limit is 1"),
        (ADA, BO, False, "mail=bo@x"),
        ("crm.csv:1", "crm.csv:4", False, "dropped"),
    ],
)
def test_compare_says_why_two_are_one_or_why_not(graph, first, second, same, word):
    comparison = graph.compare("person", first, second)

    assert comparison.same is same
    assert word in "\n".join(comparison.reasons)


def test_the_command_prints_each_kind_of_answer(graph):
    text = onefold("explain", "person", "mail=ada@x").stdout
    assert [
        word for word in (ADA, "desk.csv", "phone=1", "won (longest)", "lost") if word not in text
    ] == []
    assert "Not one" in onefold("explain", "person", "mail=bo@x", "vs", "mail=cy@x").stdout
    assert "phone=2" in onefold("explain", "--contested").stdout
    assert ADA in json.dumps(json.loads(onefold("explain", ADA[:8], "--json").stdout))
    assert "nobody@x" in onefold("explain", "person", "mail=nobody@x", exit_code=1).stderr


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("draw", [people, staff])
def test_explanations_agree_with_the_oracle_and_the_export(draw, seed):
    rng = Random(500 + seed)
    world = draw(rng).write()
    ingest(world.manifest)
    written = [f for f in world.oracle().fragments if f.type == "person" and f.id]
    exported = vertices("person")

    for id in {fragment.id for fragment in rng.sample(written, 3)}:
        [found] = Graph().explain("person", id, limit=None)
        rows = [(r.origin.partition(":")[2], r.row) for r in found.records if r.branch != "find"]
        assert rows == [fragment.order[1:3] for fragment in written if fragment.id == id]
        assert found.properties == exported[id]
        for name in {"name", "score"} & found.properties.keys():
            value = found.properties[name]
            won = [claim.value for claim in found.choices[name].won]
            assert won == list(map(str, value if isinstance(value, list) else [value]))
