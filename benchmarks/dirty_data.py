"""Seeded records with known duplicates: people, organisations, and one column of free text."""

import csv
import itertools
import random
import string
from collections.abc import Callable, Iterator
from pathlib import Path

Row = dict[str, str]
Things = Iterator[list[Row]]  # the records of each real thing

_SYLLABLES = [
    start + vowel + end
    for start in (*"bcdfghjklmnprstvwz", "br", "ch", "sh", "st")
    for vowel in (*"aeiou", "ea", "ou")
    for end in ("", "", "n", "r", "l", "s", "m", "ck", "tt")
]
_TRADES = ("Systems", "Foods", "Logistics", "Energy", "Medical", "Motors", "Software", "Steel")
_FORMS = (("Incorporated", "Inc."), ("Limited", "Ltd"), ("Corporation", "Corp."), ("GmbH", "AG"))
_STREETS = (("Street", "St"), ("Road", "Rd"), ("Avenue", "Ave"), ("Lane", "Ln"))
_SHORT = {"University": "Univ.", "Institute": "Inst.", "Department": "Dept.", "Laboratory": "Lab"}
_SUBJECTS = ("Physics", "Computer Science", "Chemistry", "Medicine", "Mathematics", "Economics")


def write(things: Things, file: Path, rows: int) -> dict[str, int]:
    """Write that many records, shuffled and numbered in `rec`. Gives the thing of each."""
    numbered = ((thing, row) for thing, records in enumerate(things) for row in records)
    records = list(itertools.islice(numbered, rows))
    random.Random(0).shuffle(records)
    with file.open("w", newline="", encoding="utf-8") as out:
        writer = csv.writer(out)
        writer.writerow(["rec", *records[0][1]])
        writer.writerows([number, *row.values()] for number, (_, row) in enumerate(records))
    return {str(number): thing for number, (thing, _) in enumerate(records)}


def people(seed: int, size: int, duplicated: float = 0.3) -> Things:
    """Households, with twins and juniors. Duplicates have slips and gaps, and some have moved."""
    rng = random.Random(seed)
    given, family = _words(rng, 2_000), _words(rng, max(2_000, size // 10))
    street, town = _words(rng, max(500, size // 20)), _words(rng, max(100, size // 500))

    def home() -> Row:
        city = town()
        return {
            "street": f"{rng.randint(1, 200)} {street()} {rng.choice(_STREETS)[0]}",
            "city": city,
            "postcode": f"{city[:2].upper()}{len(city)} {rng.randint(100, 999)}",
        }

    def birthday() -> str:
        return f"{rng.randint(1935, 2010)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"

    def again(person: Row) -> Row:
        copy = person | (home() if rng.random() < 0.1 else {})
        if rng.random() < 0.1:
            copy["first_name"] = copy["first_name"][: rng.choice((1, 3, 4))]
        if rng.random() < 0.03:
            copy["first_name"], copy["surname"] = copy["surname"], copy["first_name"]
        return _worn(rng, copy, slips=0.12, gaps=0.08)

    while True:
        address, surname, first, born = home(), family(), given(), birthday()
        for _ in range(rng.choice((1, 1, 1, 2, 2, 4))):
            email = f"{first}.{surname}{rng.randint(1, 99)}@example.org".lower()
            person = {"first_name": first, "surname": surname, "dob": born, **address}
            person["email"] = email if rng.random() < 0.6 else ""
            copies = rng.choice((1, 1, 2, 3)) if rng.random() < duplicated else 0
            yield [person, *(again(person) for _ in range(copies))]
            kinship = rng.random()
            first = first if kinship < 0.02 else given()
            born = born if kinship > 0.98 else birthday()


def organisations(seed: int, size: int) -> Things:
    """Suppliers as invoices name them: most once, a few hundreds of times."""
    rng = random.Random(seed)
    word, town = _words(rng, size * 2, skew=0.5), _words(rng, 200)

    def office() -> tuple[str, tuple[str, str], str]:
        return f"{rng.randint(1, 900)} {word()}", rng.choice(_STREETS), town()

    while True:
        name = " ".join([*(word() for _ in range(rng.randint(1, 2))), rng.choice(_TRADES)])
        forms, phone = (*rng.choice(_FORMS), ""), str(rng.randint(10**8, 10**9))
        offices = [office()] * 4 + [office()]
        records = []
        for _ in range(min(400, int(rng.paretovariate(0.8)))):
            street, kinds, city = rng.choice(offices)
            row = {
                "name": rng.choice((str, str.upper))(f"{name} {rng.choice(forms)}".strip()),
                "address": f"{street} {rng.choice(kinds)}",
                "city": city,
                "phone": phone if rng.random() < 0.4 else "",
                "amount": f"{rng.lognormvariate(6, 1):.2f}",
            }
            records.append(_worn(rng, row, slips=0.15, gaps=0.05))
        yield records


def affiliations(seed: int, size: int) -> Things:
    """Where authors say that they work, in one column."""
    rng = random.Random(seed)
    word, town, country = _words(rng, size * 2, skew=0.3), _words(rng, 400, 0.5), _words(rng, 20)
    shapes = ("University of {}", "{} University", "{} Institute of Technology", "{} Laboratory")
    while True:
        name = rng.choice(shapes).format(" ".join(word() for _ in range(rng.randint(1, 2))))
        place, records = [town(), country()], []
        for _ in range(min(60, int(rng.paretovariate(0.9)))):
            unit = [f"Department of {rng.choice(_SUBJECTS)}"] if rng.random() < 0.4 else []
            text = ", ".join([*unit, name, *place[: rng.randint(0, 2)]])
            if rng.random() < 0.3:
                text = " ".join(_SHORT.get(part, part) for part in text.split())
            records.append(_worn(rng, {"affiliation": text}, slips=0.2, gaps=0))
        yield records


def _words(rng: random.Random, count: int, skew: float = 0.8) -> Callable[[], str]:
    """Draws from made-up words, of which a few are common, as names are."""
    words = ["".join(rng.choices(_SYLLABLES, k=2)).title() for _ in range(count)]
    shares = list(itertools.accumulate((rank + 5) ** -skew for rank in range(count)))
    return lambda: rng.choices(words, cum_weights=shares)[0]


def _worn(rng: random.Random, row: Row, slips: float, gaps: float) -> Row:
    worn = {}
    for field, text in row.items():
        luck = rng.random()
        worn[field] = "" if luck < gaps else _slip(rng, text) if luck < gaps + slips else text
    return worn


def _slip(rng: random.Random, text: str) -> str:
    if len(text) < 3:
        return text
    at = rng.randrange(len(text) - 1)
    one, next_one = text[at : at + 2]
    other = rng.choice(string.digits if one.isdigit() else string.ascii_lowercase)
    slipped = rng.choice((next_one, other + next_one, next_one + one, one + other + next_one))
    return text[:at] + slipped + text[at + 2 :]
