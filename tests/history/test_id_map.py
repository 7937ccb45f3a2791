"""A graph depends on what is loaded, and never on how it got there."""

import os
from collections import Counter, defaultdict
from copy import deepcopy
from pathlib import Path
from random import Random

import pytest

from onefold import Graph
from tests.support.builders import exported, in_order, ingest
from tests.support.worlds import WORLDS, Dice, World, people, staff

SEEDS = range(*map(int, os.environ.get("ONEFOLD_SEEDS", "0,1").split(",")))


def skeleton(lines):
    """Ids and edge ends, without the values that the order of rows may decide."""
    return in_order({k: v for k, v in line.items() if k != "properties"} for line in lines)


def rekeyed(world, rng):
    """The same world, with other keys for its people."""
    manifest = deepcopy(world.manifest)
    types = manifest["schema"]["graph"]["vertex_config"]["vertices"]
    kept = {"secondary_identities": types[0]["secondary_identities"][:-1]}
    types[0] = Dice(rng).keyed("person", "mail phone card", *types[0]["properties"], **kept)
    return World(manifest, world.data)


def delete_sources():
    for path in Path().glob("*.jsonl"):
        path.unlink()


@pytest.mark.parametrize("draw", WORLDS)
def test_ids_do_not_depend_on_the_order_of_rows_files_or_resources(draw):
    rng = Random(100)
    world = draw(rng)
    expected = skeleton(world.oracle().lines())
    for files in world.data.values():
        records = [record for file in files.values() for record in file]
        rng.shuffle(records)
        files.update({name: records[i :: len(files)] for i, name in enumerate(files)})
    rng.shuffle(world.manifest["ingestion_model"]["resources"])

    ingest(world.write().manifest)

    assert skeleton(exported()) == expected


@pytest.mark.parametrize("draw", [people, staff])
def test_loading_one_file_a_run_in_any_order_equals_loading_all_at_once(draw):
    rng = Random(201)
    world = draw(rng).write()
    unbound = world.manifest | {"bindings": {}}
    files = [(resource, name) for resource, names in world.data.items() for name in names]

    for resource, name in rng.sample(files, len(files)):
        Graph().ingest(unbound, {resource: name})

    assert world.oracle().differences(exported()) == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("draw", [people, staff])
def test_any_sequence_of_ingest_drop_and_rekey_equals_a_fresh_load_of_what_is_left(draw, seed):
    rng = Random(300 + seed)
    world = draw(rng).write()
    world.manifest["bindings"] = {}
    Graph().ingest(world.manifest, {name: list(files) for name, files in world.data.items()})
    records = {name: [r for f in files.values() for r in f] for name, files in world.data.items()}

    for action in rng.sample(["load", "load", "drop", "rekey", "rekey"], 5):
        resource, name = rng.choice([(r, n) for r, files in world.data.items() for n in files])
        if action == "load":
            name = rng.choice([name, f"{resource}-0.jsonl"])
            world.data[resource][name] = rng.sample(records[resource], 8)
            Graph().ingest(world.write().manifest, {resource: name})
        elif action == "drop":
            del world.data[resource][name]
            Graph().drop(f"{resource}:{name}")
        else:
            delete_sources()
            world = rekeyed(world, rng)
            Graph().ingest(world.manifest, rekey=True)
        assert world.oracle().differences(exported()) == [], action


def heirs(old, new):
    """For each old id, the ids that its records have now."""
    found = defaultdict(set)
    for before, after in zip(old.oracle().fragments, new.oracle().fragments, strict=True):
        if before.id and before.type == "person":
            found[before.id] |= {after.id} - {None}
    return found


def fate(old_id, new_ids, parents):
    if len(new_ids) != 1:
        return "split" if new_ids else "drop"
    [new_id] = new_ids
    return "fuse" if parents[new_id] > 1 else "keep" if new_id == old_id else "move"


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("draw", [people, staff])
def test_plan_foretells_and_the_id_map_records_where_each_vertex_goes(draw, seed):
    rng = Random(400 + seed)
    old = draw(rng).write()
    new = rekeyed(old, rng)
    ingest(old.manifest)
    if seed % 2:
        delete_sources()
    expected = heirs(old, new)
    parents = Counter(id for ids in expected.values() for id in ids)

    effect = Graph().plan(new.manifest).effects["person"]
    summary = ingest(new.manifest, {"rekey": True})

    fates = {name: getattr(effect, name) for name in ("keep", "move", "split", "fuse", "drop")}
    assert Counter(fates) == Counter(fate(*each, parents) for each in expected.items())
    assert (effect.before, effect.after) == (len(expected), summary.vertices["person"].vertices)
    moved = {id: ids or {None} for id, ids in expected.items() if ids != {id}}
    id_map = [(row["old_id"], row["new_id"]) for row in Graph().id_map().to_pylist()]
    assert Counter(id_map) == Counter((id, heir) for id, ids in moved.items() for heir in ids)
    assert summary.moved == len(moved)
