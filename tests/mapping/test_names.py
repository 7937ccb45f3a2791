"""Any name is only a name, and any path only a path."""

import os
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import onefold
from onefold import Graph, ManifestError
from tests.support.builders import (
    edge,
    edges,
    exported,
    funnel,
    ingest,
    items,
    listed,
    manifest,
    natural,
    saved,
    values,
    vertex,
    vertices,
    write,
    write_lines,
)
from tests.support.oracle import digest

NAMES = [
    *["select", "x'); DROP TABLE y; --", '"a" {b} [0] $1? 50% \\ *', "../名前/b~0", "a.b"],
    *["_seq", "_key", "rowid", "x" * 300],
]


@pytest.mark.parametrize("name", NAMES, ids=lambda name: name[:12])
def test_a_name_serves_as_type_key_branch_relation_and_resource(name):
    types = [funnel(name, [{"id": name, "fields": [name], "link": True}]), natural("site", "code")]
    data = manifest(types, {name: [vertex(name), vertex("site")]}, [edge(name, name, "site", name)])
    graph = Graph()

    graph.ingest(data, {name: [{name: name, "code": "S"}]})

    id = digest(name, **{name: name})
    assert vertices(name) == {id: {name: name}}
    assert edges(name) == [(id, name, "S", name)]
    assert [found.id for found in graph.explain(name, {name: name})] == [id]
    assert graph.lookup(name, [{name: name}]).column(0).to_pylist() == [id]
    assert listed() == [".onefold"]


def test_all_those_names_serve_as_columns_and_properties_at_once():
    header = "\t".join('"' + name.replace('"', '""') + '"' for name in ["id", *NAMES])
    cells = list(map(str, range(len(NAMES))))

    ingest(items(*NAMES), items=header + "\n" + "\t".join(["k", *cells]))

    assert vertices() == {"k": {"id": "k", **dict(zip(NAMES, cells, strict=True))}}
    assert "k" in Graph().vertices("item").column(0).to_pylist()


@pytest.mark.parametrize(
    "content", ["id,x,X\n1,a,b\n", [{"id": 1, "x": "a", "X": "b"}]], ids=["csv", "json"]
)
def test_names_that_differ_in_case_stay_apart(content):
    types = [natural("item", "id", "x", "X"), natural("Item", "x")]

    ingest(manifest(types, {"items": [vertex("item"), vertex("Item")]}), items=content)

    assert (values("x", "item"), values("X", "item")) == ({"1": "a"}, {"1": "b"})
    assert list(vertices("Item")) == ["a"]
    with pytest.raises(onefold.OnefoldError, match="'x' and 'X'"):
        Graph().export("out", "parquet")


def test_no_type_name_makes_an_export_write_outside_its_folder():
    names = ["../escape", "..", "a/b", "a_b", "A_B"]
    data = manifest([natural(n, "id") for n in names], {"items": [vertex(n) for n in names]})
    ingest(data, items="id\n1\n")

    Graph().export("out/graph", "parquet")

    assert listed("out") == ["graph"]
    assert [pq.read_table(path).num_rows for path in Path("out").rglob("*.parquet")] == [1] * 5


@pytest.mark.parametrize("name", ["", "\ud800"], ids=ascii)
def test_what_cannot_be_a_name_is_refused(name):
    with pytest.raises(ManifestError):
        onefold.load_manifest(items(name))


def test_a_funnel_field_cannot_be_overwritten_by_the_branch_in_the_digest():
    with pytest.raises(ManifestError, match="_branch"):
        onefold.load_manifest(manifest([funnel("item", ["_branch"])], {}))


@pytest.mark.parametrize(
    "folder", ["my données", "it's [a] {b}", "a*?", "id=9", "~", "a\\b", "s3:"]
)
def test_sources_and_store_may_lie_in_any_folder(folder):
    write(f"{folder}/items.csv", "id\n1\n")
    write_lines(f"{folder}/items.jsonl", [{"id": 2}])
    write("abc/items.csv", "id\nother\n")

    Graph(f"{folder}/store").ingest(saved(items(), f"{folder}/manifest.yaml"))

    assert sorted(line["id"] for line in exported("--store", f"{folder}/store")) == ["1", "2"]


def test_a_files_name_is_never_a_pattern():
    names = ["items-[ab].csv", "items-a.csv", "items-*.csv", "items-?.csv", "items-'\\[.csv"]
    for id, name in enumerate(names):
        write(name, f"id\n{id}\n")

    summary = ingest(items())

    assert {origin.source: origin.rows for origin in summary.origins} == dict.fromkeys(names, 1)
    assert set(vertices()) == set("01234")


def test_a_file_name_that_is_not_utf8_is_read_or_refused_plainly():
    write(os.fsdecode(b"items-caf\xe9.csv"), "id\n1\n")

    try:
        ingest(items())
    except onefold.OnefoldError as error:
        assert "items-caf" in str(error)
    else:
        assert list(vertices()) == ["1"]


@pytest.mark.skipif(os.sep != "/", reason="a backslash separates folders here")
def test_a_backslash_and_brackets_in_a_name_do_not_lead_to_another_file():
    Path("x").mkdir()
    write("x/y[1].csv", "id\nother\n")

    Graph().ingest(items(), {"items": write("x\\y[1].csv", "id\nown\n")})

    assert list(vertices()) == ["own"]
