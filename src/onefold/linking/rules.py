"""The funnel that says which identifiers link."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from onefold.entities import schemata
from onefold.errors import unknown
from onefold.files import StrPath
from onefold.manifest import Branch
from onefold.manifest.document import read_yaml
from onefold.manifest.findings import Findings
from onefold.manifest.schema import Funnel

DEFAULT_RULES = Path(__file__).with_name("rules.yaml")
NAME_KEY = "nameKey"
REFERENTS = "referents"


def default_rules() -> str:
    """The rules that `link_entities` follows unless it is given others, as YAML."""
    return DEFAULT_RULES.read_text("utf-8")


@cache
def property_types() -> dict[str, str]:
    """The type of each property of any schema."""
    types: dict[str, str] = {}
    for schema in schemata().values():
        for name, prop in schema.properties.items():
            if types.get(name, "entity") == "entity":  # `subject` is text in one, an id in another
                types[name] = prop.type
    return types


def read_rules(path: StrPath) -> list[Branch]:
    """The branches of a file. Each links, unless it says `link: false`."""
    findings = Findings(str(path))
    branches: list[Branch] = []
    types = property_types() | {NAME_KEY: "name", REFERENTS: "entity"}
    for branch in findings.read(Funnel, read_yaml(path)).branches:
        links = branch.link or findings.written(branch).get("link") is None
        if branch.id in ("id", *(earlier.id for earlier in branches)):
            findings.add(branch, "id", f"the branch name {branch.id!r} is taken")
        for field in branch.fields:
            if field not in types:
                findings.add(branch, "fields", unknown("property", field, types))
        if links and all(types.get(field) == "name" for field in branch.required):
            advice = "add a field, or let 'onefold match' propose pairs"
            findings.add(branch, "fields", f"names alone never link; {advice}")
        branches.append(branch.but(link=links))
    findings.refuse_if_any()
    return branches


@cache
def number_fields() -> set[str]:
    """The identifiers of the default rules. Each of their real values holds a digit."""
    fields = {field for rule in read_rules(DEFAULT_RULES) for field in rule.fields}
    return {field for field in fields if property_types().get(field) == "identifier"}
