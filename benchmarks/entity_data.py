"""Seeded inputs for the FollowTheMoney benchmarks."""

import csv
import json
import random
from hashlib import sha1
from pathlib import Path

_SYLLABLES = ["an", "bel", "cor", "da", "el", "fen", "gu", "hal", "is", "jo", "ka", "lé", "mi"]
_COUNTRIES = ["de", "fr", "gb", "nl", "se", "ua", "cy", "us"]
_COUNTRY_NAMES = ["Germany", "France", "United Kingdom", "Netherlands", "Sweden", "Ukraine", "USA"]
_COUNTRY_NAMES += ["Österreich", "Côte d’Ivoire", "Россия", "U.A.E.", "N/A", "stateless"]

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


def write_seats(path: Path, count: int, as_typed: bool = False) -> None:
    """Rows for `MAPPING`. A person has about two seats, and a company four.

    `as_typed` gives countries by name, a few of them junk, and dates as day.month.year.
    """
    chance = random.Random(2)
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["person_no", "person", "born", "country", "company_no", "company", "role"])
        for _ in range(count):
            person, company = chance.randrange(count // 2), chance.randrange(count // 4)
            country = _COUNTRIES[person % len(_COUNTRIES)].upper()
            role = chance.choice(["Director", "Chair", "Secretary"])
            about_person = [f"P{person}", _name(person), _day(person), country]
            if as_typed:
                day = ".".join(reversed(_day(person).split("-")))
                about_person[2:] = [day, _COUNTRY_NAMES[person % len(_COUNTRY_NAMES)]]
            table.writerow([*about_person, f"C{company}", f"{_name(company)} Ltd", role])


def write_registers(path: Path, count: int, seed: int = 3) -> dict[str, int]:
    """Entities of three sources, which know some things under several ids and spellings.

    Half are companies, a quarter people and a quarter directorships. Names repeat, numbers recur
    in other countries, and some are junk. Returns the thing that each company or person id means.
    """
    chance, things = random.Random(seed), {}
    with path.open("w", encoding="utf-8") as file:

        def write(entity_id, schema, source, properties):
            filled = {name: [value] for name, value in properties.items() if value}
            entity = {"id": entity_id, "schema": schema, "properties": filled, "datasets": [source]}
            file.write(json.dumps(entity) + "\n")

        def sometimes(share, value):
            return value if chance.random() < share else None

        thing = written = 0
        while written < count:
            thing += 1
            own = random.Random(f"{seed} {thing}")
            name, country = _name(own.randrange(20 * count)), _COUNTRIES[thing % len(_COUNTRIES)]
            for source in chance.sample(["north", "south", "west"], own.choice([1, 1, 1, 2, 3])):
                entity_id = f"{source}-{thing}"
                spelt = chance.choice([name, name, name.upper(), name[:-1]])
                if thing % 3:
                    number = f"{10_000_000 + thing // len(_COUNTRIES)}"
                    number = chance.choice([number, number, f"{number[:4]} {number[4:]}"])
                    properties = {
                        "name": f"{spelt} {chance.choice(['Ltd', 'Limited'])}",
                        "jurisdiction": country,
                        "registrationNumber": sometimes(0.02, "99999") or sometimes(0.8, number),
                        "leiCode": sometimes(0.3, _lei(thing)),
                    }
                    write(entity_id, chance.choice(["Company", "LegalEntity"]), source, properties)
                    company = entity_id
                else:
                    properties = {
                        "name": spelt,
                        "birthDate": _day(own.randrange(10**6)),
                        "nationality": country,
                        "wikidataId": sometimes(0.5, f"Q{thing}"),
                        "passportNumber": sometimes(0.5, f"P{7 * thing:08}"),
                    }
                    write(entity_id, "Person", source, properties)
                    seat = {"director": entity_id, "organization": company}
                    write(f"seat-{entity_id}", "Directorship", source, seat)
                    written += 1
                things[entity_id] = thing
                written += 1
    return things


def _lei(number: int) -> str:
    start = f"5299{number:014}"
    return f"{start}{98 - int(start) * 100 % 97:02}"
