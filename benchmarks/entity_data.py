"""Seeded inputs for the FollowTheMoney benchmarks."""

import csv
import json
import random
from hashlib import sha1
from pathlib import Path

_SYLLABLES = ["an", "bel", "cor", "da", "el", "fen", "gu", "hal", "is", "jo", "ka", "lé", "mi"]
_COUNTRIES = ["de", "fr", "gb", "nl", "se", "ua", "cy", "us"]

MAPPING = """\
registry:
  query:
    entities:
      person:
        schema: Person
        key_literal: person
        key: person_no
        properties:
          name: {column: person}
          birthDate: {column: born}
          nationality: {column: country}
      company:
        schema: Company
        key_literal: company
        key: company_no
        properties:
          name: {column: company}
          registrationNumber: {column: company_no}
      seat:
        schema: Directorship
        key_literal: seat
        keys: [person_no, company_no]
        properties:
          director: {entity: person}
          organization: {entity: company}
          role: {column: role}
"""


def _word(number: int) -> str:
    syllables = []
    for _ in range(3):
        number, digit = divmod(number, len(_SYLLABLES))
        syllables.append(_SYLLABLES[digit])
    return "".join(syllables).title()


def _name(number: int) -> str:
    return f"{_word(number * 7)} {_word(number // 300)}"


def _day(number: int) -> str:
    return f"{1940 + number % 61}-{1 + number % 12:02}-{1 + number % 23:02}"


def _id(number: int) -> str:
    return sha1(str(number).encode()).hexdigest()


def write_fragments(path: Path, count: int) -> int:
    """Fragments in random order, about three for each entity. Returns the number of entities."""
    chance, seen = random.Random(1), bytearray(count // 3 + 1)
    with path.open("w", encoding="utf-8") as file:
        for _ in range(count):
            number, variant = chance.randrange(len(seen)), chance.randrange(3)
            seen[number] = 1
            country = _COUNTRIES[(number + variant) % len(_COUNTRIES)]
            if number % 5 == 0:
                schema = "Ownership"
                properties = {"owner": [_id(number + 1)], "asset": [_id(number + 4)]}
            elif variant == 0:
                schema, properties = "LegalEntity", {"name": [_name(number)], "country": [country]}
            elif number % 5 == 4:
                schema = "Company"
                properties = {"name": [f"{_name(number)} Ltd"], "jurisdiction": [country]}
            else:
                schema = "Person"
                properties = {"name": [_name(number + variant)], "birthDate": [_day(number)]}
            fragment = {"id": _id(number), "schema": schema, "properties": properties}
            file.write(json.dumps(fragment) + "\n")
    return sum(seen)


def write_seats(path: Path, count: int) -> None:
    """Rows for `MAPPING`. A person has about two seats, and a company four."""
    chance = random.Random(2)
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["person_no", "person", "born", "country", "company_no", "company", "role"])
        for _ in range(count):
            person, company = chance.randrange(count // 2), chance.randrange(count // 4)
            country = _COUNTRIES[person % len(_COUNTRIES)].upper()
            role = chance.choice(["Director", "Chair", "Secretary"])
            about_person = [f"P{person}", _name(person), _day(person), country]
            table.writerow([*about_person, f"C{company}", f"{_name(company)} Ltd", role])
