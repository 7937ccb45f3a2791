"""What a pipeline makes of one record."""

from dataclasses import dataclass, field
from itertools import product

from tests.support import plain_functions
from tests.support.oracle.identity import is_empty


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
