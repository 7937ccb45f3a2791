"""The graph's shape: vertex types, their identities, and edges."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import Annotated, Any, ClassVar, Literal, get_args

from onefold.errors import unknown
from onefold.manifest.document import plain
from onefold.manifest.filters import Filter
from onefold.manifest.model import Model
from onefold.manifest.patterns import case_folded
from onefold.manifest.values import LISTED, NOT_EMPTY, Before, Free, Name, Names, Texts, between

GENERAL_PLACEHOLDERS = ("null", "\\n", "n/a", "#n/a")
FUNNEL_PLACEHOLDERS = (*GENERAL_PLACEHOLDERS, "none", "unknown", "-")


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


PropertyType = Annotated[
    Literal["INT", "UINT", "FLOAT", "DOUBLE", "BOOL", "STRING", "DATETIME", "UUID", "LIST"],
    Before(_upper),
]
KeepRule = Literal["first", "last", "longest", "min", "max", "most_frequent", "all"]


class Keep(Model):
    """Which of a property's values survives: a rule's name, `{latest: …}` or `{prefer: …}`."""

    rule: KeepRule | None = None
    latest: Name | None = None
    prefer: Names = ()

    @classmethod
    def expand(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        if data not in get_args(KeepRule):
            raise ValueError(unknown("rule", data, get_args(KeepRule)))
        return {"rule": data}

    def to_data(self) -> Any:
        return self.rule or super().to_data()


class Property(Model):
    """A name, or a name with a type and a `keep` rule."""

    name: Name
    type: PropertyType | None = None
    item_type: PropertyType | None = None
    keep: Keep | None = None

    @property
    def gathers(self) -> bool:
        return bool(self.keep and self.keep.rule == "all")

    @classmethod
    def expand(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("merge") in ("replace", "union"):
            data = copy(data)
            if data.pop("merge") == "union":  # GraFlo's word for it
                data.setdefault("keep", "all")
        return {"name": data} if isinstance(data, str) else data

    def to_data(self) -> Any:
        data = super().to_data()
        return self.name if list(data) == ["name"] else data


class Branch(Model):
    """One way to identify a record."""

    id: Name
    fields: Annotated[Names, NOT_EMPTY]
    when_all_present: Names = ()
    link: bool = False
    limit: Annotated[int, between(1, 2**63 - 1)] = 1
    ignore: Texts = ()
    genuine: Texts = ()

    @property
    def required(self) -> tuple[str, ...]:
        return self.when_all_present or self.fields


class Funnel(Model):
    """Identifiers in order of trust."""

    branches: Annotated[tuple[Branch, ...], NOT_EMPTY]
    include_branch_id: bool = True
    digest: Literal["sha256"] = "sha256"


class SecondaryIdentity(Model):
    """Fields that find a vertex, and never fuse two."""

    name: Name
    fields: Annotated[Names, NOT_EMPTY]


def _all_named(entries: list[Any]) -> list[Any]:
    """A secondary identity may be a bare list of fields, or lack a name."""
    named = []
    for index, entry in enumerate(entries):
        entry = {"fields": entry} if isinstance(entry, list) else copy(entry)
        if isinstance(entry, dict):
            entry["name"] = entry.get("name") or f"secondary_{index}"
        named.append(entry)
    return named


class Vertex(Model):
    """A vertex type."""

    name: Name
    properties: tuple[Property, ...] = ()
    identity: Names = ()
    hash_identity_properties: Names = ()
    identity_funnel: Funnel | None = None
    secondary_identities: tuple[SecondaryIdentity, ...] = ()
    placeholders: Texts | None = None
    stable_ids: bool = False
    assigned: bool = False
    filters: Annotated[tuple[Filter, ...], LISTED] = ()

    @classmethod
    def expand(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = copy(data)
        if plain(data.get("assigned")) and not data.get("identity"):
            data["identity"] = ["id"]
        if isinstance(entries := data.get("secondary_identities"), list):
            data["secondary_identities"] = _all_named(entries)
        return data

    @property
    def mode(self) -> Literal["natural", "hashed", "funnel"]:
        if self.identity_funnel:
            return "funnel"
        return "hashed" if self.hash_identity_properties else "natural"

    @property
    def branches(self) -> tuple[Branch, ...]:
        return self.identity_funnel.branches if self.identity_funnel else ()

    @property
    def digest_field(self) -> str | None:
        """The property that stands for the digest, and so takes no value from a source."""
        return None if self.mode == "natural" else (*self.identity, "id")[0]

    @property
    def primary_fields(self) -> tuple[str, ...]:
        """The fields that ids are made from."""
        if self.branches:
            return tuple(dict.fromkeys(f for branch in self.branches for f in branch.fields))
        declared = tuple(prop.name for prop in self.properties)
        return self.hash_identity_properties or self.identity or declared

    @property
    def primary_keys(self) -> list[tuple[str, ...]]:
        """Each set of fields that is enough for an id."""
        if self.mode == "hashed":
            return [(name,) for name in self.primary_fields]
        return [branch.required for branch in self.branches] or [self.primary_fields]

    @property
    def key_fields(self) -> tuple[str, ...]:
        """The fields of any identity, primary or secondary."""
        secondary = (f for identity in self.secondary_identities for f in identity.fields)
        return tuple(dict.fromkeys((*self.primary_fields, *secondary)))

    @property
    def fields(self) -> dict[str, Property]:
        """What a record can fill: the properties, then keys that declare themselves."""
        fields = {prop.name: prop for prop in self.properties if prop.name != self.digest_field}
        return fields | {f: Property(name=f) for f in self.key_fields if f not in fields}

    def placeholders_of(self, field: str) -> tuple[str, ...]:
        """The case-folded texts that count as no value in one key field."""
        if self.placeholders is not None:
            return case_folded(self.placeholders)
        in_funnel = self.branches and field in self.primary_fields
        return FUNNEL_PLACEHOLDERS if in_funnel else GENERAL_PLACEHOLDERS

    def ignored(self, field: str) -> tuple[str, ...]:
        """The case-folded patterns, with `*` for any text, that its branches add for a field."""
        return case_folded(p for b in self.branches if field in b.fields for p in b.ignore)

    @property
    def list_fields(self) -> tuple[str, ...]:
        """The key fields that may hold a list of values: those of branches that all link."""
        single = {field for branch in self.branches if not branch.link for field in branch.fields}
        return tuple(f for f in self.primary_fields if f not in single) if self.branches else ()

    def secondary(self, selector: str | tuple[str, ...]) -> SecondaryIdentity | None:
        """The secondary identity meant by a name, a field list, or `secondary` for the only one."""
        for identity in self.secondary_identities:
            same_fields = isinstance(selector, tuple) and set(selector) == set(identity.fields)
            if same_fields or selector == identity.name:
                return identity
        if selector == "secondary" and len(self.secondary_identities) == 1:
            return self.secondary_identities[0]
        return None


class Edge(Model):
    """An edge type."""

    source: Name
    target: Name
    relation: Name | None = None
    properties: tuple[Property, ...] = ()
    identities: tuple[Names, ...] = ()
    directed: bool = True

    @property
    def key(self) -> tuple[str, str, str | None]:
        return (self.source, self.target, self.relation)

    @property
    def label(self) -> str:
        return f"{self.source} -{self.relation or ''}-> {self.target}"

    @property
    def identity_fields(self) -> tuple[str, ...]:
        """The properties that tell apart two edges between the same vertices."""
        first = self.identities[0] if self.identities else ()
        return tuple(field for field in first if field not in ("source", "target", "relation"))

    @property
    def fields(self) -> dict[str, Property]:
        fields = {prop.name: prop for prop in self.properties}
        return fields | {f: Property(name=f) for f in self.identity_fields if f not in fields}


class VertexConfig(Model):
    vertices: tuple[Vertex, ...] = ()


class Inverse(Model):
    """Two relations that state one fact, each from another end."""

    relation: Name
    inverse: Name


class EdgeConfig(Model):
    edges: tuple[Edge, ...] = ()
    inverses: tuple[Inverse, ...] = ()
    symmetric: Names = ()

    def mirrors(self, edge: Edge) -> Iterator[tuple[str, Edge]]:
        """The relations of an edge whose inverse is a declared edge, each with that edge.

        An edge without a relation has all that no other edge between its types has.
        """
        declared = {other.key: other for other in self.edges}
        for pair in self.inverses:
            for own, other in ((pair.relation, pair.inverse), (pair.inverse, pair.relation)):
                mirror = declared.get((edge.target, edge.source, other))
                is_unclaimed = not edge.relation and (edge.source, edge.target, own) not in declared
                if mirror and (own == edge.relation or is_unclaimed):
                    yield own, mirror


class GraphSchema(Model):
    vertex_config: VertexConfig = VertexConfig()
    edge_config: EdgeConfig = EdgeConfig()


class Metadata(Model):
    name: Name
    version: str | None = None


class Schema(Model):
    spellings: ClassVar = {"core_schema": "graph"}

    metadata: Metadata | None = None
    graph: GraphSchema = GraphSchema()
    db_profile: Free = None
