"""The rules read plainly, one record at a time, for the engine's results to be held against.

It takes a manifest as data, in its main spellings, and the records of each resource's files. It
shares no code with the product.
"""

import hashlib
import json
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import product

from tests.support import plain_functions

PLACEHOLDERS = ["null", "\\N", "n/a", "#n/a"]
FUNNEL_PLACEHOLDERS = [*PLACEHOLDERS, "none", "unknown", "-"]


def is_empty(value):
    return value is None or value == ""


def key_text(value, placeholders=PLACEHOLDERS):
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if is_empty(value):
        return None
    text = value if isinstance(value, str) else json.dumps(value)
    text = unicodedata.normalize("NFC", text.strip())
    return None if text.casefold() in ["", *map(str.casefold, placeholders)] else text


def digest(branch=None, /, **fields):
    named = fields | ({"_branch": branch} if branch else {})
    return hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()


def rules_of(declared):
    """Each property's `keep` rule."""
    properties = [{"name": p} if isinstance(p, str) else p for p in declared.get("properties", [])]
    return {prop["name"]: prop.get("keep") for prop in properties}


class VertexType:
    def __init__(self, declared):
        self.declared = declared
        self.funnel = declared.get("identity_funnel", {})
        self.branches = self.funnel.get("branches", [])
        self.hashed = declared.get("hash_identity_properties", [])
        self.secondary = {s["name"]: s["fields"] for s in declared.get("secondary_identities", [])}
        in_branches = [name for branch in self.branches for name in branch["fields"]]
        self.primary = in_branches or self.hashed or declared.get("identity") or rules_of(declared)
        self.keys = [*self.primary, *(name for names in self.secondary.values() for name in names)]
        self.rules = dict.fromkeys(self.keys) | rules_of(declared)

    def clean(self, name, value):
        if name not in self.keys:
            return None if is_empty(value) else value
        usual = FUNNEL_PLACEHOLDERS if self.branches and name in self.primary else PLACEHOLDERS
        return key_text(value, self.declared.get("placeholders", usual))

    def identifiers(self, values):
        """The id that each branch would give, or None; other modes have one branch."""
        texts = {name: values.get(name) or "" for name in self.primary}
        if self.branches:
            return [self._fired(branch, texts) for branch in self.branches]
        if self.hashed:
            return [digest(**texts) if any(texts.values()) else None]
        parts = list(texts.values())
        whole = json.dumps(parts, ensure_ascii=False, separators=(",", ":"))
        return [(whole if len(parts) > 1 else parts[0]) if all(parts) else None]

    def _fired(self, branch, texts):
        if not all(texts[name] for name in branch.get("when_all_present", branch["fields"])):
            return None
        label = branch["id"] if self.funnel.get("include_branch_id", True) else None
        return digest(label, **{name: texts[name] for name in branch["fields"]})


# Mapping


@dataclass(eq=False)
class Level:
    """A record, or an item nested in it, with the steps that run on it."""

    steps: list
    record: dict
    parent: "Level | None" = None
    place: tuple = ()  # the descend steps that lead here
    items: tuple = ()  # the position in each of their lists
    computed: set = field(default_factory=set)

    def of_kind(self, kind):
        return [(i, step[kind]) for i, step in enumerate(self.steps) if kind in step]

    def upwards(self):
        return [self, *(self.parent.upwards() if self.parent else [])]

    def agrees_with(self, other):
        """Whether both lie under the same item of every list that they share."""
        return all(
            a is b for a, b in product(self.upwards(), other.upwards()) if a.place == b.place
        )


@dataclass(eq=False)
class Fragment:
    """What one record says about one vertex."""

    type: str
    step: dict
    level: Level
    values: dict
    resource: str
    order: tuple
    id: str | None = None

    @property
    def writes(self):
        return not (self.step.get("lookup_only") or self.step.get("find"))


def levels_under(level):
    yield level
    for index, descend in level.of_kind("descend"):
        nested = level.record.get(descend["key"])
        for position, item in enumerate(nested if isinstance(nested, list) else [nested]):
            if isinstance(item, dict):
                place, items = (*level.place, index), (*level.items, position)
                yield from levels_under(Level(descend["pipeline"], dict(item), level, place, items))


def transform(level):
    record = level.record
    for _, step in level.of_kind("transform"):
        is_open = "when" not in step or record.get(step["when"]["field"]) in step["when"]["in"]
        if is_open and "rename" in step:
            moved = {new: record.pop(old) for old, new in step["rename"].items() if old in record}
            record.update(moved)
            level.computed.update(moved)
        if call := step.get("call"):
            inputs = [record.get(name) for name in call["input"]]
            [output] = call.get("output", call["input"])
            level.computed.add(output)
            if is_open and not any(map(is_empty, inputs)):
                function = getattr(plain_functions, call["foo"])
                record[output] = function(*inputs, **call.get("params", {}))


def at_path(record, path):
    for name in path.split("."):
        if isinstance(record, list) and name.isdigit():
            record = record[int(name)] if int(name) < len(record) else None
        else:
            record = record.get(name) if isinstance(record, dict) else None
    return record


def routed(router, name):
    """The vertex step that a router stands for, for one type."""
    lookups = router.get("lookup_only", False)
    return router | {
        "vertex": name,
        "role": router.get("role", router["type_field"]),
        "from": router.get("vertex_from_map", {}).get(name, router.get("from", {})),
        "lookup_only": name in lookups if isinstance(lookups, list) else lookups,
        "find": router.get("find", {}).get(name),
    }


def vertex_steps(level, types):
    """The level's vertex steps in running order, each with its rank."""
    for index, router in level.of_kind("vertex_router"):
        value = level.record.get(router["type_field"])
        name = router.get("type_map", {}).get(value, None if router.get("type_map_only") else value)
        if name in types:
            yield (1, index), routed(router, name)
    for index, _ in level.of_kind("vertex"):
        yield (2, index), level.steps[index]


def extract(kind, step, level):
    """The values of each vertex that a step makes of a record."""
    mapped = step.get("from", {})
    rivals = [name for _, name in level.of_kind("vertex") if name == step["vertex"]]
    guarded = len(rivals) > 1 and any(name in mapped for name in kind.primary)
    by_name = set(step.get("keep_fields", [] if guarded else kind.rules))
    if step.get("extraction_scope") == "mapped_only":
        by_name = set()
    if not guarded:
        by_name |= level.computed
    raw = {name: level.record.get(name) for name in kind.rules if name in by_name}
    raw |= {name: at_path(level.record, path) for name, path in mapped.items()}
    listed = [name for name in kind.primary if isinstance(raw.get(name), list)]
    for items in product(*(raw[name] for name in listed)):
        one = raw | dict(zip(listed, items, strict=True))
        yield {name: kind.clean(name, value) for name, value in one.items()}


def declares(steps, wanted):
    """Whether a pipeline has a step, at any depth, that can make a wanted end."""
    for step in steps:
        if "descend" in step and declares(step["descend"]["pipeline"], wanted):
            return True
        if router := step.get("vertex_router"):
            step = routed(router, wanted[1])
        if step.get(wanted[0]) == wanted[1]:
            return True
    return False


def ends(step, side, level, fragments):
    role, name = step.get(f"{side}_role"), step.get({"source": "from", "target": "to"}[side])
    key, value = wanted = ("role", role) if role else ("vertex", name)
    home = next(each for each in level.upwards() if declares(each.steps, wanted))
    return [f for f in fragments if f.step.get(key) == value and home in f.level.upwards()]


def edge_steps(steps):
    for step in steps:
        if "edge" in step:
            yield step["edge"]
        if "descend" in step:
            yield from edge_steps(step["descend"]["pipeline"])


# Identity


def components(pairs):
    """The connected sets of a graph, given its links."""
    group_of = {}
    for a, b in pairs:
        joined = group_of.get(a, {a}) | group_of.get(b, {b})
        group_of.update(dict.fromkeys(joined, joined))
    return {frozenset(group) for group in group_of.values()}


def link(branches, records):
    """The final id of each funnel id, and counts of what was refused.

    Each record is the list of its values, one for each branch.
    """
    members = defaultdict(list)
    for record in records:
        members[next(filter(None, record))].append(record)
    rank = {name: (held[0].index(name), name) for name, held in members.items()}
    groups = {frozenset([name]) for name in members}
    refused = Counter()

    def held(group, index):
        return {record[index] for name in group for record in members[name]} - {None}

    def allowed(parts, index):
        return all(
            len(held(frozenset().union(*parts), trusted))
            <= max(branches[trusted].get("limit", 1), *(len(held(p, trusted)) for p in parts))
            for trusted in range(index)
        )

    for index in [i for i, branch in enumerate(branches) if branch.get("link")]:
        holders = defaultdict(list)
        for group in groups:
            for value in held(group, index):
                holders[value].append(group)
        passing = [parts for parts in holders.values() if allowed(parts, index)]
        refused["contested"] += len(holders) - len(passing)
        for parts in components((first, other) for first, *others in passing for other in others):
            if allowed(parts, index):
                groups = groups - parts | {frozenset().union(*parts)}
            else:
                refused["refused_sets"] += 1
    return {name: min(group, key=rank.get) for group in groups for name in group}, refused


# Fold


def survivor(name, rule, said, default):
    """One property's value, from (resource, values) pairs in fragment order."""
    said = [(resource, values) for resource, values in said if not is_empty(values.get(name))]
    offered = [values[name] for _, values in said]
    if not said:
        return None
    if rule == "all":
        return list(dict.fromkeys(offered))
    if rule in ("min", "max"):
        return min(offered) if rule == "min" else max(offered)

    def merit(claim):
        resource, values = claim
        match rule:
            case "longest":
                return len(str(values[name]))
            case "most_frequent":
                return offered.count(values[name])
            case {"latest": clock}:
                return () if is_empty(values.get(clock)) else (values[clock],)
            case {"prefer": resources}:
                return -[*resources, resource].index(resource)
        return 0

    first_wins = (rule if rule in ("first", "last") else default) == "first"
    return max(said if first_wins else reversed(said), key=merit)[1][name]


def fold(rules, said, default):
    values = {name: survivor(name, rule, said, default) for name, rule in rules.items()}
    return {name: value for name, value in values.items() if value is not None}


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
        policy = on_ambiguous or self.model.get("endpoints_on_ambiguous", "all")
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
            self.counts[key]["unresolved"] += not (sources and targets)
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
