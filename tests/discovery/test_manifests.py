"""The five outcomes, the kinds of input, and the manifests that are written or patched."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from onefold import Graph
from onefold.discovery import discover
from onefold.engine import Engine
from tests.discovery.samples import (
    HASH_TWINS,
    counter,
    discovered,
    key_of,
    loaded,
    people,
    pick,
    save,
)
from tests.support.command import onefold, write

WRITE = ("--write", "m.yaml", "--force")
EVERYONE = people(90)


def test_own_keys_make_a_funnel_that_fuses_nothing():
    left, right = (pick(people(50, seed), "country", id=counter) for seed in (1, 2))
    found = discovered(left, right, options=WRITE)
    assert found["strategy"] == "funnel"
    assert "will not converge" in found["warnings"][0]
    assert len(loaded()[0]) == 100


def test_without_any_key_the_whole_row_is_hashed():
    left, right = (pick(people(50, seed), "country", "score") for seed in (1, 2))
    alike = [{"country": "DE", "score": x} for x in HASH_TWINS]
    found = discovered([*left, left[0], *alike], right, options=WRITE)
    assert found["strategy"] == "hash_fallback"
    assert "may collide (1 do now)" in found["warnings"][0]
    assert len(loaded()[0]) == 102


@pytest.mark.parametrize(
    ("tables", "reason"),
    [
        ([EVERYONE, EVERYONE[:2]], "b has 2 rows"),
        ([pick(EVERYONE, "email"), pick(EVERYONE, "name")], "no columns align"),
        ([pick(EVERYONE, x=lambda *_: "null")] * 2, "no columns align"),
    ],
)
def test_no_viable_identity_is_never_written(tables, reason):
    assert discovered(*tables)["strategy"] == "no_viable_identity"
    files = sorted(Path().glob("*.csv"))
    assert reason in onefold("discover", *files, *WRITE, exit_code=1).stderr
    assert not Path("m.yaml").exists()


def test_two_partial_keys_offer_the_linked_funnel():
    def some(name, gap):
        return lambda row, i: "" if i % 3 == gap else row[name]

    left = pick(EVERYONE, email=some("email", 0), phone=some("phone", 1))
    found = discovered(left, pick(EVERYONE, "email", "phone"), options=WRITE)
    assert [b["id"] for b in found["linked_funnel"]["branches"] if "link" in b] == [
        "email",
        "phone",
    ]
    assert len(loaded()[0]) == 120
    onefold("discover", "a.csv", "b.csv", "--linked", *WRITE)
    assert len(loaded()[0]) == 90


def test_one_key_in_three_resources():
    loud = pick(EVERYONE[40:], login=lambda row, _: row["email"].upper())
    found = discovered(
        pick(EVERYONE[:30], "email"), pick(EVERYONE[:70], mail="email"), loud, options=WRITE
    )
    assert key_of(found) == {("email", "mail", "login")}
    assert len(loaded()[0]) == 90


def test_two_keys_chain_three_resources():
    tables = pick(EVERYONE, "email"), pick(EVERYONE, "email", "phone"), pick(EVERYONE, "phone")
    found = discovered(*tables, options=WRITE)
    assert (found["strategy"], found["warnings"]) == ("funnel", [])
    assert len(loaded()[0]) == 90


def test_frames_and_records():
    nested = pick(EVERYONE, "email", tags=lambda row, _: [row["email"]], at=lambda *_: {"x": 1})
    nested[-1]["late"] = "kept"
    frames = {"p": pd.DataFrame(EVERYONE), "q": pa.Table.from_pylist(EVERYONE), "r": nested}
    proposal = discover(frames)
    assert proposal.key == [{"p": "email", "q": "email", "r": "email"}]
    assert list(proposal.field_maps["r"]) == ["email", "tags", "at.x", "late"]
    Graph().ingest(proposal.manifest("person"), frames)
    assert len(Graph().vertices("person")) == 90


def test_odd_names_and_folders():
    odd = {'e.mail\'s "x"': "email", "id": counter, "名前": "name", "_branch": "country"}
    files = [save(f"{year} (old)/data [1].csv", pick(EVERYONE, **odd)) for year in (1, 2)]
    Path("out").mkdir()
    onefold("discover", *files, "--write", "out/m.yaml")
    assert [len(vertex["properties"]) for vertex in loaded("out/m.yaml")[0]] == [4] * 90


def test_an_encoding_reaches_the_manifest():
    write(
        "b.csv", "\n".join(["é;mail", *(f"ü;{row['email']}" for row in EVERYONE)]).encode("cp1252")
    )
    files = (save("a.csv", EVERYONE), "b.csv")
    assert "--encoding" in onefold("discover", *files, exit_code=1).stderr
    assert "try utf-8" in onefold("discover", *files, "--encoding", "ansl", exit_code=1).stderr
    onefold("discover", *files, "--encoding", "windows-1252", "--memory", "300MB", *WRITE)
    assert [vertex["properties"]["é"] for vertex in loaded()[0]] == ["ü"] * 90


def test_write_replaces_nothing_unasked():
    files = (save("a.csv", EVERYONE), save("b.csv", EVERYONE))
    write("m.yaml", "# mine\n")
    assert "--force" in onefold("discover", *files, "--write", "m.yaml", exit_code=1).stderr
    assert Path("m.yaml").read_text() == "# mine\n"


def test_write_never_replaces_a_source():
    files = (save("a.csv", EVERYONE), save("b.csv", EVERYONE))
    before = Path("a.csv").read_bytes()
    refused = onefold("discover", *files, "--write", "./a.csv", "--force", exit_code=1)
    assert "also uses a.csv" in refused.stderr
    assert Path("a.csv").read_bytes() == before


def test_queries_do_not_grow_with_the_columns(monkeypatch):
    queries, run = [], Engine.rows
    monkeypatch.setattr(Engine, "rows", lambda self, sql: queries.append(sql) or run(self, sql))
    counts = []
    for width in (15, 40):
        columns = {f"c{n}": lambda row, i, n=n: f"{row['phone']}x{n}" for n in range(width)}
        found = discovered(*[pick(EVERYONE[:30], **columns)] * 2)
        assert len(found["alignments"]) == width
        counts.append(len(queries) - sum(counts))
    assert counts[0] == counts[1]


def test_queries_grow_with_the_files_and_not_with_their_pairs(monkeypatch):
    queries, run = [], Engine.rows
    monkeypatch.setattr(Engine, "rows", lambda self, sql: queries.append(sql) or run(self, sql))
    counts = []
    for files in (4, 12):
        tables = [pick(EVERYONE[n : n + 50], "email", "country", id=counter) for n in range(files)]
        assert len(discover(*tables).key[0]) == files
        counts.append(len(queries) - sum(counts))
    assert counts[1] <= 3 * counts[0]


MANIFEST = """\
# Who is who.
schema:
  graph:
    vertex_config:
      vertices:
      - name: person
        properties: [name, email]  # what we keep
        identity: [phone]  # a guess
ingestion_model:
  resources:
  - name: a
    pipeline:
    - vertex: person  # one a row
  - name: b
    pipeline:
    - transform: {rename: {mail: "email"}}
    - vertex: person
bindings:
  connectors:
  - {resource_name: a, regex: a.csv}
  - {resource_name: b, regex: b.csv}
"""
APPLY = ("discover", "--apply", "m.yaml", "--vertex", "person")


@pytest.mark.parametrize("spell", [str, str.upper])
def test_apply_patches_the_identity_and_keeps_the_rest(spell):
    save("a.csv", pick(EVERYONE[:60], "email", "name", "phone"))
    save("b.csv", pick(EVERYONE[30:], mail=lambda row, _: spell(row["email"])))
    write("m.yaml", MANIFEST)
    removed = [line for line in onefold(*APPLY).stdout.splitlines() if line.startswith("- ")]
    assert [line.split()[1] for line in removed] == ["properties:", "identity:"]
    patched = Path("m.yaml").read_text()
    assert all(line[line.index("#") :] in patched for line in MANIFEST.splitlines() if "#" in line)
    vertices = loaded()[0]
    assert (len(vertices), sum("phone" in v["properties"] for v in vertices)) == (90, 60)
    assert "has this identity already" in onefold(*APPLY).stderr


def test_apply_with_blank_keys_writes_a_funnel_once():
    rows = pick(EVERYONE, "email", "name")
    save("a.csv", [*rows, {"email": "", "name": "Nobody"}])
    save("b.csv", pick(EVERYONE, mail=lambda row, _: row["email"].upper()))
    write("m.yaml", MANIFEST)
    assert json.loads(onefold(*APPLY, "--json").stdout)["strategy"] == "natural"
    assert "# a guess" in Path("m.yaml").read_text()
    assert len(loaded()[0]) == 91
    assert "has this identity already" in onefold(*APPLY).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("email]", "{name: email, type: LIST, item_type: STRING}]", "a list cannot be a key"),
        (
            "bindings:",
            "  - {name: c, pipeline: [{vertex: person, lookup_only: true}]}\nbindings:",
            "also uses",
        ),
        ("- vertex: person  #", "- vertex: person\n    - vertex: person  #", "exactly one"),
    ],
)
def test_apply_refuses_and_changes_nothing(old, new, message):
    save("a.csv", pick(EVERYONE, "email"))
    save("b.csv", pick(EVERYONE, "email"))
    text = MANIFEST.replace(old, new).replace('mail: "email"', "x: y")
    write("m.yaml", text)
    assert message in onefold(*APPLY, exit_code=1).stderr
    assert Path("m.yaml").read_text() == text


def two_sources():
    save("a.csv", pick(EVERYONE[:60], "email", "name", "phone"))
    save("b.csv", pick(EVERYONE[30:], **{"null": lambda row, _: row["email"].upper()}))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_apply_keeps_spellings_line_ends_and_the_encoding(encoding):
    two_sources()
    words = "null_values: [TRUE, +1, NULL, 2020-01-01 10:00:00.50]"
    text = MANIFEST.replace("a.csv", f"a.csv, {words}").replace("person", "007")
    write("m.yaml", text.replace("\n", "\r\n").encode(encoding))
    onefold(*APPLY[:-1], "007")
    patched = Path("m.yaml").read_bytes()
    assert patched.startswith("# Who is who.\r\n".encode(encoding))
    assert words in patched.decode(encoding)
    assert len(loaded()[0]) == 90


def test_apply_leaves_a_pipeline_that_two_resources_share():
    two_sources()
    own = MANIFEST[MANIFEST.index("    - transform") : MANIFEST.index("bindings")]
    text = MANIFEST.replace(f"pipeline:\n{own}", "pipeline: *steps\n")
    write("m.yaml", text := text.replace("pipeline:\n", "pipeline: &steps\n"))
    assert "line 12: the part to patch has an anchor" in onefold(*APPLY, exit_code=1).stderr
    assert Path("m.yaml").read_text() == text
