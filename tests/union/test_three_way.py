"""Two people change one manifest."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from onefold.manifest import load_manifest
from onefold.union import MergeError, merge3
from tests.support.command import onefold, write
from tests.union.sides import EXAMPLES, data, side

BASE = (EXAMPLES / "union" / "workshop.yaml").read_text()


def edited(*edits):
    text = BASE
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return text


def merged_texts(*texts, options=(), exit_code=0):
    files = map(write, ("base.yaml", "left.yaml", "right.yaml"), texts)
    return onefold("merge3", *files, *options, exit_code=exit_code)


def run(left, right, *options, exit_code=0):
    return merged_texts(BASE, edited(left), edited(right), options=options, exit_code=exit_code)


def new_type(name):
    return "    edge_config", f"        - {{name: {name}, identity: [k]}}\n    edge_config"


COLOUR, WEIGHT = ("label]", "label, colour]"), ("label]", "label, weight]")
RIVALS = ("1.2.0", "1.3.0"), ("1.2.0", "2.0.0")


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (COLOUR, ("task]", "task, due]")),
        (COLOUR, ("[asset_no, serial", "[site, asset_no, serial")),
        (new_type("Site"), new_type("Room")),
        (COLOUR, ("identity: [asset_no]", "identity: [serial_number]")),
    ],
)
def test_disjoint_edits_combine_and_comments_stay(left, right):
    assert run(left, right).stdout == edited(left, right)


def test_edits_to_one_line_combine():
    assert run(COLOUR, WEIGHT).stdout == edited(("label]", "label, colour, weight]"))


def test_an_addition_that_both_made_stands_once():
    both = ("label]", "label, colour, weight]")
    assert run(COLOUR, both).stdout == edited(both)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_edits_that_combine_only_as_data_keep_their_comments(encoding):
    left = edited(("label]", "label, colour, size]  # as painted")) + "# kept\n# dropped\n"
    right = edited(("label]", "label, weight, colour, age]")) + "# kept\n"
    texts = (text.encode(encoding) for text in (BASE + "# kept\n# dropped\n", left, right))
    done = merged_texts(*texts)
    fields = load_manifest(data(done.stdout)).vertices["Asset"].fields
    assert {"colour", "size", "weight", "age"} < fields.keys()
    assert done.stdout.endswith("colour, size]  # as painted\n# kept\n")
    assert "dropped" not in done.stdout
    assert "comments stand last" in done.stderr


def test_rival_edits_to_a_comment_are_refused_until_a_side_is_taken():
    texts = [edited(("label]", f"label]  # ask {name}")) for name in ("Ann", "Bo", "Cy")]
    refusal = merged_texts(*texts, exit_code=1).stderr
    assert "the left makes it '# ask Bo'" in refusal
    assert "the right makes it '# ask Cy'" in refusal
    assert merged_texts(*texts, options=("--take", "right")).stdout == texts[2]


def test_a_list_in_the_db_profile_is_one_value():
    texts = [{"schema": {"db_profile": {"edges": [n]}}} for n in (1, 2, 3)]
    with pytest.raises(MergeError, match=r"db_profile\.edges: the left makes it \[2\]"):
        merge3(*texts)


@pytest.mark.parametrize(
    ("left", "right", "words"),
    [
        (*RIVALS, 'schema.metadata.version: the left makes it "1.3.0", the right makes it "2.0.0"'),
        (
            (", label]", "]"),
            ("label]", "{name: label, type: STRING}]"),
            "vertices[Asset].properties[label]: the left removes it",
        ),
        (
            ("identity: [asset_no]", "identity: [tag]"),
            ("identity: [asset_no]", "hash_identity_properties: [asset_no]"),
            "vertices[Asset].identity:",
        ),
        (
            ("- vertex: WorkOrder", "- {vertex: WorkOrder, role: job}"),
            ("to: Asset}", "to: Asset, relation: services}"),
            "ingestion_model.resources[orders].pipeline:",
        ),
        (
            (", label]", "]"),
            ("- vertex: Asset", "- {vertex: Asset, from: {label: title}}"),
            "do not fit together: unknown property of 'Asset' 'label'",
        ),
    ],
)
def test_rival_edits_are_named_and_nothing_is_written(left, right, words):
    assert words in run(left, right, "-o", "out.yaml", exit_code=1).stderr
    assert not Path("out.yaml").exists()


def test_take_settles_rivals():
    assert run(*RIVALS, "--take", "right").stdout == edited(RIVALS[1])


def test_the_order_of_resources_is_an_edit():
    def ordered(names):
        return side("s", {"T": "k"}, dict.fromkeys(names, "vertex: T"))

    assert "".join(merge3(*map(ordered, ("abc", "abxc", "cab"))).resources) == "xcab"
    with pytest.raises(MergeError, match=r"the order of ingestion_model\.resources"):
        merge3(*map(ordered, ("abc", "bac", "acb")))


def git(*args, check=True):
    alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")} | alone
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *args]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=check)


def merged_by_git(base, left, right):
    def commit(text):
        if text:
            write("schemas/manifest.yaml", text)
        git("add", ".")
        git("commit", "-m", "Edit")

    git("init", "-b", "main")
    driver = f"{shlex.quote(sys.executable)} -m onefold merge3 %O %A %B -o %A"
    git("config", "merge.onefold.driver", driver)
    write(".gitattributes", "manifest.yaml merge=onefold\n")
    commit(base)
    git("switch", "-c", "other")
    commit(right)
    git("switch", "main")
    commit(left)
    return git("merge", "other", "-m", "Merge", check=False)


def test_git_merges_edits_to_one_line():
    assert merged_by_git(BASE, edited(COLOUR), edited(WEIGHT)).returncode == 0
    merged = load_manifest("schemas/manifest.yaml")
    assert list(merged.vertices["Asset"].fields)[-2:] == ["colour", "weight"]
    assert [connector.sub_path for connector in merged.bindings.connectors] == ["data", "data"]


def test_git_merges_a_file_that_both_branches_added():
    assert merged_by_git("", edited(new_type("Site")), edited(new_type("Room"))).returncode == 0
    assert {"Site", "Room"} < load_manifest("schemas/manifest.yaml").vertices.keys()


def test_git_stops_at_rival_edits():
    done = merged_by_git(BASE, *map(edited, RIVALS))
    assert "schema.metadata.version" in done.stderr
    assert git("status", "--short").stdout == "UU schemas/manifest.yaml\n"
    assert Path("schemas/manifest.yaml").read_text() == edited(RIVALS[0])
