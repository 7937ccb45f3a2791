"""The method on generated records whose truth is known."""

import itertools
import random
import uuid

import pytest

from benchmarks import dirty_data
from benchmarks.suites.matching import f1


def numbered(things, size, most_each=None):
    """Shuffled rows with a `rec`, and the thing of each."""
    found = ((thing, row) for thing, rows in enumerate(things) for row in rows[:most_each])
    records = list(itertools.islice(found, size))
    random.Random(0).shuffle(records)
    rows = [{"rec": str(rec), **row} for rec, (_, row) in enumerate(records)]
    return rows, {str(rec): thing for rec, (thing, _) in enumerate(records)}


def score(clusters, truth):
    alone = {rec: rec for rec in truth}
    return f1(alone | {rec: min(cluster) for cluster in clusters for rec in cluster}, truth)


@pytest.mark.parametrize(
    ("things", "least"),
    [
        (dirty_data.people(3, 2000), 95),
        (dirty_data.people(3, 2000, duplicated=0.02), 75),
        (dirty_data.organisations(3, 2000), 78),
        (dirty_data.affiliations(3, 2000), 88),
    ],
    ids=["people", "few duplicates", "clusters of hundreds", "one column"],
)
def test_it_finds_duplicates_and_its_high_scores_are_right(load, clusters, things, least):
    rows, truth = numbered(things, 2000)
    proposals = load(rows=rows).match()
    assert score(clusters(proposals), truth) >= least
    sure = [p for p in proposals.to_pylist() if p["score"] >= 0.9]
    assert sum(truth[p["left"]] == truth[p["right"]] for p in sure) >= 0.9 * len(sure) > 0


@pytest.mark.parametrize(
    "things", [dirty_data.people, dirty_data.organisations, dirty_data.affiliations]
)
def test_next_to_nothing_is_sure_without_duplicates(load, things):
    rows, _ = numbered(things(4, 1500), 1500, most_each=1)
    assert sum(score >= 0.9 for score in load(rows=rows).match()["score"].to_pylist()) <= 7


def fused(proposals, truth, least):
    """The proposals from a score up that are wrong."""
    sure = (p for p in proposals.to_pylist() if p["score"] >= least)
    return [p for p in sure if truth[p["left"]] != truth[p["right"]]]


def strangers(seed, count):
    """One person of each household."""
    homes = {}
    for person, *_ in itertools.islice(dirty_data.people(seed, 1000, duplicated=0), 2 * count):
        homes.setdefault(person["street"], person)
    return list(homes.values())[:count]


def test_the_flats_of_one_house_are_apart_and_their_spellings_are_one(load, clusters):
    things = []
    for house in strangers(9, 150):
        for flat in (1, 2, 12):
            address = f"{house['street']} Apartment {flat}, {house['city']} {house['postcode']}"
            short = address.replace("Apartment", "Apt").replace("Road", "Rd")
            things.append([{"address": address}, {"address": short}][: 1 + (len(things) % 7 == 0)])
    rows, truth = numbered(things, 1000)
    proposals = load(rows=rows).match()
    assert fused(proposals, truth, 0.9) == []
    assert score(clusters(proposals), truth) >= 90


def test_monthly_payments_are_not_surely_one(load):
    things = [
        [{"payer": person["surname"], "address": person["street"], "day": f"2025-{month:02}-14"}]
        for place, person in enumerate(strangers(10, 400))
        for month in range(1 + place % 6, 2 + place % 6 + place % 4)
    ]
    rows, truth = numbered(things, 1000)
    assert fused(load(rows=rows).match(), truth, 0.9) == []


def test_a_date_and_a_status_of_the_record_hide_no_duplicate(load, clusters):
    rng = random.Random(0)
    rows, truth = numbered(dirty_data.people(11, 800), 800)
    for row in rows:
        row["joined"] = f"20{rng.randint(15, 25)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        row["plan"] = rng.choice(["free", "team", "business"])
    assert score(clusters(load(rows=rows).match()), truth) >= 93


def test_who_moved_is_found_by_name_and_mailbox_among_households(load, clusters):
    people = [rows[0] for rows in itertools.islice(dirty_data.people(6, 1000, duplicated=0), 700)]
    movers = [rec for rec, person in enumerate(people[:600]) if person["email"]][:20]
    homes = [{key: row[key] for key in ("street", "city", "postcode")} for row in people[600::5]]
    moved = [people[rec] | home for rec, home in zip(movers, homes, strict=True)]
    rows = [{"rec": str(rec), **row} for rec, row in enumerate(people[:600] + moved)]
    found = clusters(load(rows=rows).match())
    assert all({str(rec), str(600 + place)} in found for place, rec in enumerate(movers))


def test_registration_numbers_show_that_sister_firms_are_two(load, clusters):
    rng, things = random.Random(0), []
    for place, owner in enumerate(strangers(12, 400)):
        for trade in rng.sample(["Foods", "Steel", "Motors", "Energy"], 1 + (place % 3 == 0)):
            name, number = f"{owner['first_name']} {owner['surname']} {trade}", rng.getrandbits(36)
            firm = {"name": name, "street": owner["street"], "postcode": owner["postcode"]}
            things.append(
                [firm | {"vat": rng.choice([number, ""])} for _ in range(1 + place % 2 * 2)]
            )
    rows, truth = numbered(things, 1000)
    proposals = load(rows=rows).match()
    assert fused(proposals, truth, 0.5) == []
    assert score(clusters(proposals), truth) >= 98


@pytest.mark.parametrize("names", [["Anna Lee", "Anne Lee"], ["सुनील कुमार", "सनील कमार"]])
def test_two_names_that_differ_by_a_vowel_are_not_surely_one(load, names):
    rows = [{"rec": rec, "name": name} for rec, name in enumerate(names)]
    assert fused(load(rows=rows).match(), {"0": 0, "1": 1}, 0.9) == []


def test_resources_that_pair_off_are_matched_one_to_one(load, clusters):
    twice = (rows[:2] for rows in dirty_data.people(5, 1000, duplicated=1))
    things = list(itertools.islice(twice, 400))
    left, right = (
        [{"rec": f"{side}-{thing}", **rows[side]} for thing, rows in enumerate(things)]
        for side in (0, 1)
    )
    truth = {row["rec"]: row["rec"][2:] for row in left + right}
    random.Random(0).shuffle(right)
    assert score(clusters(load(left=left, right=right).match()), truth) >= 98


def without_mailboxes(count):
    things = itertools.islice(dirty_data.people(6, 1000, duplicated=0), count)
    return [person | {"email": ""} for person, *_ in things]


def test_decisions_teach_what_the_data_cannot_show(load, clusters):
    """Without a mailbox, those who moved look no more like one person than spouses do."""
    people = without_mailboxes(900)
    homes = [{key: row[key] for key in ("street", "city", "postcode")} for row in people[600:]]
    moved = [person | home for person, home in zip(people[:60], homes[::5], strict=True)]
    rows = [{"rec": str(rec), **row} for rec, row in enumerate(people[:600] + moved)]
    graph = load(rows=rows)

    undecided = [{str(rec), str(600 + rec)} for rec in range(8, 60)]
    before = clusters(graph.match())
    assert sum(pair in undecided for pair in before) < 10
    for rec in range(8):
        graph.decide("same", "thing", {"rec": str(rec)}, {"rec": str(600 + rec)})
    learnt = clusters(graph.match())
    assert sum(pair in undecided for pair in learnt) >= 45
    assert sum(pair not in undecided and pair not in before for pair in learnt) <= 3


def test_exact_joins_teach_it_too(load, clusters):
    people = without_mailboxes(900)
    homes = [{key: row[key] for key in ("street", "city", "postcode")} for row in people[600:]]
    moved = [person | home for person, home in zip(people[:100], homes[::3], strict=True)]
    recs = [*range(600), *range(600, 610), *range(10, 100)]
    rows = [{"rec": str(rec), **row} for rec, row in zip(recs, people[:600] + moved, strict=True)]
    unjoined = [{str(rec), str(600 + rec)} for rec in range(10)]
    taught, untaught = load(store="a", rows=rows), load(store="b", rows=rows[:610])
    assert sum(pair in unjoined for pair in clusters(untaught.match())) <= 2
    assert sum(pair in unjoined for pair in clusters(taught.match())) >= 8


def test_the_order_of_rows_and_a_random_id_change_nothing(load):
    rows, _ = numbered(dirty_data.affiliations(7, 300), 300)
    first = load(store="a", rows=rows).match().select(["left", "right", "score"])
    labelled = [
        row | {"uuid": uuid.UUID(int=random.Random(row["rec"]).getrandbits(128))} for row in rows
    ]
    assert len(first) > 100
    assert load(store="b", rows=labelled[::-1]).match().select(first.column_names) == first


def test_thousands_of_equal_rows_are_one_cluster(load, clusters):
    rows, _ = numbered(dirty_data.people(8, 500), 500)
    rows += [rows[0] | {"rec": str(rec)} for rec in range(500, 3500)]
    assert max(map(len, clusters(load(rows=rows).match()))) >= 3001
