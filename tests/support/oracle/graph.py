"""The stages in order, from records to vertices and edges."""

import json
from collections import Counter, defaultdict
from itertools import product

from tests.support.oracle.fold import fold
from tests.support.oracle.identity import VertexType, is_empty, key_text, rules_of
from tests.support.oracle.linking import link
from tests.support.oracle.mapping import (
    Fragment,
    Level,
    edge_steps,
    ends,
    extract,
    levels_under,
    transform,
    vertex_steps,
)


class Oracle:
    """The graph that a manifest makes of `{resource: {file: [record]}}`."""

    def __init__(self, manifest, data):
        graph = manifest["schema"]["graph"]
        self.model = manifest["ingestion_model"]
        self.types = {v["name"]: VertexType(v) for v in graph["vertex_config"]["vertices"]}
        self.declared = {
            (edge["source"], edge.get("relation"), edge["target"]): edge
            for edge in graph["edge_config"]["edges"]
        }
        self.fragments, self.pairs = [], []
        self.counts = defaultdict(Counter)
        for place, resource in enumerate(self.model["resources"]):
            for file, records in sorted(data.get(resource["name"], {}).items()):
                for row, record in enumerate(filter(None, records), 1):
                    self._map(resource, record, (place, file, row))
        self.fragments.sort(key=lambda fragment: fragment.order)
        for name in self.types:
            self._identify(name)
        self.vertices = self._fold_vertices()
        self.edges = self._fold_edges()

    def differences(self, export):
        """Where an export departs from the rules. Key fields are compared as key text."""
        ours, theirs = (Counter(map(self._spelt, lines)) for lines in (self.lines(), export))
        return [f"missing {x}" for x in ours - theirs] + [f"extra {x}" for x in theirs - ours]

    def _spelt(self, line):
        keys = self.types[line["type"]].keys if line["kind"] == "vertex" else ()
        values = {k: key_text(v, []) if k in keys else v for k, v in line["properties"].items()}
        return json.dumps(line | {"properties": values}, sort_keys=True)

    def lines(self):
        """What an export holds."""
        vertices = [
            {"kind": "vertex", "type": name, "id": id, "properties": properties}
            for (name, id), properties in self.vertices.items()
        ]
        names = ("source_type", "relation", "target_type", "source", "target")
        edges = [
            {"kind": "edge", **dict(zip(names, key, strict=False)), "properties": properties}
            for key, properties in self.edges.items()
        ]
        return vertices + edges

    def _map(self, resource, record, order):
        levels = list(levels_under(Level(resource["pipeline"], dict(record))))
        made = []
        for level in levels:
            transform(level)
            for rank, step in vertex_steps(level, self.types):
                name, steps = step["vertex"], (*((0, index) for index in level.place), rank)
                for position, values in enumerate(extract(self.types[name], step, level)):
                    place = (*order, steps, level.items, position)
                    made.append(Fragment(name, step, level, values, resource["name"], place))
        self.fragments += made
        for level in levels:
            for _, step in level.of_kind("edge"):
                sources, targets = (ends(step, side, level, made) for side in ("source", "target"))
                self._pair(step, level, sources, targets)
        if resource.get("infer_edges", True):
            stepped = {(s.get("from"), s.get("to")) for s in edge_steps(resource["pipeline"])}
            for source, relation, target in self.declared:
                if (source, target) not in stepped:
                    sides = ([f for f in made if f.type == name] for name in (source, target))
                    self._pair({"relation": relation}, levels[0], *sides)

    def _pair(self, step, level, sources, targets):
        relation = step.get("relation")
        if "relation_field" in step:
            relation = level.record.get(step["relation_field"])
            fallback = None if step.get("relation_map_only") else relation
            relation = step.get("relation_map", {}).get(relation, fallback)
        for source, target in product(sources, targets):
            key = (source.type, relation, target.type)
            together = source is not target and source.level.agrees_with(target.level)
            if together and key in self.declared:
                self.pairs.append((key, step, source, target))

    def _written(self, name):
        return [f for f in self.fragments if f.type == name and f.writes]

    def _identify(self, name):
        kind, written = self.types[name], self._written(name)
        records = [kind.identifiers(fragment.values) for fragment in written]
        final, self.counts[name] = link(kind.branches, [r for r in records if any(r)])
        for fragment, record in zip(written, records, strict=True):
            fragment.id = final.get(next(filter(None, record), None))
        self.counts[name].update(
            records=len(written),
            dropped=sum(fragment.id is None for fragment in written),
            vertices=len(set(final.values())),
        )

    def _reach(self, fragment, secondary=None, on_ambiguous=None):
        """The ids that a fragment stands for; None if it lacks the key to look them up by."""
        kind, secondary = self.types[fragment.type], secondary or fragment.step.get("find")
        if fragment.writes and not secondary:
            return fragment.id and [fragment.id]

        def carried(other):
            if not secondary:
                return [id for id in kind.identifiers(other.values) if id]
            texts = [other.values.get(name) for name in kind.secondary[secondary]]
            return [texts] if all(texts) else []

        if not (wanted := carried(fragment)):
            return None
        ids = sorted(
            {f.id for f in self._written(fragment.type) if wanted[0] in carried(f)} - {None}
        )
        policy = on_ambiguous or self.model.get("endpoints_on_ambiguous", "skip")
        return {"all": ids, "first": ids[:1], "skip": ids if len(ids) == 1 else []}[policy]

    def _fold_vertices(self):
        said = defaultdict(list)
        for fragment in self.fragments:
            if not fragment.step.get("lookup_only"):
                for id in self._reach(fragment) or []:
                    said[fragment.type, id].append((fragment.resource, fragment.values))
        return {key: fold(self.types[key[0]].rules, claims, "last") for key, claims in said.items()}

    def _fold_edges(self):
        said = defaultdict(list)
        for key, step, source, target in sorted(self.pairs, key=lambda p: (p[2].order, p[3].order)):
            sources = self._reach(source, step.get("source_match"), step.get("on_ambiguous"))
            targets = self._reach(target, step.get("target_match"), step.get("on_ambiguous"))
            self.counts[key]["records"] += 1
            if sources is None or targets is None:
                self.counts[key]["dropped"] += 1
                continue
            matched = self._reach(source, step.get("source_match"), "all") and self._reach(
                target, step.get("target_match"), "all"
            )
            self.counts[key]["ambiguous" if matched else "unresolved"] += not (sources and targets)
            levels = source.level.upwards() + target.level.upwards()
            places = [target.values, source.values, *(level.record for level in levels)]
            values = {
                name: next((p[name] for p in places if not is_empty(p.get(name))), None)
                for name in rules_of(self.declared[key])
            }
            [identity, *_] = self.declared[key].get("identities", [[]])
            apart = {name: key_text(values[name]) for name in identity if name in values}
            for ids in product(sources, targets):
                said[*key, *ids, *apart.values()].append((source.resource, values | apart))
        default = "last" if self.model.get("edges_on_duplicate") == "upsert" else "first"
        return {key: fold(rules_of(self.declared[key[:3]]), v, default) for key, v in said.items()}
