"""A manifest is read as it was meant, or refused with all its faults and their lines."""

import json
from copy import deepcopy
from pathlib import Path
from random import Random

import pytest
import yaml

import onefold
from onefold import ManifestError, OnefoldError, dump_manifest, load_manifest
from onefold.manifest.document import dump_yaml, parse_yaml
from tests.support.builders import ingest, items, saved, vertices, write
from tests.support.worlds import WORLDS

TEXT = """\
schema:
  metadata: {name: club}
  graph:
    vertex_config:
      vertices:
        - name: member
          properties: [name, {name: age, type: INT, keep: max}]
          identity: [number]
        - {name: town, identity: [code]}
    edge_config:
      edges:
        - {source: member, target: town, relation: lives_in}
ingestion_model:
  resources:
    - name: members
      pipeline:
        - call: {foo: normalized_key, input: name}
        - vertex: member
        - {vertex: town, from: {code: home}}
        - edge: {from: member, to: town}
bindings:
  connectors:
    - {resource_name: members, regex: '^members'}
"""


def faults(*edits):
    text = TEXT
    for old, new in edits:
        text = text.replace(old, new, 1)
    with pytest.raises(ManifestError) as caught:
        load_manifest(write("manifest.yaml", text))
    return caught.value.faults


@pytest.mark.parametrize(
    ("old", "new", "line", "word"),
    [
        ("identity: [number]", "identiy: [number]", 8, "'identity'"),
        ("type: INT", "type: INTT", 7, "'INT'"),
        ("type: INT", "type: LIST", 7, "item_type"),
        ("keep: max", "keep: maxi", 7, "'max'"),
        ("keep: max", "keep: {latest: nmae}", 7, "'name'"),
        ("keep: max", "keep: {prefer: [member]}", 7, "'members'"),
        ("target: town", "target: twon", 12, "'town'"),
        ("normalized_key", "normalised_key", 17, "'normalized_key'"),
        ("input: name", "input: name, params: {casefld: false}", 17, "'casefold'"),
        ("- vertex: member", "- vertex: membr", 18, "'member'"),
        ("{code: home}", "{cod: home}", 19, "'code'"),
        ("to: town", "to: town, relation: live_in", 20, "'lives_in'"),
        ("resource_name: members", "resource_name: member", 23, "'members'"),
        ("'^members'", "'*.csv'", 23, "regular expression"),
        ("  graph:", "  metadata: {}\n  graph:", 3, "line 2"),
        ("  graph:", "\tgraph:", 3, "spaces"),
        ("{name: club}", "!!python/object/apply:os.getcwd []", 2, "tag"),
        ("identity: [code]", "identity: [code], blank: true", 9, "'blank'"),
        ("to: town", "to: town, emit_inverse: true", 20, "'emit_inverse'"),
        ("normalized_key", "standardize", 17, "'standardize'"),
    ],
)
def test_a_fault_has_its_file_its_line_and_a_way_out(old, new, line, word):
    found = faults((old, new))

    assert (found[0].file, found[0].line) == ("manifest.yaml", line)
    assert word in found[0].message


def test_all_faults_come_at_once():
    found = faults(("type: INT", "type: INTT"), ("code: home", "cod: home"), ("regex:", "regexp:"))

    assert {fault.line for fault in found} == {7, 19, 23}


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-16"),
        "---\n" + TEXT.replace("\n", "  # né\n\n"),
        TEXT.replace("schema:", "graph_schema:").replace(" graph:", " core_schema:"),
        TEXT.replace("pipeline:", "apply:").replace("from: {", "from_doc: {"),
        TEXT.replace("edge: {from: member, to: town}", "{source: member, target: town}"),
        TEXT.replace("edge: {from: member, to: town}", "{type: edge, from: member, to: town}"),
        TEXT.replace("edge: {from", "create_edge: {from").replace("INT", "int"),
    ],
    ids=["windows", "utf-16", "comments", "blocks", "keys", "flat", "typed", "old"],
)
def test_other_spellings_give_the_same_manifest(content):
    other, plain = (load_manifest(write("manifest.yaml", text)) for text in (content, TEXT))

    assert dump_manifest(other) == dump_manifest(plain)


def test_names_that_look_like_booleans_or_numbers_stay_as_written():
    text = (
        json.dumps(items("NO", "007", "1.10", "on", "true"))
        .replace('"', "")
        .replace("^items[-.]", "csv")
    )

    ingest(write("manifest.yaml", text), items="id,NO,007,1.10,on,true\n1,a,b,c,d,e\n")

    assert vertices()["1"] == {
        "id": "1",
        "NO": "a",
        "007": "b",
        "1.10": "c",
        "on": "d",
        "true": "e",
    }


@pytest.mark.parametrize("draw", WORLDS)
def test_a_dumped_manifest_reads_back_the_same(draw):
    loaded = load_manifest(draw(Random(0)).manifest)

    assert load_manifest(write("again.yaml", dump_manifest(loaded))).to_data() == loaded.to_data()


JUNK = [
    None,
    True,
    -1,
    2**70,
    1.5,
    "",
    "x",
    "a.b",
    "'",
    [],
    [[]],
    [None],
    ["x", "x"],
    {},
    {"x": {}},
]


def places(data):
    """Each container in some data, with each of its keys."""
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def mangled(data, rng):
    data = deepcopy(data)
    spots = list(places(data))
    (holder, key), (other, other_key) = rng.sample(spots, 2)
    match rng.randrange(4):
        case 0:
            del holder[key]
        case 1:
            holder[key] = deepcopy(rng.choice(JUNK))
        case 2 if isinstance(holder, dict) and isinstance(other, dict):
            holder[other_key] = deepcopy(other[other_key])
        case _:
            alike = [d[k] for d, k in spots if type(d[k]) is type(holder[key])]
            holder[key] = deepcopy(rng.choice(alike))
    return data


def is_accepted(function, *arguments):
    """False for a refusal. Any other exception fails the test."""
    try:
        function(*arguments)
    except OnefoldError:
        return False
    return True


@pytest.mark.parametrize("draw", WORLDS)
def test_a_mangled_manifest_is_run_or_refused_and_never_crashes(draw):
    rng = Random(draw.__name__)
    world = draw(rng).write()
    mutants = [mangled(world.manifest, rng) for _ in range(60)]

    valid = [data for data in mutants if is_accepted(onefold.plan, world.manifest, data)]
    ran = [data for data in valid[:3] if is_accepted(onefold.inspect, saved(data))]

    assert 0 < len(ran) <= len(valid) < len(mutants)


def test_mangled_yaml_is_read_or_refused_and_never_crashes():
    rng, accepted = Random(0), []
    marks = [
        *"\0\t\n:-[]{}&*!|>'\"%@`#?,",
        "<<: ",
        "!!int ",
        "!!binary ",
        "\n---\n",
        '"\\ud800"',
        "&a ",
        "*a",
    ]
    for _ in range(150):
        at = rng.randrange(len(TEXT))
        write("manifest.yaml", TEXT[:at] + rng.choice(marks) + TEXT[at + rng.randrange(3) :])
        accepted.append(is_accepted(load_manifest, Path("manifest.yaml")))

    assert set(accepted) == {True, False}


def test_written_yaml_means_the_same_to_readers_of_the_older_version():
    texts = [
        "no",
        "on",
        "Off",
        "y",
        "1:30",
        "010",
        "0o10",
        "~",
        "1e3",
        "=",
        "<<",
        "2020-01-02",
        "a",
    ]
    data = {"texts": texts, "keys": {"nested": dict.fromkeys(texts, "no")}}

    written = dump_yaml(data)

    assert yaml.safe_load(written) == parse_yaml(written) == data


def test_a_link_overrides_its_step_even_with_a_default_and_after_a_dump():
    links = "[{to: town, strict_edge_types: no}, {target: town}]"
    step = f"{{from: member, strict_edge_types: yes, links: {links}}}"
    loaded = load_manifest(write("m.yaml", TEXT.replace("{from: member, to: town}", step)))

    for manifest in (loaded, load_manifest(parse_yaml(dump_manifest(loaded)))):
        steps = manifest.resources["members"].pipeline[-1].each()
        assert [(step.source, step.target, step.strict_edge_types) for step in steps] == [
            ("member", "town", False),
            ("member", "town", True),
        ]


def test_bindings_name_the_connection_of_unlisted_connectors():
    manifest = load_manifest(write("m.yaml", TEXT + "  conn_proxy: shop\n"))

    assert manifest.bindings.connection_of(manifest.bindings.connectors[0]) == "shop"
