"""The changes replay the graph, and a push that goes by them reads nothing else."""

import json
import random
import shutil

import pytest

from onefold import Graph, OnefoldError
from tests.support.command import onefold
from tests.targets.databases import in_order
from tests.targets.graphs import CRM, SALES, counts, exported, manifest, pushed, shop, things


def random_shop(chance):
    sales = [
        {
            "email": f"{chance.randrange(6)}@example.org",
            "sku": f"S{chance.randrange(4)}",
            "day": chance.choice(["Mon", "Tue", None]),
            "qty": chance.choice([1, 2, None]),
        }
        for _ in range(25)
    ]
    return shop(crm=chance.sample(CRM, 12), sales=sales)


def address(line):
    names = ("type", "id", "source_type", "source", "relation", "target_type", "target")
    return (*map(line.get, names), line["properties"].get("day"))


def replayed(lines, changes):
    replica = {address(line): line for line in lines}
    for line in changes:
        change = line.pop("change")
        assert (address(line) in replica) == (change != "added")
        if change == "removed":
            del replica[address(line)]
        else:
            assert replica.get(address(line)) != line
            replica[address(line)] = line
        ids = {line.get("id") for line in replica.values()}
        assert all({e["source"], e["target"]} <= ids for e in replica.values() if "source" in e)
    return in_order(replica.values())


def test_the_changes_since_any_commit_replay_the_graph():
    chance, states = random.Random(2), [[]]
    for _ in range(4):
        states.append(exported(graph := random_shop(chance)))
    for since, lines in enumerate(states):
        assert replayed(lines, graph.changes(since)) == states[-1]


def test_changes_cover_a_relation_that_the_data_no_longer_names():
    def related(relation):
        types = [{"name": name, "identity": [name]} for name in "ab"]
        edge = {"source": "a", "target": "b"}
        steps = [{"vertex": "a"}, {"vertex": "b"}, {"edge": edge | {"relation_field": "how"}}]
        graph = Graph("store")
        rows = [{"a": 1, "b": 2, "how": how} for how in ("knows", relation)]
        graph.ingest(manifest(types, {"rows": steps}, [edge]), {"rows": rows})
        return graph

    related("likes")
    changes = [(line["change"], line["relation"]) for line in related("owes").changes(1)]
    assert changes == [("removed", "likes"), ("added", "owes")]


def test_the_command_says_where_to_go_on():
    shop(".onefold")
    graph = shop(".onefold", sales=[*SALES, {"email": "ada@example.org", "sku": "S3"}])
    result = onefold("export", "--changes", "--since", 1, "--type", "product")
    assert json.loads(result.stdout) == {
        "change": "added",
        **{"kind": "vertex", "type": "product", "id": "S3", "properties": {"sku": "S3"}},
    }
    assert "--since 2" in result.stderr
    onefold("export", "--changes", exit_code=2)
    assert "no commit 3" in onefold("export", "--changes", "--since", 3, exit_code=1).stderr
    assert "no commit 3" in onefold("export", "--id-map", "--since", 3, exit_code=1).stderr
    graph.drop("sales")
    with pytest.raises(OnefoldError, match="reach back"):
        graph.changes(1)


def test_a_push_goes_by_the_feed_over_any_number_of_commits(database):
    chance = random.Random(1)
    assert not any(table.by_feed for table in random_shop(chance).push(database.uri).tables)
    for commits in (1, 2, 0):
        for _ in range(commits):
            graph = random_shop(chance)
        planned = graph.push(database.uri, dry_run=True)
        assert all(table.by_feed for table in planned.tables)
        assert pushed(graph, database) == counts(planned)
    assert counts(graph.push(database.uri, verify=True)) == {}


def test_a_push_by_the_feed_scans_no_table(postgresql):
    def rows_scanned():
        others = "SELECT FROM pg_stat_activity WHERE application_name = 'onefold'"
        while postgresql.run(others):  # a session reports its figures as it ends
            pass
        query = "SELECT seq_tup_read + idx_tup_fetch AS n FROM pg_stat_user_tables"
        return postgresql.run(f"{query} WHERE relname = 'thing'")[0]["n"]

    rows = [{"k": str(n), "x": "old"} for n in range(20_000)]
    things(rows).push(postgresql.uri)
    before = rows_scanned()
    graph = things([*rows[2:], {"k": "0", "x": "new"}, {"k": "new"}])
    assert counts(graph.push(postgresql.uri)) == {"thing": (1, 1, 1)}
    assert before <= rows_scanned() < before + 20


def test_a_push_compares_all_once_the_feed_meets_a_lost_row(postgresql):
    rows = [{"k": name, "x": "old"} for name in "abc"]
    pushed(things(rows), postgresql)
    postgresql.run("DELETE FROM thing WHERE _id < 'c'")
    assert pushed(things([rows[0] | {"x": "new"}, *rows[1:]]), postgresql) == {"thing": (2, 0, 0)}


def test_a_store_that_was_restored_does_not_trust_its_commit_numbers(postgresql):
    things([{"k": "a"}])
    shutil.copytree("store", "backup")
    pushed(things([{"k": "a"}, {"k": "b"}]), postgresql)
    things([{"k": "a"}, {"k": "c"}], store="backup")
    restored = things([{"k": "a"}, {"k": "c"}, {"k": "d"}], store="backup")
    assert pushed(restored, postgresql) == {"thing": (2, 0, 1)}
