"""The merge file: what the user declares about two manifests."""

# Models are frozen, so they can share a default.
# ruff: noqa: RUF012

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Generic, Literal, TypeVar

from onefold.errors import Fault, ManifestError
from onefold.files import StrPath
from onefold.manifest.document import Located, read_yaml
from onefold.manifest.findings import Findings
from onefold.manifest.model import Model
from onefold.manifest.pipeline import When
from onefold.manifest.schema import PropertyType
from onefold.manifest.values import (
    LISTED,
    NOT_EMPTY,
    Before,
    Name,
    Names,
    Params,
)

SideName = Literal["left", "right"]
SIDES: tuple[SideName, SideName] = ("left", "right")
Allowance = Literal["self_relations", "observation_fusion"]
MergeFileLike = StrPath | Mapping[str, Any] | None

EVERY_MEMBER = ""
"""The key that stands for all members, where a value may also be given member by member."""

T = TypeVar("T")


def _for_every_member(value: Any) -> Any:
    return value if isinstance(value, dict) else {EVERY_MEMBER: value}


def _source_for_every_member(value: Any) -> Any:
    keyed = isinstance(value, dict) and value and all(isinstance(v, dict) for v in value.values())
    return value if keyed else {EVERY_MEMBER: value}


ByMember = Annotated[dict[str, T], Before(_source_for_every_member)]
FieldByMember = Annotated[dict[str, Name], Before(_for_every_member)]


class _Maps(Model):
    vertices: dict[Name, Name] = {}
    relations: dict[Name, Name] = {}
    properties: dict[Name, dict[Name, Name]] = {}


class Vocabulary(_Maps):
    """The names that a side's types, relations and properties go by."""

    allow_merges: bool = False
    allow_self_relations: bool = False
    allow_observation_fusion: bool = False
    allow_dangling_entries: bool = False


class Renames(_Maps):
    """One-to-one renames, all made at once."""

    resources: dict[Name, Name] = {}


class _Sided(Model, Generic[T]):
    left: T
    right: T

    def of(self, side: SideName) -> T:
        return self.left if side == "left" else self.right


class CanonicalMaps(_Sided[Vocabulary]):
    left: Vocabulary = Vocabulary()
    right: Vocabulary = Vocabulary()
    both: Vocabulary = Vocabulary()

    @property
    def scopes(self) -> dict[str, Vocabulary]:
        return {"left": self.left, "right": self.right, "both": self.both}


class SideRenames(_Sided[Renames]):
    left: Renames = Renames()
    right: Renames = Renames()


class Origins(_Sided[Name | None]):
    left: Name | None = None
    right: Name | None = None


class Derivation(Model):
    """How one resource computes a key."""

    input: Annotated[Names, NOT_EMPTY]
    foo: Name = "normalized_key"
    module: Name | None = None
    params: Params | None = None
    when: When | None = None


class LocalKey(Model):
    """The column that holds one resource's own key, and the tag that sets it apart."""

    field: Name
    tag: str | None = None
    when: When | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        # A null tag asks for the bare value, which an omitted one does not.
        if isinstance(data, dict) and data.get("tag", "") is None:
            bare = {**data, "tag": ""}
            return data.like(bare) if isinstance(data, Located) else bare
        return data


class IdentityEntry(Model):
    """One branch of a combined type's identity: properties, a derived key or the local key."""

    fields: Names = ()
    name: Name | None = None
    sources: dict[Name, ByMember[Derivation]] = {}
    local_key: dict[Name, ByMember[LocalKey]] = {}
    sep: str = ":"

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"fields": data} if isinstance(data, str | list | tuple) else data

    @property
    def key(self) -> tuple[str, ...]:
        return self.fields or (self.name or "local_key",)


class PropertyEquivalence(_Sided[FieldByMember]):
    left: FieldByMember = {}
    right: FieldByMember = {}
    into: Name


class Equivalence(_Sided[Names]):
    """Names on the left and on the right that mean one thing."""

    left: Annotated[Names, NOT_EMPTY]
    right: Annotated[Names, NOT_EMPTY]
    into: Name | None = None


class VertexEquivalence(Equivalence):
    properties: tuple[PropertyEquivalence, ...] = ()
    identity: Annotated[tuple[IdentityEntry, ...], LISTED] = ()
    derive: dict[Name, dict[Name, ByMember[Derivation]]] = {}
    digest_field: Name = "id"
    derive_at: dict[Name, Annotated[tuple[int, ...], LISTED]] = {}
    retire: Literal["demote", "keep"] = "demote"
    allow: Annotated[tuple[Allowance, ...], LISTED] = ()


class FieldType(Model):
    type: PropertyType
    item_type: PropertyType | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"type": data} if isinstance(data, str) else data


class FieldTypes(Model):
    vertices: dict[Name, dict[Name, FieldType]] = {}
    edges: dict[Name, dict[Name, FieldType]] = {}


class MergeFile(Model):
    op: Literal["merge_manifests"] = "merge_manifests"
    name: Name | None = None
    target_namespace: Name | None = None
    origins: Origins = Origins()
    canonical_maps: CanonicalMaps = CanonicalMaps()
    allow_dangling_entries: bool = False
    renames: SideRenames = SideRenames()
    vertex_equivalences: tuple[VertexEquivalence, ...] = ()
    relation_equivalences: tuple[Equivalence, ...] = ()
    name_conflict: Literal["error", "union_right", "prefix_right"] = "error"
    router_scope: Literal["side", "union"] = "side"
    field_types: FieldTypes = FieldTypes()


def merge_file_data(source: MergeFileLike) -> Any:
    """A merge file as it was written."""
    if source is None or isinstance(source, Mapping):
        return source or {}
    if (data := read_yaml(source)) is None:
        raise ManifestError([Fault("is empty; to declare nothing, name no file", str(source))])
    return data


def read_merge_file(source: MergeFileLike) -> tuple[MergeFile, Findings]:
    """The declarations, and where each was written."""
    findings = Findings(None if source is None or isinstance(source, Mapping) else str(source))
    declared = findings.read(MergeFile, merge_file_data(source))
    findings.refuse_if_any()
    return declared, findings
