"""Each format, read back by another program, equals the JSON Lines."""

import csv
import json
import math
import os
from pathlib import Path

import networkx
import pyarrow.parquet
import pytest

from onefold import Graph, OnefoldError
from tests.support.command import onefold
from tests.targets.databases import edge, in_order, vertex
from tests.targets.graphs import AWKWARD, awkward, exported, manifest, shop, things, typed


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_networkx_reads_graphml():
    graph = awkward(" '\"<&>:%\n\té")
    graph.export("graph.graphml", "graphml")
    read = networkx.read_graphml("graph.graphml", force_multigraph=True)
    ends = {node: (data.pop("_type"), data["_id"]) for node, data in read.nodes(data=True)}
    lines = [
        vertex(*ends[node], data | {"texts": json.loads(data.get("texts", "null"))})
        for node, data in read.nodes(data=True)
    ]
    lines += [
        edge(*ends[source], data.pop("_relation", None), *ends[target], data)
        for source, target, data in read.edges(data=True)
    ]
    assert in_order(lines) == exported(graph)


def test_graphml_keeps_types_and_parallel_edges():
    typed().export("typed.graphml", "graphml")
    found = networkx.read_graphml("typed.graphml").nodes["thing:007"]
    assert [found[name] for name in ("k", "int", "real", "flag", "time", "ints")] == [
        *("007", -(2**63), 0.1, False, "2020-02-29T10:20:30.123456", "[1,2]")
    ]
    shop("shop").export("shop.graphml", "graphml")
    edges = networkx.read_graphml("shop.graphml").edges(data="qty")
    assert sorted(qty for _, _, qty in edges) == [1, 2, 3]
    things([{"k": "a", "x": -math.inf}], store="far").export("far.graphml", "graphml")
    assert networkx.read_graphml("far.graphml").nodes["thing:a"]["x"] == -math.inf


@pytest.mark.parametrize(
    ("format", "row", "message"),
    [
        ("graphml", {"x": "bell\a"}, "control character, which is in 'x' of 'thing' at 'a'"),
        ("graphml", {"x": ["\uffff"]}, "control character"),
        ("graphml", {"x": {"y": "\uffff"}}, "control character, which is in 'x'"),
        ("graphml", {"_type": 1}, "reserved"),
        ("csv", {"_id": 1}, "two columns"),
        ("neo4j-admin", {"x:int": 1}, "syntax"),
        ("neo4j-admin", {"x": ["a\x1fb"]}, "U.001F"),
    ],
)
def test_a_refused_export_leaves_the_earlier_one(format, row, message):
    def files():
        return {p: p.read_bytes() for p in Path("out").rglob("*") if p.is_file()}

    Path("out").mkdir()
    things([{"k": "a"}]).export("out/graph", format)
    before = files()
    with pytest.raises(OnefoldError, match=message):
        things([{"k": "a", **row}]).export("out/graph", format)
    assert files() == before != {}


def test_no_file_is_named_as_a_device_of_windows():
    things([{"k": "a"}], type="Aux").export("out", "csv")
    assert [file.name for file in Path("out/vertices").iterdir()] == ["Aux-0.csv"]


def test_csv_keeps_text_and_names():
    rows = [{"k": str(n), 'a,"b"\n': text, "x": "1", "X": "2"} for n, text in enumerate(AWKWARD)]
    graph = things(rows)
    graph.export("out", "csv")
    assert read_csv("out/vertices/thing.csv") == [{"_id": row["k"], **row} for row in rows]
    graph.drop("rows")
    graph.export("out", "csv")
    assert read_csv("out/vertices/thing.csv") == []
    assert Path("out/vertices/thing.csv").read_text().endswith(",X\n")


def test_csv_guards_formulas_and_leaves_numbers_and_phones():
    formulas = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "-cmd|' /C x'!A0", " =1", "\tx", "＝1"]
    plain = ["-5", "+1.5e-3", "+44 (0)20 7946-0000", "+1 555 010 0000 x12", "-", "a=b", "-1,5"]
    rows = [{"k": f"{n:02}", "=x": text, "n": -1} for n, text in enumerate(formulas + plain)]
    things([*rows, {"k": "=k"}], store=".onefold")
    onefold("export", "--format", "csv", "-o", "safe")
    *found, last = read_csv("safe/vertices/thing.csv")
    assert [row["'=x"] for row in found] == [f"'{text}" for text in formulas] + plain
    assert (found[0]["n"], last["_id"]) == ("-1", "'=k")
    onefold("export", "--format", "csv", "-o", "raw", "--raw")
    assert [row["=x"] for row in read_csv("raw/vertices/thing.csv")] == [*formulas, *plain, ""]


def test_neo4j_admin_files_hold_the_graph():
    graph = awkward(" '\",é")
    graph.export("out", "neo4j-admin")
    arguments = [line.split("=") for line in Path("out/import.args").read_text().splitlines()]
    assert ["--array-delimiter", "U+001F"] in arguments and [
        "--multiline-fields",
        "true",
    ] in arguments
    lines, labels = [], {}
    for option, file in arguments[3:]:
        for row in read_csv(f"out/{file}"):
            cells = [(*header.split(":"), text) for header, text in row.items()]
            properties = {n: x.split("\x1f") if "[]" in t else x for n, t, x in cells if n}
            ends = [(t[t.index("(") :], x) for _, t, x in cells if "ID(" in t]
            if option == "--nodes":
                labels[ends[0]] = row[":LABEL"]
                lines.append(vertex(row[":LABEL"], ends[0][1], properties))
            else:
                a, b = ends
                lines.append(edge(labels[a], a[1], row[":TYPE"], labels[b], b[1], properties))
    assert in_order(lines) == exported(graph)


def test_neo4j_admin_headers_carry_the_types():
    typed().export("out", "neo4j-admin")
    row = read_csv("out/vertices/thing.csv")[0]
    assert row.items() >= {
        ("flag:boolean", "false"),
        ("real:double", "0.1"),
        ("ints:long[]", "1\x1f2"),
        ("time:localdatetime", "2020-02-29T10:20:30.123456"),
        ("instant:datetime", "2020-02-29T10:00:00Z"),
        ("money:string", "12345678901234567890.25"),
    }


def test_types_choose_what_is_exported():
    graph = shop(".onefold")
    onefold("export", "--format", "parquet", "--type", "buys", "-o", "out")
    (file,) = Path("out").glob("*/*")
    assert pyarrow.parquet.read_table(file).to_pylist() == graph.edges("buys").to_pylist()
    loose = onefold("export", "--format", "graphml", "--type", "buys", exit_code=1)
    assert "add 'person', 'product'" in loose.stderr and loose.stdout == ""


def test_a_connection_has_a_view_for_each_type_and_relation():
    graph = shop()
    with graph.connect() as connection:
        shop(sales=[])  # the connection keeps its commit
        bought = connection.sql(
            "SELECT name, sum(qty) FROM person JOIN buys ON _source = _id"
            " WHERE name IS NOT NULL GROUP BY name"
        )
        assert bought.fetchall() == [("Ada", 3)]
        assert connection.sql("SELECT count(*) FROM person__buys__product").fetchall() == [(3,)]
    assert graph.vertices("person").num_rows == 22


def test_the_suffix_chooses_the_format():
    shop(".onefold")
    onefold("export", "-o", "shop.graphml")
    assert len(networkx.read_graphml("shop.graphml")) == 25
    onefold("export", "-o", "products.CSV", "--type", "product")
    assert [row["sku"] for row in read_csv("products.CSV")] == ["S1", "S2"]
    onefold("export", "-o", "buys.parquet", "--type", "buys")
    assert pyarrow.parquet.read_table("buys.parquet").num_rows == 3
    for options, message in [
        (["all.csv"], "choose one with --type"),
        (["all.csv", "--format", "jsonl"], "is named as csv"),
        (["all.jsonl.gz"], "no export is a .gz file"),
    ]:
        assert message in onefold("export", "-o", *options, exit_code=1).stderr
    assert not list(Path().glob("all*"))


def test_no_export_replaces_a_source():
    things([{"k": "a"}], store="first").export("out", "csv")
    source = Path("out/vertices/thing.csv")
    content, graph = source.read_bytes(), things(source, ["k"])
    os.link(source, "link.csv")
    for output, format in [(source, None), ("link.csv", None), ("out", "parquet")]:
        with pytest.raises(OnefoldError, match="would replace"):
            graph.export(output, format)
    assert source.read_bytes() == content


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_a_private_export_stays_private_and_outlasts_a_file_manager():
    graph = things([{"k": "a"}])
    modes = {"out": 0o750, "out/vertices/thing.csv": 0o600, "out.jsonl": 0o640}
    for _ in range(2):
        graph.export("out", "csv")
        graph.export("out.jsonl")
        found = {name: Path(name).stat().st_mode & 0o777 for name in modes}
        for name, mode in modes.items():
            Path(name).chmod(mode)
        Path("out/vertices/.DS_Store").touch()
    assert found == modes
    Path("out/.env").touch()
    with pytest.raises(OnefoldError, match="something other than an export"):
        graph.export("out", "csv")


def test_graphml_has_one_key_for_a_name_that_types_share():
    igraph = pytest.importorskip("igraph")
    types = [
        {"name": name, "identity": [name], "properties": [{"name": "x", "type": type}]}
        for name, type in {"a": "INT", "b": "STRING", "c": "BOOL"}.items()
    ]
    steps = {name: [{"vertex": name}] for name in "abc"}
    rows = {name: [{name: "1", "x": x}] for name, x in {"a": 7, "b": "<", "c": True}.items()}
    graph = Graph("store")
    graph.ingest(manifest(types, steps), rows)
    graph.export("graph.graphml")
    assert igraph.Graph.Read_GraphML("graph.graphml").vs["x"] == ["7", "<", "true"]
