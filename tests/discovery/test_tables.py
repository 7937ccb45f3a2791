import json
from pathlib import Path

from tests.discovery.samples import key_of, loaded, people, pick, save
from tests.support.command import onefold
from tests.support.tables import SHOP, run

SECRET = "hunter2x"


def discover(*tables):
    names = (f"table:{table}" for table in tables)
    return json.loads(onefold("discover", *names, "--json", "--write", "m.yaml").stdout)


def named_edges():
    vertices, edges = loaded()
    names = {(v["type"], v["id"]): v["properties"]["name"] for v in vertices}
    return sorted(
        (names[e["source_type"], e["source"]], e["relation"], names[e["target_type"], e["target"]])
        for e in edges
    )


def test_a_primary_key_that_is_a_foreign_key_is_the_shared_key(database):
    run(database, SHOP)
    found = discover("customer", "profile")
    assert (found["strategy"], found["confidence"]) == ("natural", 1)
    assert key_of(found) == {("id", "owner")}
    assert [alignment["declared"] for alignment in found["alignments"]] == [True]
    colours = {v["properties"]["name"]: v["properties"].get("colour") for v in loaded()[0]}
    assert colours == {"Ann": "red", "Bo": None, "Cy": "blue"}


def test_declared_keys_need_no_rows(database):
    run(database, SHOP + "DELETE FROM profile; DELETE FROM sale;")
    found = discover("customer", "profile", "sale")
    assert [alignment["values"] for alignment in found["alignments"]] == [0, 0]
    assert len(loaded()[0]) == 3


def test_a_foreign_key_between_different_things_is_an_edge(database):
    run(database, SHOP)
    assert discover("sale", "customer", "profile")["key"] == []
    assert named_edges() == [
        ("Bo", "referrer", "Ann"),
        ("Cy", "referrer", "Ann"),
        ("egg", "customer", "Cy"),
        ("jam", "customer", "Bo"),
        ("tea", "customer", "Bo"),
    ]
    assert len(loaded()[0]) == 7


def test_foreign_keys_to_a_composite_key_and_to_a_unique_column(database):
    run(
        database,
        """CREATE TABLE bay (a int, b int, name text UNIQUE, PRIMARY KEY (b, a));
        CREATE TABLE box (name text PRIMARY KEY, x int, y int, spare text REFERENCES bay (name),
                          FOREIGN KEY (y, x) REFERENCES bay);
        INSERT INTO bay VALUES (1, 2, 'left'), (2, 1, 'right');
        INSERT INTO box VALUES ('crate', 1, 2, 'right');""",
    )
    discover("bay", "box")
    assert named_edges() == [("crate", "bay", "left"), ("crate", "spare", "right")]


def test_two_primary_keys_are_not_one_key_for_being_declared(database):
    rows, others = (
        ", ".join(f"({i}, '{person['email']}')" for i, person in enumerate(people(30)[::order]))
        for order in (1, -1)
    )
    run(
        database,
        f"""CREATE TABLE a (id int PRIMARY KEY, mail text); INSERT INTO a VALUES {rows};
        CREATE TABLE b (id int PRIMARY KEY, login text); INSERT INTO b VALUES {others};""",
    )
    assert key_of(discover("a", "b")) == {("mail", "login")}
    save("c.csv", pick(people(30)[:20] + people(10, 2), "email"))
    onefold("discover", "table:a", "c.csv", "--write", "m.yaml", "--force")
    assert len(loaded()[0]) == 40


def test_the_connection_is_neither_stored_nor_printed(postgres):
    run(postgres, SHOP)
    uri = postgres.replace("postgres@", f"postgres:{SECRET}@")
    tables = ("table:customer", "table:sale")
    seen = onefold("discover", *tables, "--connection", uri, "--write", "m.yaml").output
    seen += onefold("ingest", "m.yaml", "--connection", uri).output
    kept = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"customer" in kept
    for part in (SECRET, "127.0.0.1", postgres.rpartition("/")[2]):
        assert part not in seen
        assert part.encode() not in kept


def test_a_named_connection_carries_over_to_the_written_manifest(monkeypatch):
    run("sqlite", SHOP)
    monkeypatch.setenv("ONEFOLD_CONNECTION", "sqlite:///data.db")
    discover("customer", "profile")
    text = Path("m.yaml").read_text().replace("resource_name: c", "name: c, resource_name: c")
    Path("m.yaml").write_text(text + "  connector_connection: [{connector: c, conn_proxy: shop}]\n")
    onefold("discover", "m.yaml", "--write", "new.yaml")
    assert "conn_proxy: shop" in Path("new.yaml").read_text()


def test_a_connection_is_no_source_and_is_not_repeated():
    uri = f"postgresql://postgres:{SECRET}@localhost/x"
    assert SECRET not in onefold("discover", uri, "b.csv", exit_code=2).output
