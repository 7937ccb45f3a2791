"""After any history, no file names who is gone, and the rest is a fresh load without them."""

import os
import random
from pathlib import Path

import pytest

from onefold import Graph
from tests.erasure.traces import stored_text
from tests.support.builders import branch, edge, funnel, manifest, natural, vertex
from tests.support.command import write

HEAD = "key,account,email,page\n"


def described(is_rekeyed):
    person = funnel("person", ["account", branch("email", link=True)])
    if is_rekeyed:
        person = natural("person", "email", "account")
    resource = {"primary_key": ["key"], "pipeline": [vertex("person"), vertex("page")]}
    vertices, edges = [person, natural("page", "page")], [edge("person", "saw", "page")]
    return manifest(vertices, {"r": resource}, edges)


def line(row, forgotten=()):
    who, key, has_account, page = row
    if who in forgotten:
        return f"{who}key{key},,,{page}\n"
    return f"{who}key{key},{f'{who}account' if has_account else ''},{who}@x.org,{page}\n"


def write_files(files, forgotten=()):
    for name, rows in files.items():
        write(name, HEAD + "".join(line(row, forgotten) for row in rows))


def contents(graph):
    tables = graph.vertices("person"), graph.vertices("page")
    found = [sorted(map(str, table.to_pylist())) for table in tables]
    return found, [each.edges for each in graph.summary().edges]


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("TEST_SEEDS", "1").split(","))))
def test_a_history(seed, forced_increments):
    rng, graph = random.Random(seed), Graph()
    names = [f"who{letter}" for letter in "abcdef"]
    files, forgotten, is_rekeyed = {}, set(), False

    def rows():
        return [
            (who, rng.randrange(2), rng.random() < 0.5, f"p{rng.randrange(3)}")
            for who in rng.sample(names, 4)
        ]

    actions = ["add", "edit", "drop", "rekey", "forget", "forget"]
    rng.shuffle(actions)
    for number, action in enumerate(["add", "add", *actions, "edit"]):
        if action == "forget":
            who = rng.choice(sorted({row[0] for f in files.values() for row in f} - forgotten))
            graph.forget("person", {"email": f"{who}@x.org"})
            forgotten.add(who)
        elif action == "drop":
            del files[name := rng.choice(sorted(files))]
            Path(name).unlink()
            graph.drop(name)
        else:
            is_rekeyed ^= action == "rekey"
            if action != "rekey":
                files[f"r-{number}.csv" if action == "add" else rng.choice(sorted(files))] = rows()
            write_files(files)
            graph.ingest(described(is_rekeyed), rekey=True)
        gone = set(forgotten)
        if action == "drop":
            gone |= set(names) - {row[0] for rows in files.values() for row in rows}
        text = stored_text()
        assert [who for who in gone if f"{who}@" in text or f"{who}account" in text] == []

    write_files(files, forgotten)
    Graph("fresh").ingest(described(is_rekeyed))
    assert contents(graph) == contents(Graph("fresh"))
