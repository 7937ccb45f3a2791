"""Whole commits: what was read in steps must fold to the graph of a first load."""

import random
from pathlib import Path

import psycopg
import pytest

from onefold import Graph
from tests.loading.samples import append, csv, people
from tests.support.builders import (
    branch,
    edge,
    exported,
    funnel,
    in_order,
    manifest,
    natural,
    saved,
    vertex,
    vertices,
)
from tests.support.command import onefold, write

LINKED = [branch("account"), branch("email", link=True, limit=9)]


def equals_a_first_load(data, store, **options):
    Graph(store).ingest(data, **options)
    return in_order(exported()) == in_order(exported("--store", store))


def test_files_that_grow_and_change_their_names():
    draw = random.Random(1)
    types = [funnel("person", LINKED, "town"), natural("page", "path")]
    data = manifest(
        types, {"events": [vertex("person"), vertex("page")]}, [edge("person", "saw", "page", "at")]
    )

    def some(prefix, choices):
        return draw.choice(["", *(f"{prefix}{n}" for n in range(choices))])

    files = [write(f"events-{n}.csv", "account,email,town,path,at\n") for n in range(3)]
    for step in range(4):
        for file in draw.sample(files, 2):
            for _ in range(5):
                append(file, f"{some('u', 2)},{some('e', 9)},{some('t', 9)},/{step % 3},{step}\n")
        if step % 2:  # a new name also gives it another place in the order
            files.append(Path(files.pop(0)).rename(f"events-{10 - step}b.csv"))
        Graph().ingest(data)
        assert len(Graph().origins()) == 3
    assert equals_a_first_load(data, "first")


def test_a_postgresql_table_with_a_cursor(postgres):
    draw = random.Random(2)
    resource = {"primary_key": ["id"], "pipeline": [vertex("person")]}
    data = manifest([funnel("person", LINKED, "town")], {"people": resource})
    table = {"resource_name": "people", "table_name": "people", "cursor": "changed"}
    data["bindings"] = {"connectors": [table]}
    reading = {"connections": {"": postgres}}
    upsert = """
        INSERT INTO people VALUES (%s, NULL, %s, %s, clock_timestamp())
        ON CONFLICT (id) DO UPDATE
        SET email = excluded.email, town = excluded.town, changed = excluded.changed
    """
    with psycopg.connect(postgres, autocommit=True) as database:
        database.execute(
            "CREATE TABLE people"
            " (id int PRIMARY KEY, account text, email text, town text, changed timestamptz)"
        )
        for step in range(5):
            for _ in range(
                4 if step else 60
            ):  # several rows make one person, whose town is the last
                row = draw.randrange(50), f"e{draw.randrange(8)}", f"t{draw.randrange(99)}"
                database.execute(upsert, row)
            if step == 3:
                database.execute("DELETE FROM people WHERE id = %s", row[:1])
            Graph().ingest(data, **reading)
            assert equals_a_first_load(data, f"first-{step}", **reading)


@pytest.fixture
def shrunk():
    write("people.csv", csv(0, 100))
    onefold("ingest", saved(people()))
    write("people.csv", csv(0, 10))


def test_the_command_refuses_a_loss_until_it_is_accepted(shrunk):
    refused = onefold("ingest", "manifest.yaml", exit_code=1)
    assert "--accept-losses" in refused.stderr
    assert len(vertices()) == 100

    onefold("ingest", "manifest.yaml", "--accept-losses")
    assert len(vertices()) == 10


def test_a_dry_run_prints_the_summary_and_commits_nothing(shrunk):
    done = onefold("ingest", "manifest.yaml", "--accept-losses", "--dry-run")

    assert "10 vertices" in done.stderr
    assert len(vertices()) == 100
