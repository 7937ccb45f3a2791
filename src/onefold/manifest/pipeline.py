"""Resources and the steps of their pipelines."""

# Models are frozen, so they can share a default.
# ruff: noqa: RUF012

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal

import msgspec

from onefold.errors import ManifestError, unknown
from onefold.manifest.bindings import Encoding
from onefold.manifest.document import Located
from onefold.manifest.findings import AsModel
from onefold.manifest.model import Model
from onefold.manifest.schema import Edge, Property
from onefold.manifest.values import LISTED, Before, Name, Names, Params, Texts

OnAmbiguous = Literal["all", "first", "skip", "error"]
Selector = Name | tuple[Name, ...]
"""A secondary identity by its name or its fields, or `identity` for the primary one."""
NO_FIELD = "(none)"
"""In `from`, this says that nothing fills a property."""


class _Extraction(Model):
    """What vertex steps and routers share."""

    spellings: ClassVar = {"from_doc": "from"}

    role: Name | None = None
    from_: dict[Name, Name] = msgspec.field(default_factory=dict, name="from")
    keep_fields: Names | None = None
    extraction_scope: Literal["full", "mapped_only"] = "full"


class VertexStep(_Extraction):
    """Make a vertex from each record."""

    vertex: Name
    lookup_only: bool = False
    find: Name | None = None


class RouterStep(_Extraction):
    """Let a field choose each record's vertex type."""

    type_field: Name
    type_map: dict[str, Name] = {}
    type_map_only: bool = False
    vertex_types: Names | None = None
    vertex_from_map: dict[Name, dict[Name, Name]] = {}
    lookup_only: bool | tuple[Name, ...] = False
    find: dict[Name, Name] = {}

    def routes(self, types: Iterable[str]) -> dict[str, tuple[str, ...]]:
        """For each of the types that it can reach, the values of `type_field` that do."""
        values: dict[str, list[str]] = {
            name: [] for name in types if self.vertex_types is None or name in self.vertex_types
        }
        for value, name in self.type_map.items():
            values.get(name, []).append(value)
        for name in values:
            if not self.type_map_only and name not in self.type_map:
                values[name].append(name)
        return {name: tuple(sorted(found)) for name, found in values.items() if found}

    def step_for(self, vertex: str) -> VertexStep:
        """The step that rows routed to one type go through."""
        lookups = self.lookup_only
        return VertexStep(
            vertex=vertex,
            role=self.role or self.type_field,
            from_=self.vertex_from_map.get(vertex, self.from_),
            keep_fields=self.keep_fields,
            extraction_scope=self.extraction_scope,
            lookup_only=lookups if isinstance(lookups, bool) else vertex in lookups,
            find=self.find.get(vertex),
        )


class Weight(Model):
    """Properties that an edge takes from a vertex of the type `name`."""

    name: Name
    fields: Names = ()
    map: dict[Name, Name] = {}
    keep_vertex_name: bool = True
    filter: dict[Name, str] = {}

    @property
    def properties(self) -> dict[str, str]:
        """For each of the edge's, the vertex's."""
        prefix = f"{self.name}@" if self.keep_vertex_name else ""
        mapped = {new: old for old, new in self.map.items()}
        return {prefix + name: name for name in self.fields} | mapped


class EdgeStep(Model):
    """Join vertices of the same record."""

    spellings: ClassVar = {
        "source": "from",
        "target": "to",
        "source_type_field": "source_role",
        "target_type_field": "target_role",
    }

    source: Name | None = msgspec.field(default=None, name="from")
    target: Name | None = msgspec.field(default=None, name="to")
    source_role: Name | None = None
    target_role: Name | None = None
    relation: Name | None = None
    relation_field: Name | None = None
    relation_map: dict[str, Name] = {}
    relation_map_only: bool = False
    relation_from_key: bool = False
    strict_edge_types: bool = False
    source_match: Selector | dict[Name, Selector] | None = None
    target_match: Selector | dict[Name, Selector] | None = None
    on_ambiguous: OnAmbiguous | None = None
    match_source: Name | None = None
    match_target: Name | None = None
    match: Name | None = None
    exclude_source: Name | None = None
    exclude_target: Name | None = None
    keep_fields: Names | None = None
    properties: tuple[Property, ...] = ()
    vertex_weights: tuple[Weight, ...] = ()
    emit_inverse: bool = False
    links: tuple[EdgeStep, ...] = ()

    @classmethod
    def expand(cls, data: Any) -> Any:
        """What a step sets beside its `links` goes into each link that does not set it."""
        links = data.get("links") if isinstance(data, Located) else None
        if not links or not isinstance(links, list) or not all(isinstance(k, dict) for k in links):
            return data
        return data.like({"links": [cls._completed(link, data) for link in links]})

    @classmethod
    def _completed(cls, link: dict[str, Any], step: Located) -> Located:
        own = {key: value for key, value in link.items() if value is not None}
        taken = {"links", *(cls.spellings.get(key, key) for key in own)}
        shared = {key: step[key] for key in step if cls.spellings.get(key, key) not in taken}
        place = link if isinstance(link, Located) else step
        completed = place.like(shared | own)
        completed.lines = step.lines | place.lines
        return completed

    @property
    def reads_relation(self) -> bool:
        """Whether each record says which relation it has."""
        return bool(self.relation_field) or self.relation_from_key

    def among(self, declared: Sequence[Edge]) -> list[Edge]:
        """Which of the edges between two types it makes."""
        if self.reads_relation or (not self.relation and len(declared) == 1):
            return list(declared)
        return [edge for edge in declared if edge.relation == self.relation]

    def each(self) -> tuple[EdgeStep, ...]:
        """The step itself, or its links."""
        return self.links or (self,)


class Dress(Model):
    """Turn a column into a pair of its name and its value."""

    key: Name
    value: Name


class KeySelection(Model):
    """Which of a record's field names a call rewrites."""

    mode: Literal["all", "include", "exclude"] = "all"
    names: Names = ()


class Call(Model):
    """A function from fields to fields."""

    use: Name | None = None
    module: Name | None = None
    foo: Name | None = None
    params: Params | None = None
    input: Names = ()
    output: Names = ()
    dress: Dress | None = None
    strategy: Literal["single", "each", "all"] | None = None
    input_groups: tuple[Names, ...] = ()
    output_groups: tuple[Names, ...] = ()
    target: Literal["values", "keys"] | None = None
    keys: KeySelection | None = None

    @property
    def groups(self) -> tuple[tuple[str, ...], ...]:
        """The inputs of each time that it calls the function, if it says to do so several times."""
        if self.strategy == "each":
            return self.input_groups or tuple((name,) for name in self.input)
        return self.input_groups

    def each(self) -> list[Call]:
        """The call itself, or one for each of its groups."""
        outputs = self.output_groups or [(name,) for name in self.output] or self.groups
        single = self.but(strategy=None, input_groups=(), output_groups=())
        paired = zip(self.groups, outputs, strict=False)
        return [single.but(input=given, output=made) for given, made in paired] or [self]


class NamedTransform(Call):
    """A call that steps `use` by name."""

    name: Name


class When(Model):
    """Run a step only where a field has one of these values."""

    field: Name
    in_: Annotated[tuple[str, ...], LISTED] = msgspec.field(name="in")


class TransformStep(Model):
    """Rename fields, or compute some."""

    rename: dict[Name, Name] = {}
    call: Call | None = None
    when: When | None = None


class _WithPipeline(Model):
    """What descend steps and resources share. Each declares `pipeline` as its last field."""

    spellings: ClassVar = {"apply": "pipeline"}

    def to_data(self) -> Any:
        data = super().to_data()
        if steps := self.stated().get("pipeline"):
            data["pipeline"] = list(map(_with_kind, steps, data["pipeline"]))
        return data


class DescendStep(_WithPipeline):
    """Run a pipeline on a nested object, or on each item of a list."""

    key: Name | None = None
    any_key: bool = False
    pipeline: Pipeline = ()


Step = VertexStep | RouterStep | EdgeStep | TransformStep | DescendStep

STEP_KINDS: dict[str, type[Step]] = {
    "vertex": VertexStep,
    "vertex_router": RouterStep,
    "edge": EdgeStep,
    "create_edge": EdgeStep,
    "transform": TransformStep,
    "descend": DescendStep,
}
_TELLING_KEYS = {
    "vertex": ("vertex",),
    "vertex_router": ("type_field",),
    "descend": ("pipeline", "apply"),
    "transform": ("rename", "call"),
    "edge": ("to", "target", "target_role", "target_type_field", "source_role", "links"),
}


def _of_its_kind(data: Any) -> Step | AsModel:
    if isinstance(data, Step):
        return data
    if not isinstance(data, dict) or not data:
        raise ValueError(f"a step is a mapping, such as {{vertex: person}}, not {data!r}")
    place = data if isinstance(data, Located) else Located(None, None).like(data)
    body = place.like(data)
    kind = body.pop("type", None)
    for wrapper in STEP_KINDS:
        if isinstance(body.get(wrapper), dict):
            kind, inner = wrapper, body.pop(wrapper)
            body.update(inner)
            body.lines.update(getattr(inner, "lines", {}))
    told = (name for name, keys in _TELLING_KEYS.items() if body.keys() & keys)
    kind = str(kind or next(told, None) or next(iter(body), ""))
    if kind not in STEP_KINDS or (kind in body and kind != "vertex"):
        choices = [*STEP_KINDS, "rename", "call"]
        problem = f"{kind!r} takes a mapping" if kind in choices else unknown("step", kind, choices)
        raise ManifestError([place.fault(problem)])
    return AsModel(STEP_KINDS[kind], body)


def _with_kind(step: Step, data: dict[str, Any]) -> dict[str, Any]:
    """A step's data as a pipeline lists it."""
    if isinstance(step, VertexStep):
        return {"vertex": step.vertex, **data}
    if isinstance(step, RouterStep):
        data = {"type_field": step.type_field, **data}
    return {next(name for name, kind in STEP_KINDS.items() if isinstance(step, kind)): data}


Pipeline = Annotated[tuple[Annotated[Step, Before(_of_its_kind)], ...], LISTED]


def walk(pipeline: Iterable[Step]) -> Iterator[Step]:
    """Every step of a pipeline, at any depth."""
    for step in pipeline:
        yield step
        if isinstance(step, DescendStep):
            yield from walk(step.pipeline)


class EdgeSelector(Model):
    """Declared edges between two types: one relation, or all."""

    source: Name
    target: Name
    relation: Name | None = None

    def selects(self, source: str, target: str, relation: str | None) -> bool:
        return (self.source, self.target) == (source, target) and self.relation in (None, relation)


class Condition(Model):
    """A test of one of the source's own fields. In a pattern, `*` stands for any text."""

    field: Name
    in_: Texts = msgspec.field(default=(), name="in")
    not_in: Texts = ()
    like: Texts = ()
    not_like: Texts = ()

    @property
    def tests(self) -> dict[str, tuple[str, ...]]:
        """Those that are given. A valid condition has one."""
        tests = {"in": self.in_, "not_in": self.not_in, "like": self.like}
        return {
            test: texts for test, texts in (tests | {"not_like": self.not_like}).items() if texts
        }

    @property
    def test(self) -> str:
        return next(iter(self.tests))

    @property
    def texts(self) -> tuple[str, ...]:
        return self.tests[self.test]


class ExtraWeights(Model):
    """Weights for one edge, whichever step of the resource makes it."""

    edge: Edge
    vertex_weights: tuple[Weight, ...] = ()


class Resource(_WithPipeline):
    """One kind of record, and the pipeline that maps it."""

    name: Name
    infer_edges: bool = True
    infer_edge_only: tuple[EdgeSelector, ...] = ()
    infer_edge_except: tuple[EdgeSelector, ...] = ()
    drop_trivial_input_fields: bool = False
    types: dict[Name, Literal["int", "float", "str", "bool"]] = {}
    encoding: Encoding | None = None
    primary_key: Names = ()
    sequence: Name | None = None
    deleted_when: Condition | None = None
    where: Annotated[tuple[Condition, ...], LISTED] = ()
    extra_weights: tuple[ExtraWeights, ...] = ()
    pipeline: Pipeline

    def weights_of(self, edge: Edge) -> tuple[Weight, ...]:
        entries = (
            entry
            for entry in self.extra_weights
            if entry.edge.key in (edge.key, (edge.source, edge.target, None))
        )
        return tuple(weight for entry in entries for weight in entry.vertex_weights)
