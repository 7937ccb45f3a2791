"""A shop's month of files, and an archive of all that they ever said.

Every value of a person holds that person's tag, so a vertex shows whom it is about.
"""

import gzip
import json
import re
from collections import defaultdict
from pathlib import Path

from tests.support.builders import branch, call, descend, edge, funnel, manifest, natural, vertex

COLUMNS = {
    "crm": ["number", "op", "account", "email", "name", "street", "town", "note"],
    "web": ["at", "cookie", "email", "page"],
    "app": ["at", "cookie", "email", "page"],
}
IDENTIFIERS = ("account", "email", "cookie")
SYLLABLES = [start + vowel for start in "bdfgklmnprstv" for vowel in "aeiou"]


def shop_manifest(stable_ids):
    person = funnel(
        "person",
        [branch("account"), branch("email", link=True, limit=2), branch("cookie", link=True)],
        "name",
        "street",
        "town",
        "note",
        *({"name": name, "keep": "all"} for name in IDENTIFIERS),
        stable_ids=stable_ids,
    )
    tidied = call("normalized_email", "email")
    visits = [tidied, vertex("person"), vertex("page")]
    resources = {
        "web": visits,
        "app": visits,
        "crm": {
            "primary_key": ["number"],
            "deleted_when": {"field": "op", "in": ["D"]},
            "pipeline": [tidied, vertex("person")],
        },
        "orders": {
            "primary_key": ["order"],
            "pipeline": [
                vertex("person", lookup_only=True),
                vertex("order"),
                descend("lines", vertex("product")),
            ],
        },
    }
    others = [
        natural("page", "page"),
        natural("order", "order", "total"),
        natural("product", "sku"),
    ]
    edges = [
        edge("person", "viewed", "page"),
        edge("person", "placed", "order"),
        edge("order", "has", "product"),
    ]
    data = manifest([person, *others], resources, edges)
    for connector in data["bindings"]["connectors"][:2]:
        connector["rotated"] = True
    return data


def tags(value):
    return set(re.findall(r"zq\d+x", str(value)))


def lines(resource, rows, with_header=True):
    if resource not in COLUMNS:
        return "".join(json.dumps(row) + "\n" for row in rows)
    names = COLUMNS[resource]
    cells = [[str(row.get(name, "")) for name in names] for row in rows]
    return "".join(",".join(line) + "\n" for line in [names] * with_header + cells)


def compress(path):
    Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    path.unlink()


class Shop:
    def __init__(self, draw, people):
        self.draw, self.size = draw, people
        self.members, self.left, self.visitors = {}, [], []
        self.said = defaultdict(list)
        self.erased = set()
        """The values that belong to nobody but the forgotten."""
        self._count, self._returning = 0, []

    def write_day(self, day):
        count = self.size if day == 1 else max(4, self.size // 200)
        changes = [self._member() for _ in range(count)]
        if day > 1:
            changes += self._corrections(max(2, count // 2))
        self._write("crm", Path(f"crm-{day}.csv"), changes)
        self._write("orders", Path("orders.jsonl"), self._orders(count))
        if day % 4 == 0:
            compress(Path(f"crm-{day - 1}.csv"))
            Path(f"crm-{day - 2}.csv").rename(f"crm-{day - 2}-done.csv")

        log = Path("web.csv")
        self._write("web", log, self._visits(count))
        if day % 3 != 1:  # it grows, and is rotated before the next run sees that
            rotated = log.rename(f"web-{day}.csv")
            if day % 3 == 2:
                compress(rotated)
            self._write("web", log, self._visits(3))
        for old in Path().glob(f"web-{day - 3}.*"):
            old.unlink()
        Path("app.csv").unlink(missing_ok=True)
        self._write("app", Path("app.csv"), self._visits(max(3, count // 4)))

    def retire(self, tag):
        """No new identifier of a forgotten person comes, but the known ones do."""
        self.members.pop(tag, None)
        self._returning += [row for row in self.said["web"] if tag in tags(row)][-1:]

    def write_archive(self, folder):
        """One file for each resource, without the forgotten."""
        folder.mkdir()
        for resource, rows in self.said.items():
            kept = []
            for row in rows:
                is_theirs = any(row.get(n, "").lower() in self.erased for n in IDENTIFIERS)
                if resource != "crm":
                    kept.append(row | dict.fromkeys(IDENTIFIERS, "") if is_theirs else row)
                elif row["number"] not in self.erased:
                    kept.append(row)
            suffix = "csv" if resource in COLUMNS else "jsonl"
            (folder / f"{resource}.{suffix}").write_text(lines(resource, kept))

    def _write(self, resource, path, rows):
        text = lines(resource, rows, with_header=not path.exists())
        with path.open("a") as file:
            file.write(text)
        self.said[resource] += rows

    def _next(self):
        self._count += 1
        return self._count

    def _word(self):
        return "".join(self.draw.choices(SYLLABLES, k=3))

    def _member(self):
        """Some signed up twice, some have no account yet, and some were visitors before."""
        draw = self.draw
        is_known = self.visitors and draw.random() < 0.3
        tag = self.visitors.pop() if is_known else f"zq{self._next()}x"
        row = {"number": f"n-{tag}", "email": f"{tag}@example.org", "town": self._word()}
        row |= {
            "name": f"{self._word()} {self._word()}",
            "street": f"{self._word()} {self._word()}",
        }
        row["note"] = f"about {tag}"
        if draw.random() < 0.7:
            row["account"] = f"a-{tag}"
        if self.members and draw.random() < 0.15:
            last = next(reversed(self.members.values()))
            row |= {name: last[name] for name in ("name", "street", "town")}
        self.members[tag] = row
        return row

    def _corrections(self, count):
        rows = []
        for tag in self.draw.sample(list(self.members), count):
            row = self.members[tag]
            change = self.draw.choice(
                [
                    {"town": self._word()},
                    {"account": f"a-{tag}"},
                    {"email": f"{tag}.{self._next()}@example.org"},
                    None,
                ]
            )
            if change is None:
                self.left.append(self.members.pop(tag))
                rows.append({"number": row["number"], "op": "D"})
            else:
                self.members[tag] = row | change
                rows.append(self.members[tag])
        return rows

    def _visits(self, count):
        draw, members = self.draw, list(self.members.items())
        rows, self._returning = self._returning, []
        for _ in range(count):
            tag, member = draw.choice(members)
            row = {"at": self._next(), "page": f"/{draw.randrange(self.size // 4)}"}
            if draw.random() < 0.3:
                self.visitors.append(tag := f"zq{self._next()}x")
            elif draw.random() < 0.6:
                row["email"] = member["email"].upper()
            rows.append(row | {"cookie": f"c{draw.randrange(2)}-{tag}"})
        return rows

    def _orders(self, count):
        """Those of members who have no account yet wait for it."""
        draw, members, rows = self.draw, list(self.members), []
        for _ in range(count):
            earlier = self.said["orders"] and draw.random() < 0.2
            row = (
                draw.choice(self.said["orders"])
                if earlier
                else {
                    "order": f"o{self._next()}",
                    "account": f"a-{draw.choice(members)}",
                }
            )
            skus = draw.sample(range(self.size // 4), draw.randint(1, 3))
            rows.append(row | {"total": draw.randrange(99), "lines": [{"sku": n} for n in skus]})
        return rows
