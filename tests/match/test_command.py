import csv
import io
import json
import random
import shutil
import sys
from pathlib import Path

import pytest

from onefold import Graph, OnefoldError
from tests.support.command import onefold

EXAMPLE = Path(__file__).parents[2] / "examples" / "matching"
DUPLICATES = [{"1", "6"}, {"12", "7"}, {"4", "8"}, {"10", "3"}]


@pytest.fixture
def graph():
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".onefold"))
    Graph().ingest("manifest.yaml")
    return Graph()


@pytest.fixture
def customers():
    with (EXAMPLE / "customers.csv").open(encoding="utf-8") as file:
        return [{"rec": row.pop("number"), **row} for row in csv.DictReader(file)]


def printed(*options):
    return list(csv.DictReader(io.StringIO(onefold("match", *options).stdout)))


def test_it_prints_the_best_first_with_reasons_and_changes_nothing(graph):
    rows = printed()
    assert [{row["left"], row["right"]} for row in rows if float(row["score"]) > 0.5] == DUPLICATES
    spouses = next(row for row in rows if (row["left"], row["right"]) == ("1", "2"))
    assert (spouses["for"], spouses["against"]) == ("surname; street; town", "first_name; born")
    assert spouses["right_values"].startswith("2 | Tobias | Hollander")
    assert len(graph.log()) == 1
    assert json.loads(onefold("match", "--json").stdout) == graph.match().to_pylist()


def test_accepting_is_one_batch_that_one_undo_takes_back(graph):
    before = onefold("export").stdout
    assert "undo --batch 2" in onefold("match", "--accept", "0.9").stderr
    assert graph.summary().vertices["customer"].vertices == 10
    assert "nothing was changed" in onefold("match", "--accept", "0.9").stderr
    onefold("decide", "undo", "--batch", "2")
    assert onefold("export").stdout == before


def test_what_is_apart_is_not_joined_even_through_a_third(load, customers, clusters):
    graph = load(rows=[*customers, customers[0] | {"rec": "15"}])
    assert {"1", "6", "15"} in clusters(graph.match())
    graph.decide("apart", "thing", {"rec": "1"}, {"rec": "6"})
    assert not any({"1", "6"} <= cluster for cluster in clusters(graph.match(), least=0))


def test_a_distinct_resource_gives_a_cluster_one_record(load, customers, clusters):
    graph = load(crm=customers[:7], desk=customers[7:])
    assert {"1", "6"} in clusters(graph.match())
    crm = {row["rec"] for row in customers[:7]}
    found = clusters(graph.match(distinct="crm"), least=0)
    assert all(len(cluster & crm) <= 1 for cluster in found)
    assert {"4", "8"} in clusters(graph.match(distinct=["crm"]))


def test_only_the_chosen_fields_count(graph):
    rows = printed("customer", "--field", "surname", "--field", "street")
    assert next(float(r["score"]) for r in rows if (r["left"], r["right"]) == ("14", "9")) > 0.5


def test_a_manifest_can_leave_a_field_out(graph):
    manifest = Path("manifest.yaml")
    manifest.write_text(
        manifest.read_text().replace("town]", "{name: town, semantics: {match: false}}]")
    )
    graph.ingest(manifest)
    assert graph.match()["for"][0].as_py() == ["first_name", "surname", "born", "street"]
    assert graph.match(fields=["surname", "town"])["for"][0].as_py() == ["surname", "town"]


def test_a_vertex_has_all_the_values_of_its_records(load, customers, clusters):
    halves = [
        customers[4] | {"rec": "20", "street": "", "born": "", "first_name": ""},
        customers[4] | {"rec": "20", "surname": "Lindqvist", "town": "Garth"},
    ]
    (proposal,) = [
        p for p in load(rows=customers + halves).match().to_pylist() if p["left"] == "20"
    ]
    assert (proposal["right"], len(proposal["for"]), proposal["against"]) == ("5", 5, [])
    assert proposal["score"] > 0.9


def test_it_works_on_a_funnel_with_refused_joins(load, customers):
    branches = [
        {"id": "rec", "fields": ["rec"]},
        {"id": "street", "fields": ["street"], "link": True},
    ]
    graph = load({"identity_funnel": {"branches": branches}}, rows=customers)
    assert graph.contested()
    scores = {p["left_values"].split(" | ")[2]: p["score"] for p in graph.match().to_pylist()}
    assert scores.get("Nyberg", 0) < 0.2 < 0.9 < scores["Okonkwo"]


def test_no_proposals_are_a_header_alone(load, customers):
    load(rows=customers[2:5])
    assert onefold("match").stdout == "left,right,score,for,against,left_values,right_values\n"


def test_the_csv_is_safe_in_a_spreadsheet(load):
    load(rows=[{"rec": rec, "=name": "Ann Lee, Ashby"} for rec in ("=A1", "@B")])
    (row,) = printed()
    assert [row[name][:2] for name in ("left", "right", "for", "left_values")] == [
        "'=",
        "'@",
        "'=",
        "'=",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["custmer"], "did you mean 'customer'"),
        (["--field", "surnme"], "did you mean 'surname'"),
        (["--distinct", "crm"], "unknown resource 'crm'"),
        (["--memory", "200MB"], "raise --memory"),
    ],
)
def test_refusals(graph, options, message):
    assert message in onefold("match", *options, exit_code=1).stderr


def test_a_missing_library_names_the_extra(graph, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidfuzz", None)
    with pytest.raises(OnefoldError, match="'match' extra"):
        graph.match()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(5))
def test_odd_values_give_a_forest(load, seed):
    odd = ["", "a", "1", "1.5", "-2.25", "Ann Lee", "李明", "😀", "x@y.z", "007", "n/a", "é" * 500]
    rng = random.Random(seed)
    pools = {name: rng.sample(odd, rng.randint(1, 5)) for name in "abc"[: rng.randint(1, 3)]}
    size = rng.choice([1, 2, 9])
    rows = [{"rec": i} | {n: rng.choice(pool) for n, pool in pools.items()} for i in range(size)]
    scores = load(rows=rows).match()["score"].to_pylist()
    assert len(scores) < size
    assert scores == sorted(scores, reverse=True)
    assert all(0.1 <= score <= 1 for score in scores)
