"""A value that would fuse many things stops an ingest, with the lines that settle it."""

from random import Random

import pytest
import yaml

from tests.support.builders import branch, funnel, ingest, manifest, refusal, vertex
from tests.support.oracle.suspects import suspects


def people(mail=None, phone=None):
    branches = [branch("mail", **mail or {}), branch("phone", **phone or {})]
    return manifest([funnel("person", branches)], {"people": [vertex("person")]})


def rows(groups):
    lines = (f"{mail},{phone or ''}\n" for mail, phones in groups.items() for phone in phones)
    return "mail,phone\n" + "".join(lines)


def with_phones(counts):
    return {mail: [f"{mail}-{n}" for n in range(count)] for mail, count in counts.items()}


def pasted(message, name):
    [line] = [line for line in message.splitlines() if line.strip().startswith(f"{name}:")]
    return yaml.safe_load(line)


@pytest.mark.parametrize(("line", "count"), [("ignore", 26), ("genuine", 21)])
def test_either_pasted_line_settles_a_suspect(line, count):
    groups = with_phones({f"m{n}": 1 for n in range(20)} | {"test*@test": 6})

    message = refusal(people(), people=rows(groups))

    assert "test*@test has 6 records, with 6 values of 'phone'" in message
    assert "people:people.csv, row 21" in message
    assert "limit:" not in message
    assert ingest(people(pasted(message, line))).vertices["person"].vertices == count


@pytest.mark.parametrize("first", [19140, 19710, 80490])
def test_a_lone_suspect_is_found_though_its_phones_hash_alike(first):
    groups = with_phones({f"m{n}": 1 for n in range(20)})
    groups["test@test"] = [f"555-{first + n}" for n in range(5)]

    assert "test@test has 5 records" in refusal(people(), people=rows(groups))


def test_the_line_for_a_branch_of_several_fields_ignores_only_the_junk():
    person = funnel("person", [branch("country", "phone"), "mail"])
    lines = [f"GB,{phone},m{n}\n" for n, phone in enumerate([*range(20), *[12345] * 6])]

    message = refusal(
        manifest([person], {"people": [vertex("person")]}),
        people="country,phone,mail\n" + "".join(lines),
    )

    assert pasted(message, "ignore") == {"ignore": ["12345"]}


def test_a_heavy_tail_leads_with_a_limit_that_settles_it():
    tail = {f"busy{count}": count for count in (2, 3, 5, 8, 13, 21, 34)}
    groups = with_phones({f"m{n}": 1 for n in range(1000)} | tail)

    message = refusal(people(), people=rows(groups))

    assert message.index("limit:") < message.index("ignore:")
    assert ingest(people(phone=pasted(message, "limit"))).vertices["person"].vertices == 1007


@pytest.mark.parametrize("seed", range(6))
def test_the_suspects_are_the_oracles(seed):
    draw = Random(seed)
    counts = {f"m{n}": draw.randint(1, 1 + seed % 3) for n in range(20)}
    groups = with_phones(counts | {f"junk{n}": draw.choice([4, 5, 12, 40, 70]) for n in range(3)})
    groups["junk0"] += [None] * draw.choice([0, 50])

    if expected := suspects(groups):
        assert set(pasted(refusal(people(), people=rows(groups)), "genuine")["genuine"]) == expected
    else:
        assert ingest(people(), people=rows(groups)).vertices["person"].vertices == len(groups)
