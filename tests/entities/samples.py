"""Fragments for tests, and a form in which entities can be compared."""

import json
import random
import tracemalloc

FAMILIES = [
    (["Person", "LegalEntity", "Thing"], ["name", "alias", "country", "notes"]),
    (["Company", "Organization", "LegalEntity"], ["name", "parent", "email"]),
    (["Ownership", "Interest"], ["role", "summary"]),
]
TEXTS = ["Ada", "ada", " Ada", "Åsa", "李", 'a "b"', "a\\b", "x\ny\tz", "\u2028", " ", "'; --"]


def fragment(entity_id, schema="Person", **properties):
    return {"id": entity_id, "schema": schema, "properties": properties}


FIRMS = [
    fragment("ada", "LegalEntity", name=["Ada"]),
    fragment("ada", "Person", birthDate=["1980"]),
    fragment("acme", "Company", name=["Acme", "Acme, Ltd"]),
    fragment("beta", "Company"),
    fragment("d1", "Directorship", director=["ada"], organization=["acme"], role=["chair"]),
    fragment("d2", "Directorship", director=["ada", "beta"], organization=["acme"]),
]
# Some of these properties differ from a schema's name only in case.
REFERRING = [
    fragment("home", "Address", full=["1 Elm Row"]) | {"caption": "Elm Row"},
    fragment("ada", "Person", addressEntity=["home", "gone"]),
    fragment("ban", "Sanction", entity=["ada", "acme"], program=["P-1"]),
    fragment("club", "Organization", parent=["acme"]),
    fragment("deed", "Document"),
    fragment("d3", "Directorship", director=["ada"], organization=["club"], proof=["deed"]),
]


def as_lines(fragments):
    return "".join(json.dumps(one) + "\n" for one in fragments)


def parsed(text):
    return [json.loads(line) for line in text.split("\n") if line]


def comparable(entity):
    """An entity without the order of its lists."""
    if isinstance(entity, dict):
        return {key: comparable(value) for key, value in entity.items()}
    return sorted(entity, key=str) if isinstance(entity, list) else entity


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def random_fragments(seed, count, signed=False):
    chance, fragments = random.Random(seed), []

    def named(prefix, number):
        return f"{prefix}-{number}" + (f".{chance.getrandbits(160):040x}" if signed else "")

    for _ in range(count):
        number = chance.randrange(count // 3)
        schemata, names = FAMILIES[number % len(FAMILIES)]
        one = fragment(named("e", number), chance.choice(schemata))
        for name in chance.sample(names, chance.randrange(len(names))):
            choices = [named("other", n) for n in range(3)] if name == "parent" else TEXTS
            one["properties"][name] = chance.choices(choices, k=chance.randint(1, 3))
        context = {
            "batch": chance.choice([1, 2, None, [2, 3]]),
            "datasets": chance.sample(["north", "south"], chance.randint(1, 2)),
            "first_seen": f"202{chance.randrange(5)}-01-01",
            "last_seen": f"202{chance.randrange(5)}-06-01",
        }
        fragments.append(one | {key: context[key] for key in context if chance.random() < 0.3})
    return fragments
