"""Merge files as people save them and as they spoil them, and what the result declares."""

import copy
import os
import random
import subprocess
import sys

import pytest

from onefold.errors import OnefoldError
from onefold.manifest import dump_manifest, load_manifest
from onefold.union import merge_manifests, preview_merge
from tests.support.command import write
from tests.union.sides import EXAMPLES, data, side

SIDES = [EXAMPLES / "union" / name for name in ("workshop.yaml", "telemetry.yaml")]
OP = EXAMPLES / "union" / "merge.yaml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_line_ends_and_byte_order_marks(encoding):
    path = write("my files/merge.yaml", OP.read_text().replace("\n", "\r\n").encode(encoding))
    assert merge_manifests(*SIDES, path) == merge_manifests(*SIDES, OP)


def test_unknown_keys_are_named_with_their_lines():
    text = OP.read_text().replace("into: Machine", "intoo: Machine").replace("{input", "{inptu", 1)
    with pytest.raises(OnefoldError) as refusal:
        merge_manifests(*SIDES, write("merge.yaml", text))
    assert "line 4: unknown key 'intoo'; did you mean 'into'?" in str(refusal.value)
    assert "line 10: unknown key 'inptu'; did you mean 'input'?" in str(refusal.value)


def test_an_empty_file_is_refused():
    with pytest.raises(OnefoldError, match=r"merge\.yaml: is empty"):
        merge_manifests(*SIDES, write("merge.yaml", ""))


def test_the_output_is_the_same_on_every_run():
    command = [sys.executable, "-m", "onefold", "merge", *SIDES, "--op", OP]
    outputs = {
        subprocess.run(
            command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True
        ).stdout
        for seed in "12"
    }
    assert outputs == {dump_manifest(merge_manifests(*SIDES, OP)).encode()}


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.parametrize(
    "files", [("union", "workshop", "telemetry"), ("router-union", "inventory", "warranty")]
)
def test_a_spoilt_merge_file_is_merged_or_refused(files):
    folder, rng = EXAMPLES / files[0], random.Random(5)
    sides = [load_manifest(folder / f"{name}.yaml") for name in files[1:]]
    sound = data((folder / "merge.yaml").read_text())
    words = [key for _, key in places(sound) if isinstance(key, str)]
    words += ["derive", "derive_at", "when", "tag", "sep", "origins", "renames", "retire", "id", ""]
    junk = [None, 7, True, [], {}, [[]], [None], *words, *(at[key] for at, key in places(sound))]
    outcomes = set()
    for _ in range(300):
        op = copy.deepcopy(sound)
        for _ in range(rng.randint(1, 2)):
            node, key = rng.choice(list(places(op)))
            if isinstance(node, dict) and rng.random() < 0.4:
                node[rng.choice(words)] = node.pop(key)
            else:
                node[key] = copy.deepcopy(rng.choice(junk))
        try:
            load_manifest(data(dump_manifest(preview_merge(*sides, op).manifest())))
            outcomes.add("merged")
        except OnefoldError as error:
            outcomes.add(type(error).__name__)
    assert outcomes == {"merged", "ManifestError", "MergeError"}


def test_manifests_without_bindings_or_resources():
    weights = ({"name": "w", "type": kind} for kind in ("INT", "FLOAT"))
    left, right = (
        {"schema": side(name, {"T": {"identity": "k", "properties": [next(weights)]}})["schema"]}
        for name in ("a+b", "b+c")
    )
    left["schema"]["metadata"]["version"], right["schema"]["metadata"]["version"] = "2.3.1", "1.10"
    op = """
    name_conflict: union_right
    target_namespace: plant
    field_types: {vertices: {T: {w: {type: double}}}}
    """
    assert merge_manifests(left, right, data(op)).to_data() == data("""
    schema:
      metadata: {name: a+b+c, version: 2.4.1}
      graph:
        vertex_config:
          vertices: [{name: T, properties: [{name: w, type: DOUBLE}, k], identity: [k]}]
      db_profile: {target_namespace: plant}
    """)


def test_prefix_right_follows_every_name():
    def manifest(foo):
        vertex = {"identity": "k", "properties": [{"name": "w", "keep": {"prefer": "rows"}}]}
        transforms = [{"name": "clean", "foo": foo, "input": "k"}]
        steps = "[call: {use: clean}, vertex: T]"
        bindings = """
        connectors: [{name: db, table_name: t}]
        resource_connector: [{resource: rows, connector: db}]
        """
        found = side("s", {"T": vertex}, {"rows": steps}, transforms=transforms)
        return found | {"bindings": data(bindings)}

    op = {"name_conflict": "prefix_right"}
    union = merge_manifests(manifest("try_int"), manifest("normalize_label"), op)
    call = union.resources["r_rows"].pipeline[0].call
    assert union.ingestion_model.resolved(call).foo == "normalize_label"
    assert union.vertices["r_T"].fields["w"].keep.prefer == ("r_rows",)
    assert [c.name for c in union.bindings.connectors_of("r_rows")] == ["r_db"]
