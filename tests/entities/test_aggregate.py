import io
import json
import random
import subprocess
import sys
from functools import partial
from itertools import permutations
from pathlib import Path
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from onefold.cli.main import cli
from onefold.entities import (
    aggregate,
    aggregation,
    grouping,
    lattice,
    lines,
    merged_entities,
    partitions,
    piles,
    schemata,
    shelves,
)
from onefold.errors import OnefoldError
from tests.entities.samples import (
    as_lines,
    comparable,
    fragment,
    parsed,
    peak_bytes,
    random_fragments,
)
from tests.support.command import onefold, write

SIGNATURE = "." + "ab" * 20


def aggregated(fragments, *options):
    return parsed(onefold("aggregate", *options, stdin=as_lines(fragments)).stdout)


def limit_memory(monkeypatch, limit):
    monkeypatch.setattr("onefold.entities.memory._SURE_BYTES", limit)
    monkeypatch.setattr("onefold.engine.memory.available_bytes", lambda: limit)


def test_the_schema_table_is_what_the_package_says():
    model = pytest.importorskip("followthemoney").model
    assert json.loads(lattice.TABLE.read_text()) == lattice.describe_model(), (
        "run scripts/generate_schemata.py"
    )
    for theirs in model:
        ours = schemata()[theirs.name]
        assert ours.lineage == theirs.names
        assert ours.edge == ((theirs.edge_source, theirs.edge_target) if theirs.edge else None)
        assert {name: (p.type, p.format, p.stub) for name, p in ours.properties.items()} == {
            name: (p.type.name, p.format, p.stub) for name, p in theirs.properties.items()
        }


@pytest.mark.parametrize("command", ["aggregate", "sorted-aggregate"])
def test_random_fragments_merge_as_in_ftm(ftm, small_batches, command):
    fragments = random_fragments(1, 1500, signed=command == "aggregate")
    if command == "sorted-aggregate":
        fragments[:1000] = sorted(fragments[:1000], key=lambda one: one["id"])
    ours = parsed(onefold(command, stdin=as_lines(fragments)).stdout)
    theirs = parsed(ftm(command, stdin=as_lines(fragments)))
    assert list(map(comparable, ours)) == list(map(comparable, theirs))


def test_spilling_changes_neither_entities_nor_order_nor_line_numbers(monkeypatch, small_batches):
    text = as_lines(random_fragments(2, 2000, signed=True))
    in_memory = onefold("aggregate", stdin=text).stdout
    monkeypatch.setattr("onefold.entities.memory._SURE_BYTES", 50_000)
    monkeypatch.setattr("onefold.engine.memory.available_bytes", lambda: 100_000)
    spilled = Mock(wraps=aggregation.merged_in_partitions)
    monkeypatch.setattr(aggregation, "merged_in_partitions", spilled)
    assert onefold("aggregate", stdin=text).stdout == in_memory and spilled.called
    bad = text + as_lines([fragment("e-1", name=[7])])
    assert "line 2001" in onefold("aggregate", stdin=bad, exit_code=1).stderr


@pytest.mark.parametrize("command", ["aggregate", "sorted-aggregate", "store aggregate"])
def test_blank_lines_change_nothing_in_many_batches(small_batches, command):
    texts = as_lines(random_fragments(3, 300)).splitlines()
    padded = "\n" * 3000 + "\r\n\n\ufeff ".join(texts) + " \n" * 3000
    run = partial(onefold, *command.split())
    assert run(stdin=padded).stdout == run(stdin="\n".join(texts)).stdout != ""
    assert run(stdin="\n" * 3000).stdout == ""


def test_documents_pass_to_a_stream_within_the_limit(monkeypatch):
    documents = (fragment(f"e{i}", "PlainText", bodyText=["x" * 10**5]) for i in range(600))
    path = write("in.json", as_lines(documents))
    limit_memory(monkeypatch, 5_000_000)
    with Path("out.json").open("wb") as stream:
        assert peak_bytes(lambda: aggregate(path, stream)) < path.stat().st_size / 2
    assert [e["id"] for e in parsed(Path("out.json").read_text())] == [f"e{i}" for i in range(600)]


def test_partitions_that_are_too_large_are_divided_within_the_limit(monkeypatch, small_batches):
    limit, names = 1_500_000, [f"n{i}" for i in range(20)]
    path = write("in.json", as_lines(fragment(f"e{i % 2000}", name=names) for i in range(2500)))
    aggregate(path, "whole.json")
    limit_memory(monkeypatch, limit)
    monkeypatch.setattr(partitions, "PARTITIONS", 2)
    monkeypatch.setattr(partitions, "_PARTS", 8)
    monkeypatch.setattr(shelves, "_HELD_BYTES", 1000)
    assert peak_bytes(lambda: aggregate(path, "divided.json")) < limit
    assert Path("divided.json").read_bytes() == Path("whole.json").read_bytes()


def test_divided_partitions_keep_a_large_entity_and_count_every_conflict(monkeypatch):
    fragments = [fragment("large", name=[f"n{i}"]) for i in range(500)]
    fragments += [fragment(f"e{i}", kind) for kind in ("Person", "Company") for i in range(300)]
    expected = aggregated(fragments, "--on-conflict", "skip")
    limit_memory(monkeypatch, 100_000)
    monkeypatch.setattr(partitions, "PARTITIONS", 4)
    monkeypatch.setattr("onefold.entities.memory._BYTES_PER_WORKER", 1)
    assert aggregated(fragments, "--on-conflict", "skip") == expected
    refused = onefold("aggregate", stdin=as_lines(fragments), exit_code=1)
    assert "300 entities have" in refused.stderr and not refused.stdout


def test_shelves_need_no_memory_for_each_block(monkeypatch):
    monkeypatch.setattr(shelves, "_HELD_BYTES", 1000)
    with shelves.Shelves() as store:
        assert peak_bytes(lambda: any(store.put(n % 2, b"%d" % n) for n in range(5000))) < 50_000
        assert list(map(int, store.blocks(1))) == list(range(1, 5000, 2))


def test_a_killed_run_leaves_no_copy_of_its_input(monkeypatch, tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    command = [sys.executable, "-m", "onefold", "aggregate"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        # This is far more than a pipe holds, so most of it has been read when the call returns.
        process.stdin.write(as_lines([fragment("a", name=["x" * 10**4])]).encode() * 500)
        process.stdin.flush()
        process.kill()
    assert process.returncode == -9 and not list(folder.iterdir())


def test_ids_that_share_a_hash_stay_apart_and_whole(monkeypatch):
    fragments = random_fragments(7, 1500)
    expected = sorted(aggregated(fragments), key=lambda entity: entity["id"])
    monkeypatch.setattr(aggregation, "_WORTH_GROUPING", 0)
    monkeypatch.setattr(grouping, "BATCH_BYTES", 1000)
    monkeypatch.setattr(piles, "hash", lambda text: hash(text) % 50, raising=False)
    assert sorted(aggregated(fragments), key=lambda entity: entity["id"]) == expected


def test_a_small_run_loads_no_engine():
    script = (
        "import sys; from onefold.entities import merged_entities as m;"
        "assert list(m([{'id': 'a', 'schema': 'Person'}])) and 'duckdb' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_values_keep_their_first_order_in_an_entity_of_many_fragments():
    names = [f"n{i}" for i in range(50_000)]
    (entity,) = merged_entities(fragment("a", name=[name, "n0"]) | {"n": name} for name in names)
    assert entity["properties"]["name"] == entity["n"] == names


@pytest.mark.parametrize("order", list(permutations(["Organization", "Asset", "Company"])))
def test_schemata_narrow_in_any_order(order):
    (entity,) = aggregated(fragment("a", schema, amount=["1"]) for schema in order)
    assert (entity["schema"], entity["properties"]) == ("Company", {"amount": ["1"]})


def test_a_conflict_is_refused_or_settled():
    fragments = [
        fragment("ok"),
        fragment("x", "Thing"),
        fragment("x", "Company", name=["X"]),
        fragment("x", birthDate=["1990"]),
    ]
    refused = onefold("aggregate", stdin=as_lines(fragments), exit_code=1)
    assert "'x' is given as Company and Person" in refused.stderr and not refused.stdout
    assert [e["id"] for e in aggregated(fragments, "--on-conflict", "skip")] == ["ok"]
    settled = onefold("aggregate", "--on-conflict", "ancestor", stdin=as_lines(fragments))
    assert parsed(settled.stdout)[1]["schema"] == "LegalEntity"
    assert "dropped 1 value of 'birthDate'" in settled.stderr


def test_only_a_signature_is_cut_from_ids():
    ids = ["a.1", "a.2", "p_1", "é", 'q"', "a.1" + SIGNATURE, SIGNATURE]
    entities = aggregated(fragment(one, parent=["b.c", "b.c" + SIGNATURE]) for one in ids)
    assert [entity["id"] for entity in entities] == [*ids[:5], SIGNATURE]
    assert entities[0]["properties"] == {"parent": ["b.c"]}


def test_one_entity_is_a_source_and_a_text_stream_is_refused():
    assert [entity["id"] for entity in merged_entities(fragment("a"))] == ["a"]
    for source, output in ((io.StringIO("{}"), "out.json"), (fragment("a"), io.StringIO())):
        with pytest.raises(OnefoldError, match="binary stream"):
            aggregate(source, output)


def test_an_unbuffered_stream_that_takes_part_of_a_write_gets_everything():
    class Interrupted(io.FileIO):
        def write(self, data):
            return super().write(data[:10])

    with Interrupted("out.json", "w") as stream:
        aggregate([fragment("a"), fragment("b")], stream)
        assert not stream.closed
    assert [entity["id"] for entity in parsed(Path("out.json").read_text())] == ["a", "b"]


def test_the_id_is_written_first():
    (entity,) = aggregated([{"schema": "Person", "id": "a"}])
    assert next(iter(entity)) == "id"


def test_the_commonest_caption_wins_and_objects_merge():
    (entity,) = aggregated(fragment("a") | {"caption": c, "at": {"c": c}} for c in "ABB")
    assert (entity["caption"], entity["at"]) == ("B", [{"c": "A"}, {"c": "B"}])


def test_a_repeated_line_counts_each_time():
    twice = fragment("a" + SIGNATURE * 2, name=["A"]) | {"caption": "B", "n": 1}
    fragments = [twice | {"caption": "A"}, twice, *[fragment("b") | {"n": 1}] * 2, twice]
    first, second = aggregated(fragments)
    assert (first["id"], first["caption"]) == ("a" + SIGNATURE, "B")
    assert (first["properties"], second["n"]) == ({"name": ["A"]}, [1])


@pytest.mark.parametrize("command", ["aggregate", "store aggregate", "link"])
def test_a_long_number_in_the_context_keeps_its_digits(command):
    one = fragment("a", "Company", leiCode=["1"]) | {"n": {"of": 10**30 + 1}}
    text = onefold(*command.split(), stdin=as_lines([one, one | {"id": "b"}])).stdout
    assert str(10**30 + 1) in text


def test_true_is_not_one():
    (entity,) = aggregated(fragment("a") | {"n": n} for n in (1, True, 1, "1"))
    assert json.dumps(entity["n"]) == '[1, true, "1"]'


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_files_as_they_are_saved_merge_in_place(ending):
    texts = ['\ufeff{"id":"7","schema":"Person"}', "", " \t"]
    texts += ['{"schema":"Person","id":7,"properties":{"name":"Al"}}']
    path = write("a b.json", ending.join(texts))
    twice = write("b.json", '{"id":"x","schema":"Person","properties":{"name":["Bo"]},"id":"7"}')
    onefold("aggregate", "-i", path, "-i", twice, "-o", path)
    assert [e["properties"] for e in parsed(path.read_text())] == [{"name": ["Al", "Bo"]}]


@pytest.mark.parametrize("command", ["aggregate", "sorted-aggregate", "store aggregate"])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b'{"id": "b", "schema": "Person"', "not valid JSON"),
        (b'{"schema": "Person"}', "no 'id'"),
        (b'{"id": "b", "schema": "Persn"}', "did you mean 'Person'"),
        (b'{"id": "b", "schema": "Person", "properties": {"name": [1]}}', "must be text"),
        (b'{"id": "\xe9", "schema": "Person"}', "UTF-8"),
        (b"[]", "one JSON object"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_written(command, line, words):
    good = write("good.json", as_lines([fragment("a")]))
    bad = write("bad.json", good.read_bytes() + b"\n" + line)
    result = onefold(*command.split(), "-i", good, "-i", bad, "-o", good, exit_code=1)
    assert "bad.json, line 3" in result.stderr and words in result.stderr
    assert parsed(good.read_text()) == [fragment("a")]


def test_a_line_past_the_limit_is_refused(monkeypatch, small_batches):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 5000)
    text = as_lines([fragment("a"), fragment("b", name=["x" * 9000])])
    assert "line 2: the line is longer" in onefold("aggregate", stdin=text, exit_code=1).stderr


def test_malformed_fragments_never_give_a_traceback():
    chance, codes = random.Random(3), set()
    odd = [None, 1, 1.5, True, "", "x", [], [None], [[]], {}, {"name": None}, {"name": [{}]}]
    odd.append(json.loads("[" * 300 + "]" * 300))
    keys = ["id", "schema", "properties", "caption", "datasets", "first_seen", "other"]
    for _ in range(300):
        text = as_lines(fragment("a") | {chance.choice(keys): chance.choice(odd)} for _ in "12")
        command = chance.choice([["aggregate"], ["sorted-aggregate"], ["store", "aggregate"]])
        codes.add(CliRunner().invoke(cli, command, text, catch_exceptions=False).exit_code)
    assert codes == {0, 1}


def test_a_closed_pipe_ends_quietly():
    path = write("in.json", as_lines(fragment(f"e{i}") for i in range(20_000)))
    command = [sys.executable, "-m", "onefold", "aggregate", "-i", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b'"e0"' in process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
