"""Seeded manifests with data to match. Values come from small pools, so that records collide."""

from dataclasses import dataclass

from tests.support.builders import (
    branch,
    call,
    descend,
    edge,
    funnel,
    join,
    join_roles,
    manifest,
    natural,
    router,
    vertex,
    write_lines,
)
from tests.support.oracle import Oracle

KEYS = [
    *["a", "A", " a ", "b", "c", "d", "NA", "007", "42", " 42", "42.0", 42, 42.0, 7, 0, -1.5, 1e-7],
    *["caf\u00e9", "cafe\u0301", "\u00a0b\u3000", "Stra\u00dfe", "\U0001f642", "東京", "x\x7fy"],
    *[
        'say "hi"',
        "back\\slash",
        "a/b",
        "tab\there",
        "two\nlines",
        "it's",
        "a\x1fb",
        10**20 + 1,
        True,
    ],
]
BLANKS = [None, "", " ", "null", "NULL", "\\N", " N/A ", "#n/a", "None", "unknown", "-"]
WORDS = ["ash", "elm", "oak", "Oak", "birch", "\u00e9rable", "\U0001f333", " ", "n/a", "", None]
NUMBERS = [0, -3, 2, 9, 10, 100, None]
RULES = [None, "first", "last", "longest", "min", "max", "most_frequent", "all", {"latest": "day"}]


@dataclass
class World:
    manifest: dict
    data: dict

    def write(self):
        for files in self.data.values():
            for name, records in files.items():
                write_lines(name, records)
        return self

    def oracle(self):
        return Oracle(self.manifest, self.data)


class Dice:
    """Draws the parts of a world."""

    def __init__(self, rng):
        self.rng = rng
        self.keys = rng.sample(KEYS, rng.randint(4, 9))

    def key(self, blank=0.2):
        return self.rng.choice(BLANKS if self.rng.random() < blank else self.keys)

    def record(self, keys, words="", numbers="", blank=0.2):
        fields = {name: self.key(blank) for name in keys.split()}
        fields |= {name: self.rng.choice(WORDS) for name in words.split()}
        fields |= {name: self.rng.choice(NUMBERS) for name in numbers.split()}
        return {name: value for name, value in fields.items() if self.rng.random() < 0.93}

    def several(self, draw, most=3):
        return [draw() for _ in range(self.rng.randint(0, most))]

    def files(self, resource, draw):
        names = [f"{resource}-{letter}.jsonl" for letter in "ab"[: self.rng.randint(1, 2)]]
        return {name: [draw() for _ in range(self.rng.randint(8, 20))] for name in names}

    def kept(self, names, resources):
        """Properties, each with some `keep` rule."""
        rules = [
            *RULES,
            {"prefer": self.rng.sample(resources, self.rng.randint(1, len(resources)))},
        ]
        return [{"name": name, "keep": self.rng.choice(rules)} for name in names.split()]

    def keyed(self, name, fields, *properties, **options):
        """A vertex type with any kind of identity over three fields, which it always declares."""
        a, b, c = self.rng.sample(fields.split(), 3)
        if self.rng.random() < 0.2:
            options["placeholders"] = ["A", "null", "Straße"]
        options["secondary_identities"] = [
            *options.get("secondary_identities", []),
            {"name": "all", "fields": fields.split()},
        ]
        mode = self.rng.choice(["natural", "composite", "hashed", "funnel", "funnel", "funnel"])
        if mode == "hashed":
            hashed = {"hash_identity_properties": [a, b], "properties": list(properties)}
            return {"name": name, **hashed, **options}
        if mode != "funnel":
            return natural(name, [a] if mode == "natural" else [a, b], *properties, **options)
        last = self.rng.choice([branch(c), branch(c, a), branch(c, b, when_all_present=[c])])
        branches = [
            each | {"link": self.rng.random() < 0.6, "limit": self.rng.choice([1, 1, 2, 3])}
            for each in (branch(a), branch(b), last)
        ]
        declared = funnel(name, branches, *properties, **options)
        declared["identity_funnel"]["include_branch_id"] = self.rng.random() < 0.8
        return declared

    def policies(self):
        return {
            "edges_on_duplicate": self.rng.choice(["ignore", "upsert"]),
            "endpoints_on_ambiguous": self.rng.choice(["all", "first", "skip"]),
        }


def people(rng):
    """Two flat resources that write one type; one of them computes a key."""
    dice, names = Dice(rng), ["crm", "desk"]
    person = dice.keyed("person", "mail phone card", "day", *dice.kept("name town score", names))
    tidy = [{"transform": {"rename": {"tel": "phone"}}}, call("normalized_key", "town")]
    resources = {"crm": [vertex("person")], "desk": [*tidy, vertex("person", {"card": "no"})]}

    def files(resource, keys):
        return dice.files(resource, lambda: dice.record(keys, "name town", "score day", blank=0.4))

    data = {"crm": files("crm", "mail phone card"), "desk": files("desk", "mail tel no")}
    return World(manifest([person], resources), data)


def orders(rng):
    """Nested lists, with edges that are inferred or come from inner and outer steps."""
    dice = Dice(rng)
    types = [
        dice.keyed("order", "no shop till", "note"),
        natural("product", "sku", *dice.kept("title", ["orders"]), "day"),
        natural("tag", "label"),
        natural("payment", "ref"),
    ]
    identities = rng.choice([[[]], [["source", "target", "size"]]])
    declared = [
        edge("order", "holds", "product", "day", "size", *dice.kept("count", ["orders"])),
        edge("product", "has", "tag"),
        edge("payment", "covers", "product"),
        edge("order", "shows", "tag", "note"),
    ]
    declared[0] |= {"identities": identities} if identities[0] else {}
    line = [vertex("product"), vertex("tag", {"label": "labels"})]
    outer = [vertex("order"), descend("payments", vertex("payment", {"ref": "bank.ref"}))]
    for step in (join("order", "holds", "product"), join("product", "has", "tag")):
        rng.choice([line, outer, []]).append(step)
    pipeline = [*outer, descend("lines", *line)]
    rng.shuffle(pipeline)

    def order():
        def item():
            return dice.record("sku", "title size", "count day") | {
                "labels": dice.several(dice.key)
            }

        payments = dice.several(lambda: {"bank": dice.record("ref")}, 2)
        nested = {"lines": rng.choice([dice.several(item), item()]), "payments": payments}
        return dice.record("no shop till", "note") | nested

    data = {"orders": dice.files("orders", order)}
    return World(manifest(types, {"orders": pipeline}, declared, **dice.policies()), data)


def staff(rng):
    """Roles, lookups by primary and secondary keys, and rows that `find` their vertex."""
    dice, names = Dice(rng), ["staff", "reviews", "visits"]
    by_badge = [{"name": "by_badge", "fields": ["badge"]}]
    kept = dice.kept("name score", names)
    types = [
        dice.keyed("person", "mail phone card", "day", *kept, secondary_identities=by_badge),
        natural("site", "code", "town"),
    ]
    declared = [
        edge("person", "reports_to", "person"),
        edge("person", "visited", "site", "day", *dice.kept("stay", names)),
    ]
    boss = {"mail": "boss_mail", "phone": "boss_phone", "card": "boss_card"}
    match = rng.choice([{}, {"source_match": "by_badge"}])
    steps = {
        "staff": [
            vertex("person", role="worker"),
            vertex("person", boss, role="boss", lookup_only=rng.random() < 0.5),
            join_roles("worker", "reports_to", "boss"),
        ],
        "reviews": [vertex("person", find="by_badge")],
        "visits": [
            vertex("person", lookup_only=True),
            vertex("site"),
            join("person", "visited", "site", **match),
        ],
    }
    columns = {
        "staff": ("mail phone card badge boss_mail boss_phone boss_card", "name", "score day"),
        "reviews": ("badge", "name", "score day"),
        "visits": ("mail phone card badge code", "town", "stay day"),
    }
    resources = {n: {"pipeline": steps[n], "infer_edges": False} for n in rng.sample(names, 3)}
    data = {n: dice.files(n, lambda n=n: dice.record(*columns[n], blank=0.3)) for n in names}
    return World(manifest(types, resources, declared, **dice.policies()), data)


def assets(rng):
    """Routers choose the types of both ends, and a field chooses the relation."""
    dice = Dice(rng)
    types = [natural("pump", "no", "name"), funnel("tank", ["serial", "no"], "name")]
    declared = [
        edge("pump", "feeds", "tank", "flow"),
        edge("tank", "feeds", "pump"),
        edge("pump", "backs_up", "pump", "flow"),
    ]
    routing = {"type_map": {"P": "pump", "T": "tank"}, "type_map_only": rng.random() < 0.5}
    lookups = rng.choice([True, False, ["tank"]])
    relations = {"relation_field": "how", "relation_map": {"F": "feeds", "B": "backs_up"}}
    pipes = [
        router("left_kind", role="left", **routing, **{"from": {"no": "left"}}),
        router("right_kind", lookup_only=lookups, **routing, **{"from": {"no": "right"}}),
        {"edge": {"source_role": "left", "target_role": "right_kind", **relations}},
    ]
    own = {"tank": {"serial": "plate"}}
    resources = {
        "assets": {"pipeline": [router("kind", vertex_from_map=own, **routing)]},
        "pipes": {"pipeline": pipes},
    }
    resources = {name: options | {"infer_edges": False} for name, options in resources.items()}

    def kind():
        return rng.choice(["P", "P", "T", "T", "pump", "tank", "valve", None])

    def pipe():
        how = rng.choice(["F", "F", "B", "feeds", "leaks", None])
        ends = {"left_kind": kind(), "right_kind": kind(), "how": how}
        return dice.record("left right", numbers="flow") | ends

    data = {
        "assets": dice.files("assets", lambda: dice.record("no plate", "name") | {"kind": kind()}),
        "pipes": dice.files("pipes", pipe),
    }
    return World(manifest(types, resources, declared, **dice.policies()), data)


WORLDS = [people, orders, staff, assets]
