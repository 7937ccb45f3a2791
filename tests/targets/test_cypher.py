"""Neo4j's own linter accepts every statement that a push sends over Bolt."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.targets.graphs import SALES, awkward, shop, things

LINTER = Path(sys.prefix, "node_modules/@neo4j-cypher/language-support")
LINT = """
const {lintCypherQuery} = require(process.argv[1]);
const faults = JSON.parse(require("fs").readFileSync(0, "utf8")).map(statement => {
  const found = lintCypherQuery(statement, {parameters: {rows: []}});
  return (found.diagnostics ?? found).map(fault => fault.message);
});
console.log(JSON.stringify(faults));
"""


@pytest.mark.skipif(
    not (LINTER.exists() and shutil.which("node")), reason="Neo4j's Cypher linter is not installed"
)
def test_the_statements_are_valid_cypher(bolt, monkeypatch):
    import neo4j

    sent, run = [], neo4j.ManagedTransaction.run

    def noting(transaction, statement, parameters=None):
        sent.append(statement)
        return run(transaction, statement, parameters)

    monkeypatch.setattr(neo4j.ManagedTransaction, "run", noting)
    for id in "ab":
        things([{"k": id}], type="never_constrained", name="other").push(bolt.uri)
    shop("shop").push(bolt.uri)
    shop("shop", sales=[SALES[0] | {"qty": 5}], properties=["name", "note"]).push(
        bolt.uri, verify=True
    )
    shutil.rmtree("store")
    awkward(" '\"`\n").push(bolt.uri)
    for clause in (
        "CREATE CONSTRAINT",
        "MERGE",
        "CREATE (a)",
        "SET e._onefold",
        "DELETE",
        "other",
        "b._id",
    ):
        assert any(clause in statement for statement in sent)
    # Creating a constraint takes a privilege, even if it is there.
    assert sum("CREATE CONSTRAINT" in s and "never_" in s for s in sent) == 1

    statements = [*sorted(set(sent)), "MATCH (a) RETURN b"]
    linted = subprocess.run(
        ["node", "-e", LINT, LINTER], input=json.dumps(statements), capture_output=True, text=True
    )
    assert linted.returncode == 0, linted.stderr
    faults = dict(zip(statements, json.loads(linted.stdout), strict=True))
    assert {s: found for s, found in faults.items() if found} == {
        "MATCH (a) RETURN b": ["Variable `b` not defined"]
    }
