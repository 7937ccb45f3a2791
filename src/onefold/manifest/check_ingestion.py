"""Faults in pipelines and bindings: names that the rest of the manifest does not declare."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from onefold.errors import counted, listing, unknown
from onefold.manifest.check_schema import check_unique
from onefold.manifest.findings import Findings
from onefold.manifest.manifest import Manifest
from onefold.manifest.model import Model
from onefold.manifest.pipeline import (
    Call,
    DescendStep,
    EdgeStep,
    Resource,
    RouterStep,
    Selector,
    Step,
    TransformStep,
    VertexStep,
    Weight,
    walk,
)
from onefold.manifest.signatures import BUILT_IN_MODULES, SIGNATURES, UNBUILT_FUNCTIONS


def check_ingestion(manifest: Manifest, findings: Findings) -> None:
    model = manifest.ingestion_model
    check_unique("resource", ((r.name, r) for r in model.resources), findings)
    check_unique("transform", ((t.name, t) for t in model.transforms), findings)
    checker = _PipelineChecker(manifest, findings)
    for resource in model.resources:
        checker.resource(resource)
        _check_row_rules(resource, findings)
    _check_bindings(manifest, findings)


def _check_row_rules(resource: Resource, findings: Findings) -> None:
    for key in ("sequence", "deleted_when"):
        if getattr(resource, key) and not resource.primary_key:
            findings.add(resource, key, f"{key!r} needs a 'primary_key' that names the records")
    for condition in filter(None, (resource.deleted_when, *resource.where)):
        if len(condition.tests) != 1:
            message = "a condition takes one of 'in', 'not_in', 'like' and 'not_like', with a value"
            findings.add(condition, None, message)


def _check_bindings(manifest: Manifest, findings: Findings) -> None:
    bindings, resources = manifest.bindings, manifest.resources
    check_unique("connector", ((c.name, c) for c in bindings.connectors if c.name), findings)
    names = {connector.name for connector in bindings.connectors if connector.name}
    bound = {pair.connector for pair in bindings.resource_connector}
    for connector in bindings.connectors:
        if connector.resource_name and resources and connector.resource_name not in resources:
            message = unknown("resource", connector.resource_name, resources)
            findings.add(connector, "resource_name", message)
        if not connector.resource_name and connector.name not in bound:
            findings.add(connector, None, "this connector feeds nothing; set 'resource_name'")
        if (connector.regex is None) == (connector.table_name is None):
            findings.add(connector, None, "a connector takes either 'regex' or 'table_name'")
    for pair in bindings.resource_connector:
        if resources and pair.resource not in resources:
            findings.add(pair, "resource", unknown("resource", pair.resource, resources))
    for use in bindings.resource_connector + bindings.connector_connection:
        if use.connector not in names:
            findings.add(use, "connector", unknown("connector", use.connector, sorted(names)))


class _PipelineChecker:
    def __init__(self, manifest: Manifest, findings: Findings) -> None:
        self.model = manifest.ingestion_model
        self.vertices = manifest.vertices
        self.edges = manifest.edge_config
        self.fault = findings.add
        self.relations: dict[tuple[str, str], list[str | None]] = defaultdict(list)
        for edge in manifest.edges:
            self.relations[edge.source, edge.target].append(edge.relation)
        # Of the resource being checked:
        self.made: set[str] = set()
        self.roles: dict[str, set[str]] = {}
        self.places: set[str] = set()
        self.has_any_key = False

    def resource(self, resource: Resource) -> None:
        self.made, self.roles = set(), defaultdict(set)
        steps = list(walk(resource.pipeline))
        for step in steps:
            if isinstance(step, VertexStep):
                self.vertex_step(step)
            elif isinstance(step, RouterStep):
                self.router(step)
            elif isinstance(step, TransformStep):
                self.transform(step)
            elif isinstance(step, DescendStep) and bool(step.key) == step.any_key:
                self.fault(step, None, "a descend step takes either 'key' or 'any_key: true'")
        keys = {step.key for step in steps if isinstance(step, DescendStep) and step.key}
        self.places = keys | set(self.roles)
        self.has_any_key = any(isinstance(step, DescendStep) and step.any_key for step in steps)
        inner = (step.pipeline for step in steps if isinstance(step, DescendStep))
        for pipeline in (resource.pipeline, *inner):
            self.key_calls_come_first(pipeline)
        for entry in resource.extra_weights:
            self.weights(entry.vertex_weights)
            self.declared(entry, [(entry.edge.source, entry.edge.target)], entry.edge.relation)
        for step in steps:
            if isinstance(step, EdgeStep):
                for link in step.each():
                    self.edge(link)
        if resource.infer_edge_only and resource.infer_edge_except:
            self.fault(resource, "infer_edge_only", "choose it or 'infer_edge_except', not both")
        for selector in (*resource.infer_edge_only, *resource.infer_edge_except):
            if self.types_exist(selector, None, (selector.source, selector.target)):
                self.declared(selector, [(selector.source, selector.target)], selector.relation)

    def key_calls_come_first(self, pipeline: Iterable[Step]) -> None:
        is_early = True
        for step in (step for step in pipeline if isinstance(step, TransformStep)):
            if not step.call or self.model.resolved(step.call).target != "keys":
                is_early = False
            elif step.when or not is_early:
                message = "put 'target: keys' before the other transforms, and without 'when'"
                self.fault(step, "call", message)

    def weights(self, weights: Iterable[Weight]) -> None:
        for weight in weights:
            if self.end_types(weight, "name", weight.name, None):
                known = self.vertices[weight.name].fields
                for name in (*weight.fields, *weight.map, *weight.filter):
                    if name not in known:
                        what = f"property of {weight.name!r}"
                        self.fault(weight, None, unknown(what, name, known))

    def end_matches(
        self, at: Model, key: str, selector: Selector | dict[str, Selector] | None, types: set[str]
    ) -> None:
        by_type = selector if isinstance(selector, dict) else dict.fromkeys(types, selector)
        for name, chosen in by_type.items():
            if chosen and chosen != "identity" and self.types_exist(at, key, [name]):
                self.secondary_exists(at, key, chosen, [name])

    def types_exist(self, model: Model, key: str | None, names: Iterable[str]) -> bool:
        missing = [name for name in names if name not in self.vertices]
        for name in missing:
            self.fault(model, key, unknown("vertex type", name, self.vertices))
        return not missing

    def fields_exist(self, model: Model, key: str, names: Iterable[str], types: list[str]) -> None:
        if not (names := list(names)) or not types:
            return
        fields = {f for t in types for f in (*self.vertices[t].fields, *self.vertices[t].identity)}
        what = f"property of {types[0]!r}" if len(types) == 1 else "property"
        for name in names:
            if name not in fields:
                self.fault(model, key, unknown(what, name, sorted(fields)))

    def secondary_exists(
        self, model: Model, key: str, selector: str | tuple[str, ...], types: Iterable[str]
    ) -> None:
        for vertex in (self.vertices[name] for name in types):
            if vertex.secondary(selector) is None:
                names = [identity.name for identity in vertex.secondary_identities]
                written = selector if isinstance(selector, str) else ", ".join(selector)
                what = f"secondary identity of {vertex.name!r}"
                self.fault(model, key, unknown(what, written, names))

    def vertex_step(self, step: VertexStep) -> None:
        types = [step.vertex] if self.types_exist(step, "vertex", [step.vertex]) else []
        self.made.update(types)
        if step.role:
            self.roles[step.role].update(types)
        self.fields_exist(step, "from", step.from_, types)
        self.fields_exist(step, "keep_fields", step.keep_fields or (), types)
        if step.find:
            self.secondary_exists(step, "find", step.find, types)

    def router(self, step: RouterStep) -> None:
        types = list(step.routes(self.vertices))
        self.made.update(types)
        self.roles[step.role or step.type_field].update(types)
        self.types_exist(step, "type_map", step.type_map.values())
        self.types_exist(step, "vertex_types", step.vertex_types or ())
        if not isinstance(step.lookup_only, bool):
            self.types_exist(step, "lookup_only", step.lookup_only)
        self.fields_exist(step, "from", step.from_, types)
        self.fields_exist(step, "keep_fields", step.keep_fields or (), types)
        for name, mapping in step.vertex_from_map.items():
            if self.types_exist(step, "vertex_from_map", [name]):
                self.fields_exist(step, "vertex_from_map", mapping, [name])
        for name, selector in step.find.items():
            if self.types_exist(step, "find", [name]):
                self.secondary_exists(step, "find", selector, [name])

    def end_types(self, at: Model, key: str, name: str | None, role: str | None) -> set[str]:
        role_key = "source_role" if key == "from" else "target_role"
        if role and role not in self.roles:
            self.fault(at, role_key, unknown("role", role, self.roles))
        elif not name and not role:
            self.fault(at, None, f"an edge needs {key!r} or {role_key!r}")
        elif not name:
            return self.roles[role or ""]
        elif name in self.made:
            return {name}
        elif self.types_exist(at, key, [name]):
            self.fault(at, key, f"no step of this resource makes {name!r}")
        return set()

    def edge(self, step: EdgeStep) -> None:
        sources = self.end_types(step, "from", step.source, step.source_role)
        targets = self.end_types(step, "to", step.target, step.target_role)
        self.weights(step.vertex_weights)
        for key in ("match", "match_source", "match_target", "exclude_source", "exclude_target"):
            if (place := getattr(step, key)) and place not in self.places and not self.has_any_key:
                self.fault(step, key, unknown("descend key or role", place, sorted(self.places)))
        if not sources or not targets:
            return
        pairs = [(source, target) for source in sorted(sources) for target in sorted(targets)]
        wanted = None if step.reads_relation else step.relation
        if not self.declared(step, pairs, wanted):
            return
        pairs = [p for p in pairs if (r := self.relations.get(p)) and (not wanted or wanted in r)]
        self.end_matches(step, "source_match", step.source_match, {s for s, _ in pairs})
        self.end_matches(step, "target_match", step.target_match, {t for _, t in pairs})
        if step.emit_inverse:
            self.inverse(step, pairs)
        if step.relation_field:
            self.relation_field(step, pairs)
        elif not step.relation and not step.relation_from_key:
            for pair in pairs:
                if len(relations := self.relations[pair]) > 1 and None not in relations:
                    choices = listing(filter(None, relations))
                    self.fault(step, None, f"set 'relation' to one of {choices}")

    def inverse(self, step: EdgeStep, pairs: list[tuple[str, str]]) -> None:
        between = ([edge for edge in self.edges.edges if edge.key[:2] == pair] for pair in pairs)
        made = [edge for declared in between for edge in step.among(declared)]
        if not any(any(self.edges.mirrors(edge)) or not edge.directed for edge in made):
            message = "pair its relation with another under 'inverses', and declare that edge too"
            self.fault(step, "emit_inverse", f"'emit_inverse' has no edge to write; {message}")

    def relation_field(self, step: EdgeStep, pairs: list[tuple[str, str]]) -> None:
        if any(None in self.relations[pair] for pair in pairs):
            return
        for relation in step.relation_map.values():
            self.declared(step, pairs, relation)
        if step.source and step.target and not (step.relation_map_only or step.strict_edge_types):
            self.fault(
                step,
                "relation_field",
                f"any relation can come from {step.relation_field!r}; declare an edge from "
                f"{step.source!r} to {step.target!r} without a relation, "
                "or set 'relation_map_only'",
            )

    def declared(self, at: Model, pairs: list[tuple[str, str]], relation: str | None) -> bool:
        relations = [name for pair in pairs for name in self.relations.get(pair, ())]
        if not relations:
            self.fault(at, None, "no edge from {!r} to {!r} is declared".format(*pairs[0]))
        elif relation and relation not in relations:
            self.fault(at, "relation", unknown("relation", relation, filter(None, relations)))
        else:
            return True
        return False

    def transform(self, step: TransformStep) -> None:
        if bool(step.rename) == bool(step.call):
            self.fault(step, None, "a transform takes either 'rename' or 'call'")
        if not step.call:
            return
        names = [entry.name for entry in self.model.transforms]
        if step.call.use and step.call.use not in names:
            self.fault(step.call, "use", unknown("transform", step.call.use, names))
            return
        for message in call_faults(self.model.resolved(step.call)):
            self.fault(step.call, "foo", message)


def call_faults(call: Call) -> list[str]:
    """What is wrong with a call whose `use` has been resolved."""
    if call.target == "keys":
        if call.input or call.output or call.groups or call.dress:
            return ["'target: keys' takes no input or output; choose the names with 'keys'"]
        return _single_call_faults(call.but(input=("name",)))
    outputs = call.output_groups or call.output
    if (call.groups and len(outputs) not in (0, len(call.groups))) or (
        call.output_groups and not call.groups
    ):
        return ["each group of inputs needs one 'output', or one of 'output_groups'"]
    return list(dict.fromkeys(f for single in call.each() for f in _single_call_faults(single)))


def _single_call_faults(call: Call) -> list[str]:
    faults = []
    whole_record = call.foo == "coalesce_fields" and call.module in BUILT_IN_MODULES
    if call.strategy == "all" and not whole_record:
        faults.append("'strategy: all' is not supported here; name the fields under 'input'")
    if whole_record and call.strategy != "all":
        faults.append("'coalesce_fields' needs 'strategy: all'")
    if call.dress and len(call.input) != 1:
        faults.append("'dress' takes exactly one input")
    if not call.input and not call.output:
        faults.append("a call needs 'input' or 'output'")
    if not call.foo:
        return faults if call.dress else [*faults, "a call needs 'foo', 'use' or 'dress'"]
    if call.module not in BUILT_IN_MODULES:
        return faults
    if call.foo in UNBUILT_FUNCTIONS:
        return [*faults, f"the function {call.foo!r} is not supported; write it in your own module"]
    if not (signature := SIGNATURES.get(call.foo)):
        return [*faults, unknown("function", call.foo, SIGNATURES)]
    if not whole_record and (len(call.input) or 1) != signature.inputs:
        faults.append(f"{call.foo!r} takes {counted(signature.inputs, 'input')}")
    elif not call.dress and len(call.output or call.input) > signature.outputs:
        faults.append(f"{call.foo!r} gives {counted(signature.outputs, 'output')}; set 'output'")
    return faults + signature.faults(call.params or {})
