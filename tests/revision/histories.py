"""A seeded shop whose files are added to, edited and removed, day after day."""

from pathlib import Path

from tests.support.builders import (
    branch,
    descend,
    edge,
    funnel,
    join,
    manifest,
    natural,
    vertex,
    write_lines,
)


class Shop:
    """People link by phone and card. Orders name them, or look them up by a badge."""

    def __init__(self, draw, stable_ids=False):
        self.draw = draw
        self.has_lists = draw.random() < 0.5
        self.serial = 0
        self.files = {}
        branches = [
            branch("email", limit=draw.choice([1, 2])),
            branch("phone", link=True, limit=draw.choice([1, 3])),
            branch("card", link=draw.random() < 0.7),
        ]
        person = funnel(
            "person",
            branches,
            {"name": "who", "keep": "all"},
            "score",
            {"name": "town", "keep": {"latest": "score"}},
            secondary_identities=[{"name": "badge", "fields": ["badge"]}],
            stable_ids=stable_ids,
        )
        types = [person, natural("order", "order"), natural("item", "sku", "title")]
        lines = descend("lines", vertex("item"), join("order", "has", "item"))
        by_badge = join("person", "greeted", "order", source_match="badge")
        resources = {
            "people": [vertex("person")],
            "crm": {
                "primary_key": ["number"],
                "deleted_when": {"field": "op", "in": ["D"]},
                "pipeline": [vertex("person")],
            },
            "notes": [vertex("person", find="badge")],
            "orders": [vertex("person"), vertex("order"), join("person", "placed", "order"), lines],
            "visits": [vertex("person", lookup_only=True), vertex("order"), by_badge],
        }
        edges = [
            edge("person", "placed", "order"),
            edge("person", "greeted", "order", "mood"),
            edge("order", "has", "item", "count", identities=[["source", "target", "count"]]),
        ]
        resources = {
            name: {"infer_edges": False} | (r if isinstance(r, dict) else {"pipeline": r})
            for name, r in resources.items()
        }
        policy = draw.choice(["skip", "all"] if stable_ids else ["skip", "all", "first"])
        self.manifest = manifest(types, resources, edges, endpoints_on_ambiguous=policy)
        for resource in resources:
            self.add_file(resource, 40)

    def value(self, kind, among, chance=0.55):
        return f"{kind}{self.draw.randrange(among)}" if self.draw.random() < chance else None

    def person(self):
        draw = self.draw
        self.serial += 1
        phone = "hub" if draw.random() < 0.03 else self.value("p", 90)
        if self.has_lists and draw.random() < 0.15:
            phone = [self.value("p", 90, 1), self.value("p", 90, 1)]
        return {
            "who": f"w{self.serial}",
            "email": self.value("e", 110),
            "phone": phone,
            "card": self.value("c", 90, 0.4),
            "badge": self.value("b", 50, 0.3),
            "score": draw.randrange(50) + (0.5 if draw.random() < 0.002 else 0),
            "town": self.value("t", 5),
        }

    def row(self, resource):
        draw, order = self.draw, self.value("o", 70, 0.95)
        if resource == "crm":
            return self.person() | {"number": draw.randrange(45), "op": draw.choice("UUUUD")}
        if resource == "notes":
            return {"badge": self.value("b", 50, 0.9), "town": self.value("t", 5)}
        if resource == "visits":
            return {"badge": self.value("b", 50, 0.9), "order": order, "mood": self.value("m", 3)}
        if resource == "people":
            return self.person()
        lines = [
            {
                "sku": self.value("s", 40, 0.9),
                "title": self.value("n", 3),
                "count": draw.randrange(2),
            }
            for _ in range(draw.randrange(1, 4))
        ]
        return self.person() | {"order": order, "lines": lines}

    def add_file(self, resource, rows):
        self.serial += 1
        name = f"{resource}-{self.serial}.jsonl"
        self.files[name] = [self.row(resource) for _ in range(rows)]
        write_lines(name, self.files[name])

    def change(self):
        """One day's change to the files."""
        draw = self.draw
        name = draw.choice(sorted(self.files))
        rows, resource = self.files[name], name.partition("-")[0]
        kind = draw.choice(["add", "add", "grow", "edit", "edit", "swap", "remove"])
        if kind == "add" or (kind == "remove" and len(rows) > 10):
            return self.add_file(resource, draw.randrange(1, 6))
        if kind == "remove":
            del self.files[name]
            return Path(name).unlink()
        place = draw.randrange(len(rows))
        if kind == "grow":
            rows += [self.row(resource) for _ in range(3)]
        elif kind == "edit":
            rows[place : place + 2] = [self.row(resource) for _ in range(draw.randrange(1, 4))]
        else:
            rows.insert(draw.randrange(len(rows)), rows.pop(place))
        return write_lines(name, rows)

    def record(self):
        """A person's record, as `explain` takes it."""
        name = self.draw.choice(
            [name for name in sorted(self.files) if name.startswith(("p", "c"))]
        )
        return f"{name}:{self.draw.randrange(len(self.files[name])) + 1}"
