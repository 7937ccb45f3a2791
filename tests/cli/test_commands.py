"""What the commands print, where they print it, and how they exit."""

import json
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from onefold import inspect
from tests.support.builders import (
    edge,
    funnel,
    ingest,
    items,
    listed,
    manifest,
    natural,
    saved,
    vertex,
    vertices,
    write,
)
from tests.support.command import onefold
from tests.support.oracle import digest

ADA = digest("mail", mail="ada@x")


@pytest.fixture
def project():
    write("crm.csv", "mail,phone,code,name\nada@x,1,S,Ada\n,2,T,\n,,S,Nobody\n")
    write("sites.csv", "code\nS\n")
    types = [funnel("person", ["mail", "phone"], "name"), natural("site", "code")]
    resources = {
        "crm": [vertex("person"), vertex("site", lookup_only=True)],
        "sites": [vertex("site")],
    }
    return saved(manifest(types, resources, [edge("person", "at", "site")]))


def heavy_imports(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "onefold", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    return imported & {"duckdb", "ruamel", "numpy", "pyarrow", "pandas", "pydantic", "rich"}


def test_a_small_run_imports_only_the_libraries_that_it_needs(project):
    assert heavy_imports("--help") == set()
    assert heavy_imports("ingest", project) == {"duckdb", "ruamel"}
    assert heavy_imports("export") == {"duckdb"}


def test_a_misspelt_type_is_named(project):
    onefold("ingest", project)

    result = onefold("explain", "persn", "mail=ada@x", "vs", "phone=2", exit_code=2)

    assert "did you mean 'person'" in result.stderr


def test_ingest_sums_up_on_stderr_or_as_json(project):
    result = onefold("ingest", project)
    words = ["3 records", "2 vertices", "mail 1, phone 1", "1 dropped", "1 edge", "1 unresolved"]
    assert [word for word in words if word not in result.stderr] == [], result.stderr
    assert result.stdout == ""

    summary = json.loads(onefold("ingest", project, "--json").stdout)
    assert summary["vertices"]["person"]["branches"] == {"mail": 1, "phone": 1}
    assert summary["read"] == []


@pytest.mark.parametrize(("crowd", "is_warned"), [(500, True), (3, False)])
def test_a_key_that_gathers_far_more_records_than_the_rest_is_named(crowd, is_warned):
    write("items.csv", "id\n" + "000-000\n" * crowd + "".join(f"{i}\n" for i in range(200)))

    assert ("000-000" in onefold("ingest", saved(items())).stderr) is is_warned


def test_export_lines_leave_out_empty_properties_and_the_digest(project):
    onefold("ingest", project)

    lines = onefold("export").stdout.splitlines()

    phone = digest("phone", phone="2")
    assert (
        f'{{"kind":"vertex","type":"person","id":"{phone}","properties":{{"phone":"2"}}}}' in lines
    )
    ends = f'"source_type":"person","source":"{ADA}","target_type":"site","target":"S"'
    assert lines[-1] == f'{{"kind":"edge","relation":"at",{ends},"properties":{{}}}}'


def test_export_writes_parquet(project):
    onefold("ingest", project)

    onefold("export", "--format", "parquet", "-o", "out")

    assert sorted(pq.read_table(path).num_rows for path in Path("out").rglob("*.parquet")) == [
        1,
        1,
        2,
    ]


def test_inspect_tells_where_each_row_and_edge_goes_and_writes_nothing(project):
    before = listed()

    found = inspect(project)

    people = [r for r in found.records.to_pylist() if r["type"] == "person"]
    assert [(r["row"], r["branch"], r["key"], r["id"]) for r in people] == [
        (1, "mail", "mail=ada@x", ADA),
        (2, "phone", "phone=2", digest("phone", phone="2")),
        (3, None, None, None),
    ]
    assert people[2]["note"].startswith("dropped")
    notes = [(note or "").partition(":")[0] for note in found.edges["note"].to_pylist()]
    assert notes == ["", "unresolved", "dropped"]
    assert "mail=ada@x" in onefold("inspect", project).stdout
    assert "read_csv" in onefold("inspect", project, "--sql").stdout
    assert listed() == before


def test_input_stands_in_for_a_binding():
    write("elsewhere.csv", "id\n1\n")

    onefold("ingest", saved(items() | {"bindings": {}}), "--input", "items=elsewhere.csv")

    assert list(vertices()) == ["1"]
    assert "items:elsewhere.csv" in onefold("origins").stdout


def test_the_store_is_the_option_else_the_variable(project, monkeypatch):
    monkeypatch.setenv("ONEFOLD_STORE", "by-variable")

    onefold("ingest", project)
    onefold("ingest", project, "--store", "by-option")

    assert {path.parent.name for path in Path().glob("*/catalog.sqlite")} == {
        "by-variable",
        "by-option",
    }


@pytest.mark.parametrize(
    ("arguments", "code", "word"),
    [
        ("export", 1, "onefold ingest"),
        ("drop crm", 1, "onefold ingest"),
        ("plan manifest.yaml", 1, "onefold ingest"),
        ("ingest absent.yaml", 1, "absent.yaml"),
        ("ingest crm.csv", 1, "crm.csv"),
        ("ingest manifest.yaml --input crn=crm.csv", 1, "'crm'"),
        ("ingest manifest.yaml --input crm=absent.csv", 1, "absent.csv"),
        ("ingest manifest.yaml --input crm.csv", 2, "RESOURCE=FILE"),
        ("ingest", 2, "MANIFEST"),
    ],
)
def test_a_refusal_exits_with_one_and_wrong_usage_with_two(project, arguments, code, word):
    before = listed()

    result = onefold(*arguments.split(), exit_code=code)

    assert word in result.stderr
    assert (result.stdout, listed()) == ("", before)


def test_text_in_brackets_is_printed_as_it_is():
    ingest(items(), items="id\n[red]a[/blue]\n")

    assert "[red]a[/blue]" in onefold("explain", "item", "items.csv:1").stdout


def test_forget_names_a_misspelt_type(project):
    onefold("ingest", project)
    assert "unknown vertex type 'persn'" in onefold("forget", "persn", "mail=x", exit_code=2).stderr


def test_an_empty_manifest_is_called_that():
    assert "m.yaml: is empty" in onefold("ingest", write("m.yaml", "# soon\n"), exit_code=1).stderr
