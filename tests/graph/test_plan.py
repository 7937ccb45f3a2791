"""A change of manifest as operations with risks."""

from pathlib import Path

import pytest

from onefold import plan
from tests.support.builders import (
    branch,
    call,
    edge,
    funnel,
    ingest,
    manifest,
    natural,
    saved,
    typed,
    vertex,
)
from tests.support.command import onefold

SITE = natural("site", "code")
AT = edge("person", "at", "site", "day")
REKEY = ["REKEY_VERTEX CRITICAL"]


def version(
    branches=("mail", "phone"), fields=("name",), site=SITE, edges=(AT,), steps=(), **options
):
    types = [funnel("person", branches, *fields, **options), *filter(None, [site])]
    return manifest(types, {"crm": [*steps, vertex("person")]}, edges)


CHANGES = {
    "nothing": (version(), []),
    "a default spelt out": (version(["mail", branch("phone", link=False, limit=1)]), []),
    "new property": (version(fields=["name", "age"]), ["ADD_VERTEX_FIELD LOW"]),
    "renamed property": (
        version(fields=["title"]),
        ["ADD_VERTEX_FIELD LOW", "REMOVE_VERTEX_FIELD HIGH"],
    ),
    "new type": (version(fields=[typed("name", "INT")]), ["CHANGE_VERTEX_FIELD_TYPE HIGH"]),
    "new edge": (version(edges=[AT, edge("site", "near", "site")]), ["ADD_EDGE LOW"]),
    "no site": (version(site=None, edges=[]), ["REMOVE_VERTEX HIGH", "REMOVE_EDGE HIGH"]),
    "edge property": (version(edges=[edge("person", "at", "site")]), ["REMOVE_EDGE_FIELD HIGH"]),
    "edge identity": (
        version(edges=[AT | {"identities": [["source", "target", "day"]]}]),
        ["CHANGE_EDGE_IDENTITY CRITICAL"],
    ),
    "secondary": (version(secondary_identities=[["name"]]), ["CHANGE_SECONDARY_IDENTITY MEDIUM"]),
    "swapped branches": (version(["phone", "mail"]), ["CHANGE_VERTEX_IDENTITY CRITICAL", *REKEY]),
    "link": (version(["mail", branch("phone", link=True)]), REKEY),
    "higher limit": (version([branch("mail", limit=2), "phone"]), []),
    "placeholders": (version(placeholders=["tbd"]), REKEY),
    "computed key": (version(steps=[call("normalized_key", "mail")]), REKEY),
    "computed property": (version(steps=[call("normalized_key", "name")]), []),
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_change_has_its_operations_and_risks(change):
    new, expected = CHANGES[change]

    assert [f"{op.kind} {op.risk}" for op in plan(version(), new).operations] == expected


def test_more_than_low_risk_is_blocked_unless_allowed():
    old, new = saved(version(), "old.yaml"), saved(version(["phone", "mail"]), "new.yaml")

    assert (
        "- REKEY_VERTEX vertex:person:rekey [CRITICAL]"
        in onefold("plan", old, new, exit_code=1).stdout
    )
    onefold("plan", old, new, "--allow-high-risk")
    onefold("plan", old, saved(version(fields=["name", "age"])))


def test_against_a_store_it_shows_examples_and_writes_nothing():
    def snapshot():
        return {path: path.read_bytes() for path in Path(".onefold").rglob("*") if path.is_file()}

    ingest(version(), crm="mail,phone\nAda@x,1\nada@x,2\nbo@x,3\n")
    before = snapshot()

    text = onefold("plan", saved(CHANGES["computed key"][0]), exit_code=1).stdout

    assert [
        word for word in ("1 keep", "2 fuse", "mail=Ada@x -> mail=ada@x") if word not in text
    ] == []
    assert snapshot() == before
