"""A merge in progress: what each pass reads, and fills in for the next."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import TypeVar

from onefold.errors import Fault
from onefold.manifest import (
    Call,
    Edge,
    EdgeStep,
    Manifest,
    Resource,
    RouterStep,
    Vertex,
    VertexStep,
)
from onefold.manifest.findings import Findings
from onefold.manifest.model import Model
from onefold.manifest.pipeline import EdgeSelector, OnAmbiguous, Weight, When
from onefold.manifest.schema import EdgeConfig
from onefold.mapping.pairs import Pair
from onefold.mapping.plan import Plan
from onefold.mapping.slots import Slot
from onefold.union.merge_file import Equivalence, MergeFile, SideName, VertexEquivalence
from onefold.union.outcome import Conflict, Declaration, Note, TypeName

T = TypeVar("T")
Key = TypeVar("Key")
Joining = TypeVar("Joining", Edge, EdgeSelector)
Descent = tuple[int, ...]
"""A place in a pipeline: the positions of the descend steps that lead to it."""


def unused(name: str, taken: set[str]) -> str:
    """Take `name`, or the first of `name_2`, `name_3` and so on that is free."""
    numbered = (f"{name}_{number}" for number in count(2))
    name = next(n for n in chain([name], numbered) if n not in taken)
    taken.add(name)
    return name


def grouped(items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    groups: dict[Key, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


@dataclass(eq=False)
class Cluster:
    """The types, or the relations, that end under one name."""

    names: list[TypeName]
    name: str = ""
    via: str = ""
    equivalences: list[Equivalence] = field(default_factory=list)
    listed: set[TypeName] = field(default_factory=set)
    """Those that an equivalence names; a vocabulary folded in the rest."""

    def of(self, side: SideName) -> tuple[str, ...]:
        return tuple(name for its_side, name in self.names if its_side == side)


@dataclass(eq=False)
class OldType:
    """One side's vertex type."""

    side: Side
    vertex: Vertex
    group: NewType
    properties: dict[str, str]
    """Each property's name in the result."""
    secondaries: dict[str, str] = field(default_factory=dict)
    """Each secondary identity's name in the result."""
    lookup: str | None = None
    """The secondary identity that finds its records, once its own key is not the identity."""
    is_looked_up: bool = False
    """Whether an edge or an attached resource finds its records by the identity that it had."""

    def __str__(self) -> str:
        return f"{self.side.name} {self.vertex.name!r}"

    def renamed(self, properties: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(self.properties.get(name, name) for name in properties)

    def secondary(self, selector: str | tuple[str, ...] | None) -> str | None:
        """The new name of the secondary identity that a step selects."""
        found = self.vertex.secondary(selector) if selector else None
        return self.secondaries[found.name] if found else None

    @property
    def own_key(self) -> tuple[str, ...]:
        """The fields that identified it, under their new names. A funnel has no one key."""
        return () if self.vertex.branches else self.renamed(self.vertex.primary_fields)


@dataclass(frozen=True)
class Recipe:
    """How a step computes a key. A written `when` takes the place of a router's guard."""

    call: Call
    when: When | None = None
    tag: str | None = None
    """A local key's tag as the user wrote it, or left it to default; empty for a bare value."""


@dataclass(eq=False)
class OldStep:
    """One step that makes or names a member's vertices. A router has one for each of its types."""

    member: OldType
    resource: str
    level: Descent
    written: VertexStep | RouterStep
    step: VertexStep
    values: tuple[str, ...]
    """The values of a router's field that lead here."""
    columns: dict[str, str]
    """The field that fills each property, under the property's old name."""
    derived: dict[str, Recipe] = field(default_factory=dict)
    attached: bool = False

    @property
    def fills(self) -> dict[str, str]:
        return {self.member.properties[name]: column for name, column in self.columns.items()}

    @property
    def writes(self) -> bool:
        """Whether it creates vertices."""
        return not (self.step.lookup_only or self.step.find or self.attached)

    @property
    def find(self) -> str | None:
        """The secondary identity by which it now finds the vertices that it adds to."""
        return self.member.lookup if self.attached else self.member.secondary(self.step.find)

    def end_match(self, old: tuple[str, ...]) -> str | None:
        """The secondary identity that an edge's end goes by now, given the fields it went by."""
        return self.member.secondary(old) or (None if self.writes else self.member.lookup)


@dataclass(frozen=True)
class Joint:
    """An edge step, or inference if `step` is None, and the pairs of steps that it joins."""

    written: EdgeStep | None
    step: EdgeStep | None
    pairs: Sequence[Pair]


@dataclass(eq=False)
class OldResource:
    """What one resource did before the merge."""

    side: Side
    resource: Resource
    plan: Plan
    uses: dict[Slot, OldStep]
    joints: list[Joint]
    outputs: dict[Descent, set[str]]
    """The fields that its transforms make."""


@dataclass(eq=False)
class NewType:
    """One vertex type of the result."""

    cluster: Cluster
    vertex: Vertex
    members: list[OldType] = field(default_factory=list)
    uses: list[OldStep] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.cluster.name

    @property
    def equivalences(self) -> list[VertexEquivalence]:
        return [e for e in self.cluster.equivalences if isinstance(e, VertexEquivalence)]

    @property
    def keyed_by(self) -> VertexEquivalence | None:
        """The equivalence that gives it a new identity."""
        return next((e for e in self.equivalences if e.identity), None)


@dataclass(eq=False)
class Side:
    """One of the two manifests, and the new name of everything in it."""

    name: SideName
    manifest: Manifest
    label: str
    members: dict[str, OldType] = field(default_factory=dict)
    relations: dict[str, str] = field(default_factory=dict)
    resources: dict[str, str] = field(default_factory=dict)
    connectors: dict[str, str] = field(default_factory=dict)
    transforms: dict[str, str] = field(default_factory=dict)

    def type(self, name: str) -> str:
        return self.members[name].group.name

    @property
    def on_ambiguous(self) -> OnAmbiguous:
        return self.manifest.ingestion_model.endpoints_on_ambiguous

    def ends(self, named: Joining) -> Joining:
        """An edge, or what selects some, under the new names."""
        source, target = self.type(named.source), self.type(named.target)
        return named.but(source=source, target=target, relation=self.relation(named.relation))

    def relation(self, name: str | None) -> str | None:
        return name and self.relations.get(name, name)

    def weights(self, weights: Iterable[Weight]) -> tuple[Weight, ...]:
        """Weights that fill the same properties of an edge from the vertices' new names."""
        renamed = []
        for weight in weights:
            member = self.members[weight.name]
            tests = {member.properties.get(name, name): it for name, it in weight.filter.items()}
            for name, old in weight.properties.items():
                taken = {member.properties[old]: name}
                renamed.append(Weight(name=member.group.name, map=taken, filter=tests))
        return tuple(renamed)


@dataclass(eq=False)
class MergeDraft:
    op: MergeFile
    places: Findings
    left: Side
    right: Side
    groups: list[NewType] = field(default_factory=list)
    relations: list[Cluster] = field(default_factory=list)
    readings: list[OldResource] = field(default_factory=list)
    edges: EdgeConfig = field(default_factory=EdgeConfig)
    resources: list[Resource] = field(default_factory=list)
    on_ambiguous: OnAmbiguous = "skip"
    notes: list[Note] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)

    @property
    def sides(self) -> tuple[Side, Side]:
        return (self.left, self.right)

    def note(self, kind: str, message: str) -> None:
        self.notes.append(Note(kind, message))

    def prefixed(self, what: str, name: str, taken: set[str]) -> str:
        """What `name_conflict: prefix_right` calls the right's one of two equal names."""
        new = unused(f"r_{name}", taken)
        if self.op.name_conflict == "prefix_right":
            self.note("prefixed", f"the right {what} {name!r} becomes {new!r}")
        return new

    def refuse(
        self,
        kind: str,
        message: str,
        remedy: str | Declaration,
        at: Model | tuple[Model, str] | None = None,
        about: NewType | Sequence[TypeName] = (),
        repair: Declaration | None = None,
    ) -> None:
        """Note a conflict and go on. `at` is its declaration, `about` its group or its types."""
        fault = Fault(message)
        if isinstance(about, NewType):
            at = at or next(iter(about.equivalences), None)
            about = about.cluster.names
        if at is not None:
            model, key = at if isinstance(at, tuple) else (at, None)
            self.places.add(model, key, message)
            fault = self.places.faults.pop()
        remedy = remedy if isinstance(remedy, str) else f"declare {remedy}"
        self.conflicts.append(Conflict(kind, fault, remedy, tuple(about), repair))
