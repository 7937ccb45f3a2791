"""What a pipeline makes of one record."""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product

from tests.support import plain_functions
from tests.support.oracle.identity import is_empty

MARKS = "\u200b\u200c\u200d\u200e\u200f\ufeff"
PROGRAM_WORDS = ["NaN", "NaT", "<NA>", "undefined", "(null)", "[object Object]", "#REF!", "#VALUE!"]


@dataclass(eq=False)
class Level:
    """A record, or an item nested in it, with the steps that run on it."""

    steps: list
    record: dict
    parent: "Level | None" = None
    place: tuple = ()  # the descend steps that lead here
    items: tuple = ()  # the position in each of their lists
    computed: set = field(default_factory=set)
    called: set = field(default_factory=set)  # the fields that a call may fill

    def __post_init__(self):
        self.given = deepcopy(self.record)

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


def transform(level, screen=lambda value: value):
    """`screen` is what a source's value passes before a call takes it."""
    record = level.record
    for _, step in level.of_kind("transform"):
        is_open = "when" not in step or record.get(step["when"]["field"]) in step["when"]["in"]
        level.called |= {new for old, new in step.get("rename", {}).items() if old in level.called}
        if is_open and "rename" in step:
            moved = {new: record.pop(old) for old, new in step["rename"].items() if old in record}
            record.update(moved)
            level.computed.update(moved)
        if call := step.get("call"):
            inputs = [
                record.get(name) if name in level.called else screen(record.get(name))
                for name in call["input"]
            ]
            [output] = call.get("output", call["input"])
            level.computed.add(output)
            level.called.add(output)
            if is_open and not any(map(is_empty, inputs)):
                function = getattr(plain_functions, call["foo"])
                record[output] = each_item(
                    lambda last: function(*inputs[:-1], last, **call.get("params", {})),  # noqa: B023
                    inputs[-1],
                )
            elif output in call["input"]:
                record[output] = screen(record.get(output)) if not is_open else None


def each_item(function, value):
    if not isinstance(value, list):
        return function(value)
    results = [function(item) for item in value if not is_empty(item)]
    return [result for result in results if not is_empty(result)] or None


def bare(text):
    return re.sub(rf"^[\s{MARKS}]+|[\s{MARKS}]+$", "", text)


def unless_spelt_nothing(kind, name, value):
    """What programs write for nothing counts as spelt, and only in the source's own text."""
    if not isinstance(value, str) or "placeholders" in kind.declared:
        return value
    text = bare(value)
    is_zeros = text.count("0") >= 7 and not text.strip("0-+(){}./ _")
    has_fallback = kind.branches or name not in kind.primary
    return (
        None if text in PROGRAM_WORDS or (has_fallback and (text == "nan" or is_zeros)) else value
    )


def key_value(kind, name, path, level):
    """A key field's value, made anew from a record without that key's placeholders."""

    def spelt(value):
        return each_item(lambda item: unless_spelt_nothing(kind, name, item), value)

    def before_calls(value):
        def passed(item):
            if kind.clean(name, item) is None:
                return None
            return bare(item) if isinstance(item, str) else item

        return each_item(passed, spelt(value))

    if path not in level.called:
        value = at_path(level.record, path)
        is_spread = isinstance(value, list) and not kind.branches  # each item stays a record
        return [spelt(item) for item in value] if is_spread else spelt(value)
    again = Level(level.steps, deepcopy(level.given))
    transform(again, before_calls)
    return again.record.get(path)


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
    raw |= {n: key_value(kind, n, mapped.get(n, n), level) for n in kind.keys if n in raw}
    is_own_list = kind.branches and not (step.get("lookup_only") or step.get("find"))
    listed = [n for n in kind.primary if isinstance(raw.get(n), list) and not is_own_list]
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
