"""The report as a file: where it goes, how large it gets, and what it leaves alone."""

from itertools import combinations
from pathlib import Path

from onefold import Graph
from onefold.engine import Engine
from tests.report.reading import cards, report, rows, section, text, totals
from tests.support.builders import (
    branch,
    edge,
    funnel,
    ingest,
    items,
    join,
    manifest,
    natural,
    vertex,
)
from tests.support.command import onefold, write


def stored_files():
    return {path: path.read_bytes() for path in Path(".onefold").rglob("*") if path.is_file()}


def crowd(size):
    """Large vertices, contested values, joins to make and dropped records, `size` of each."""
    person = funnel("person", ["mail", branch("phone", link=True), "card"], "name")
    lines = (f"m{i},p{i},c{i},\nm{i},,,\nn{i},p{i},,\n,,c{i},\n,,,x\n" for i in range(size))
    data = "mail,phone,card,name\n" + "".join(lines) + f"all,,,{'long ' * size}\n" * min(size, 50)
    ingest(manifest([person], {"a": [vertex("person")]}), a=data)


def test_the_file_is_the_same_each_time_and_the_store_is_untouched():
    crowd(8)
    before = stored_files()

    onefold("report", "-o", "report.html")

    assert Path("report.html").read_bytes() == onefold("report").stdout_bytes
    assert str(Path.cwd()) not in Path("report.html").read_text("utf-8")
    assert stored_files() == before


def test_a_failure_leaves_the_earlier_file():
    ingest(items(), items="id\n1\n")
    write("report.html", "earlier")
    for file in Path(".onefold/data").iterdir():
        file.write_bytes(b"damaged")

    result = onefold("report", "-o", "report.html", exit_code=1)

    assert "missing or damaged" in result.stderr
    assert [path.read_text() for path in Path().glob("*report*")] == ["earlier"]


def test_it_replaces_no_source_and_no_file_of_the_store():
    ingest(items(), items="id\n1\n")
    for path in (
        Path("items.csv"),
        Path(".onefold/catalog.sqlite"),
        *Path(".onefold/data").iterdir(),
    ):
        before = path.read_bytes()
        assert "would replace" in onefold("report", "-o", path, exit_code=1).stderr
        assert path.read_bytes() == before


def test_a_folder_without_a_graph_is_refused():
    assert "there is no graph" in onefold("report", "-o", "report.html", exit_code=1).stderr
    assert not list(Path().iterdir())


def test_an_emptied_graph_has_a_report():
    crowd(2)
    Graph().drop("a")

    page = report()

    assert set(totals(page).values()) == {0}
    assert text(section(page, "person").find("h2")) == "person 0 records → 0 vertices"


def test_neither_the_page_nor_the_number_of_queries_grows_with_the_graph(monkeypatch):
    queries, run = [], Engine.rows
    monkeypatch.setattr(Engine, "rows", lambda self, sql: queries.append(sql) or run(self, sql))

    def cost(size):
        crowd(size)
        queries.clear()
        return len(onefold("report").stdout_bytes), len(queries)

    (_, few_queries), (size, _), (large_size, many_queries) = map(cost, (2, 50, 5000))

    assert large_size < size * 1.05 < 40_000
    assert many_queries == few_queries


def test_rare_overlaps_are_summed_so_that_no_vertex_is_missing():
    names = "abcde"
    pairs = ["".join(pair) for pair in combinations(names, 2)]
    data = {name: [{"mail": pair} for pair in pairs if name in pair] for name in names}
    steps = {name: [vertex("person")] for name in names}
    ingest(manifest([funnel("person", ["mail"])], steps), **data)

    [card] = cards(report(), "overlaps")

    assert [row["Vertices"] for row in rows(card)] == [1] * 8 + [2]
    assert rows(card)[-1]["Known to"] == "other combinations"


def test_relations_that_come_from_the_records_are_counted():
    steps = [vertex("van"), vertex("site"), join("van", None, "site", relation_field="verb")]
    types = [natural("van", "plate"), natural("site", "code")]
    data = "plate,code,verb\nV,S,leaves\nV,S,reaches\nV,T,reaches\n"
    ingest(manifest(types, {"a": steps}, [edge("van", None, "site")]), a=data)

    assert text(report().find(".//svg/g/text")) == "2 relations 3"
