import errno
import io
import json
import random
from itertools import combinations
from pathlib import Path

import networkx
import pytest

from onefold import Graph, OnefoldError, link_entities
from onefold.entities import schemata
from onefold.entities.lattice import narrowest
from onefold.linking.manifest import descent
from tests.entities.samples import as_lines, fragment, parsed
from tests.linking.helpers import firm, groups, linked
from tests.support.command import onefold, write

LEI, OTHER_LEI = "529900T8BM49AURSDO55", "5299000J2N45DDNE4Y28"


def test_entities_merge_and_every_reference_follows():
    entities, summary = linked(
        [
            firm("r1", "OLD-1", "0451", name=["Alder Ltd"]) | {"datasets": ["register"]},
            firm("r2", "0451", country="de", name=["Alder Ltd"], parent=["k1", "r1"]),
            fragment("k1", "LegalEntity", registrationNumber=["04 51"], parent=["r1"]),
            fragment("k1", "LegalEntity", jurisdiction=["GB"]) | {"datasets": ["leak"]},
            fragment("k2", name=["Alder Ltd"], notes=["k1"]),
            fragment("k3", "Directorship", director=["k2"], organization=["k1"]),
        ]
    )
    assert groups(entities) == ["k1 r1", "k2", "k3", "r2"]
    assert entities["r1"] == {
        "id": "r1",
        "schema": "Company",
        "referents": ["k1"],
        "datasets": ["register", "leak"],
        "properties": {
            "name": ["Alder Ltd"],
            "registrationNumber": ["OLD-1", "0451", "04 51"],
            "jurisdiction": ["gb", "GB"],
        },
    }
    assert entities["r2"]["properties"]["parent"] == ["r1"]
    assert entities["k3"]["properties"] == {"director": ["k2"], "organization": ["r1"]}
    assert entities["k2"]["properties"]["notes"] == ["k1"]
    assert (summary.fragments, summary.ids, summary.entities) == (6, 5, 4)
    assert summary.notices == ["dropped 1 reference of an entity to itself, such as 'k1'"]


def test_what_is_in_doubt_stays_apart():
    junk = [firm(f"junk{n}", "12345", name=[f"Firm {n}"]) for n in range(6)]
    entities, summary = linked(
        [
            *junk,
            *(firm(f"blank{n}", text) for n, text in enumerate(["n/a", "000", "TBD", ""] * 2)),
            firm("lei1", "7", leiCode=[LEI]),
            firm("lei2", "7", leiCode=[OTHER_LEI]),
            firm("person", "8", schema="Person"),
            firm("between", "8", "9", schema="LegalEntity"),
            firm("company", "9"),
            firm("body", "10", schema="PublicBody"),
            firm("rival", "10"),
        ]
    )
    assert len(entities) == summary.ids == 21
    assert summary.notices[0] == "not linked: 3 shared values and 1 chain"
    assert "12345" in summary.notices[1]


def test_schemata_that_agree_in_descent_have_a_narrowest():
    for one, other in combinations(schemata(), 2):
        if all(a == b for a, b in zip(descent(one), descent(other), strict=False)):
            assert narrowest(frozenset([one, other]))


def test_ids_that_a_key_would_change_stay_distinct():
    ids = [
        "a",
        " a",
        "a ",
        "é",
        "e\u0301",
        "null",
        "none",
        "NaN",
        "-",
        "0000000",
        "1.2E+15",
        "%20a",
    ]
    ids += ['q"\\', "'; --", "\u200b", "a\nb", "\0", "1.23457E15", "[1]"]
    fragments = [firm(one, str(n + 1)) for n, one in enumerate(ids)]
    fragments += [firm(f"twin{n}", str(n + 1)) for n in range(len(ids))]
    entities, _ = linked(fragments)
    assert [entities[one]["referents"] for one in ids] == [[f"twin{n}"] for n in range(len(ids))]


def test_seeded_entities_give_the_components_of_their_numbers(monkeypatch):
    monkeypatch.setattr("onefold.entities.workers.WORTH_STARTING", 2)
    monkeypatch.setattr("onefold.entities.lines.CHUNK_BYTES", 2000)
    chance, fragments, shared = random.Random(1), [], networkx.Graph()
    for n in range(600):
        numbers = [str(chance.randint(1, 500)) for _ in range(chance.randrange(3))]
        country = chance.choice(["gb", "ie"])
        fragments.append(firm(f"f{n}", *numbers, country=country))
        fragments.append(fragment(f"s{n}", "Sanction", entity=[f"f{n}"]))
        shared.add_edges_from((n, node) for node in [n, *((country, one) for one in numbers)])
    entities, _ = linked(fragments)
    sets = [sorted(n for n in s if type(n) is int) for s in networkx.connected_components(shared)]
    assert len(entities) == 600 + len(sets) < 1100
    for first, *others in sets:
        assert entities[f"f{first}"]["referents"] == [f"f{n}" for n in others]
        assert all(entities[f"s{n}"]["properties"]["entity"] == [f"f{first}"] for n in others)
    assert linked(entities.values())[0] == entities


def test_an_earlier_result_takes_in_its_old_ids():
    old = [f"old{n}" for n in range(1500)]
    entities, _ = linked(
        [
            fragment("kept", name=["A"]) | {"referents": [*old, "gone"]},
            *(fragment(one) for one in old),
            fragment("s", "Sanction", entity=["gone", "unknown"]),
        ]
    )
    assert entities.keys() == {"kept", "s"}
    assert entities["s"]["properties"] == {"entity": ["kept", "unknown"]}


def test_no_entity_and_no_identifier_are_fine_and_too_many_are_refused():
    assert linked([])[0] == {}
    assert groups(linked([fragment("a"), fragment("b")])[0]) == ["a", "b"]
    with pytest.raises(OnefoldError, match="more: 'big'"):
        linked([firm("big", *map(str, range(1, 10_002)))])


def test_the_printed_rules_can_be_replaced():
    rules = onefold("link", "--print-rules").stdout + "  - {id: mail, fields: [email]}\n"
    mails = ["x@a.org", "x@a.org", "n/a", "n/a"]
    text = as_lines(fragment(f"p{n}", email=[mail]) for n, mail in enumerate(mails))
    result = onefold("link", "--rules", write("rules.yaml", rules), stdin=text)
    assert result.stderr == "4 ids -> 3 entities\n"
    bad = "branches:\n- {id: a, fields: [emial]}\n- {id: b, fields: [name]}\n"
    bad += "- {id: id, fields: [isin]}"
    message = onefold("link", "--rules", write("bad.yaml", bad), stdin=text, exit_code=1).stderr
    assert "line 2: unknown property 'emial'" in message and "names alone never" in message
    assert "line 4" in message


def test_junk_links_nothing_as_its_source_spells_it():
    rules = "branches:\n- {id: old, fields: [referents]}\n- {id: n, fields: [registrationNumber], "
    rules = write("rules.yaml", rules + 'ignore: ["12-34 5", "9.9*", "-*"]}')
    numbers = ["12-34 5", "9.98", "1.23457E+15", "7-7"] * 2
    fragments = [firm(f"f{n}", text) | {"referents": [""]} for n, text in enumerate(numbers)]
    assert linked(fragments, rules=rules)[0].keys() == {f"f{n}" for n in range(7)}


def test_a_store_keeps_the_graph_and_its_decisions():
    fragments = [
        firm("a", "1", name=["Ash Ltd"]),
        firm("b", "1", name=["Ash Limited"]),
        firm("c", "2", name=["Cedar Ltd"], parent=["b", "absent"]),
        fragment("d", "Company", name=["Cedar"]),
    ]
    assert groups(linked(fragments, store="s")[0]) == ["a b", "c", "d"]
    graph = Graph("s")
    ash = graph.get("entity", id="b")
    assert ash.properties["name"] == ["Ash Ltd", "Ash Limited"]
    assert graph.edges("parent")["_target"].to_pylist() == [ash.id]
    assert "registrationNumber=1" in onefold("explain", "--store", "s", "id=b").stdout
    onefold("decide", "apart", "--store", "s", "id=a", "vs", "id=b")
    onefold("decide", "same", "--store", "s", "id=c", "vs", "id=d")
    fragments.append(fragment("e", "Person", wikidataId=["Q1"]))
    entities, _ = linked(fragments[::-1], store="s", write_resolver="out.ijson")
    assert groups(entities) == ["a", "b", "c d", "e"]
    written = [line[:3] for line in parsed(Path("out.ijson").read_text())]
    assert written == [["d", "c", "positive"], ["a", "b", "negative"]]


def test_match_does_not_take_entities_of_one_schema_for_one():
    seats = [fragment(f"seat-{n}", "Directorship", director=[f"p{n}"]) for n in range(60)]
    linked([*seats, fragment("p0", name=["Ida Alder"]), firm("f", "1")], store="s")
    assert onefold("match", "--store", "s").stdout.strip().splitlines()[1:] == []


class FullStream(io.BytesIO):
    def write(self, data):
        raise OSError(errno.ENOSPC, "No space left on device")


def test_a_run_that_fails_late_leaves_the_store_as_it_was():
    fragments = [firm("a", "1"), firm("b", "2"), fragment("p")]
    with pytest.raises(OSError, match="No space"):
        link_entities(fragments, FullStream(), store="s")
    assert not Path("s").exists()
    link_entities(fragments, "out.ijson", store="s")
    before = Graph("s").log(), Graph("s").records(), Path("out.ijson").read_text()
    fragments.append(firm("c", "1"))
    conflict = write("r.ijson", '["p", "a", "positive"]')
    with pytest.raises(OnefoldError, match="given as Company and Person"):
        link_entities(fragments, "out.ijson", store="s", resolver=conflict, write_resolver="w")
    assert before == (Graph("s").log(), Graph("s").records(), Path("out.ijson").read_text())
    assert not Graph("s").decisions() and not Path("w").exists()


def test_a_store_is_as_private_as_its_input():
    path = write("in.ijson", as_lines([firm("a", "1")]))
    path.chmod(0o600)
    link_entities(path, "out.ijson", store="s")
    assert Path("s").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "options",
    [
        "--rules kept -o kept",
        "--resolver kept -o ./kept",
        "--write-resolver kept -o kept",
        "-i kept --write-resolver kept",
    ],
)
def test_no_output_replaces_another_file_of_the_run(options):
    kept = write("kept", as_lines([firm("a")]))
    assert "also uses kept" in onefold("link", *options.split(), stdin="", exit_code=1).stderr
    assert parsed(kept.read_text())[0]["id"] == "a"


def test_the_counts_as_json_tell_of_schemata_in_plain_words():
    write("in.ijson", as_lines([firm("a", "8"), firm("b", "8", schema="Person"), firm("c", "9")]))
    onefold("link", "-i", "in.ijson", "--json", exit_code=2)
    summary = json.loads(onefold("link", "-i", "in.ijson", "-o", "out.ijson", "--json").stdout)
    assert summary["entities"] == 3
    assert summary["notices"][1].endswith("would join schemata that exclude each other")


def test_a_forgotten_entity_that_is_still_in_the_input_is_told_of():
    fragments = [firm("a", "8"), firm("b", "8"), firm("c", "9")]
    assert linked(fragments, store="kept")[1].notices == []
    Graph("kept").forget("entity", {"id": "a"})
    entities, summary = linked(fragments, store="kept")
    assert groups(entities) == ["a", "b", "c"] and "2 forgotten" in summary.notices[0]
    assert Graph("kept").vertices("entity").num_rows == 1
