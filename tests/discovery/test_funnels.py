"""Logs, contact lists and related tables, and the junk in their identifiers."""

import random
from datetime import date, timedelta

import pytest

from onefold import Graph
from onefold.discovery import discover
from tests.discovery.samples import counter, people, pick, shuffled, things

EVERYONE = people(120)


def events(busy=2, identifiers=("cookie", "email", "user_id")):
    """Everyone browses, signs up and signs in, on each of their devices; one has `busy` of them."""
    rng, rows = random.Random(1), []
    for i, person in enumerate(EVERYONE):
        for device in range(busy if i == 7 else 1 + i % 2):
            known = {"cookie": f"c{i}x{device}", "email": person["email"], "user_id": f"u{i}"}
            for count in (1, 2, 3, 3, 3):
                row = dict.fromkeys(known, "") | dict(list(known.items())[:count])
                about = {"page": rng.choice("abcd"), "product_id": f"SKU-{rng.randrange(90):04}"}
                rows.append({name: row[name] for name in identifiers} | about)
    return [{"event_id": f"e{i}"} | row for i, row in enumerate(shuffled(rows))]


def branches(proposal, **options):
    (vertex,) = proposal.manifest(**options).vertices.values()
    return {branch.id: branch for branch in vertex.branches}


def test_a_log_gets_a_linked_funnel_with_the_most_trusted_first():
    log = events()
    proposal = discover(log)
    found = branches(proposal)
    assert (proposal.strategy, list(found)) == ("funnel", ["user_id", "email", "cookie"])
    assert all(branch.link and not branch.ignore for branch in found.values())
    assert len(things(proposal, log)) == 120


def test_a_log_joins_a_list_of_people():
    crm = pick(
        people(150)[120:] + EVERYONE[:90], "name", id=counter, mail=lambda r, _: r["email"].upper()
    )
    log = events()
    assert len(things(discover(crm, log), crm, log)) == 150


@pytest.mark.parametrize("identifiers", [("cookie", "email", "user_id"), ("cookie", "user_id")])
def test_a_busy_user_raises_no_alarm(identifiers):
    log = events(60, identifiers)
    assert len(things(discover(log), log)) == 120


@pytest.mark.parametrize(
    ("column", "junk"), [("user_id", "(not set)"), ("user_id", "0"), ("email", "desk@shop.org")]
)
def test_junk_in_a_log_is_ignored(column, junk):
    log = events()
    for row in log[::9]:
        row[column] = junk if column == "user_id" or row["user_id"] else row[column]
    proposal = discover(log)
    assert branches(proposal)[column].ignore == (junk,)
    assert len(things(proposal, log)) == 120


def test_junk_that_only_devices_give_away():
    log = events(60, ("cookie", "user_id"))
    log += [row | {"event_id": f"x{i}", "user_id": "u9999"} for i, row in enumerate(log[:50])]
    proposal = discover(log)
    assert branches(proposal)["user_id"].ignore == ("u9999",)
    assert "'u7' on most" in proposal.warnings[-1]
    assert len(things(proposal, log)) == 120


@pytest.mark.parametrize(
    ("junk", "rows"), [("desk@shop.org", 30), ("test@test.com", 2), ("***@***", 6)]
)
def test_junk_does_not_hide_a_key(junk, rows):
    left = pick(EVERYONE, "score", email=lambda row, i: junk if i <= rows else row["email"])
    right = pick(EVERYONE[rows:], "email")
    proposal = discover(left, right)
    assert proposal.evidence.keys[0].ignored == [junk]
    assert len(things(proposal, left, right)) == 120


def test_a_contact_list_with_gaps_and_repeats():
    rows = pick(EVERYONE, "name", "email", "phone")
    rows += pick(EVERYONE[:40], "name", email=lambda *_: "", phone=lambda r, _: f"+1 {r['phone']}")
    rows += pick(
        EVERYONE[30:60], "name", email=lambda r, _: r["email"].upper(), phone=lambda *_: ""
    )
    rows += [{"name": "No Body", "email": "", "phone": ""}]
    assert len(things(discover(rows), rows)) == 121


@pytest.mark.parametrize("column", ["Vorname", "date_of_birth"])
def test_a_household_with_one_address_is_not_one_person(column):
    rows = pick(EVERYONE + EVERYONE[:30], "email", "country")
    days = random.Random(1).sample(range(30_000), 150)
    for row, other, day in zip(rows, people(150, seed=2), days, strict=True):
        birthday = str(date(1940, 1, 1) + timedelta(day))
        row[column] = other["name"] if column == "Vorname" else birthday
    proposal = discover(rows)
    assert proposal.identity != ["date_of_birth"]
    assert len(things(proposal, rows)) == 150


def test_phones_that_differ_only_in_spelling_repeat():
    rows = pick(EVERYONE, "country", "phone")
    rows += pick(EVERYONE[:50], "country", phone=lambda row, _: f"+1 {row['phone']}")
    assert len(things(discover(rows), rows)) == 120


def test_two_parties_or_a_firm_are_not_one_person():
    rng = random.Random(1)
    anyone = lambda *_: rng.choice(EVERYONE[:20])["email"]  # noqa: E731
    mails = pick([{}] * 300, event_id=counter, sender=anyone, recipient=anyone)
    assert discover(mails).identity == ["event_id"]
    staff = pick(EVERYONE, "email", "name", account_id=lambda _, i: f"A{i // 4}")
    staff += staff[:30]
    assert len(things(discover(staff), staff)) == 120


def test_orders_keep_their_key_and_are_offered_the_funnel():
    orders = pick(EVERYONE * 2, "email", "phone", order_id=counter)
    proposal = discover(orders)
    assert proposal.identity == ["order_id"]
    assert list(branches(proposal, linked=True)) == ["email", "phone"]


def edges(proposal, frames):
    summary = Graph().ingest(proposal.manifest(), frames)
    return {name: each.vertices for name, each in summary.vertices.items()}, [
        each.edges for each in summary.edges
    ]


def test_a_reference_is_an_edge_in_any_spelling():
    orders = pick(EVERYONE * 2, no=counter, buyer=lambda row, _: row["email"].upper())
    frames = {"people": pick(EVERYONE, "email", "name", id=counter), "orders": orders}
    assert edges(discover(frames), frames) == ({"people": 120, "orders": 240}, [240])


@pytest.mark.parametrize("retakes", [0, 10])
def test_a_link_table_is_an_edge(retakes):
    pairs = random.Random(1).sample([(s, c) for s in range(1, 61) for c in range(1, 13)], 200)
    marks = enumerate(pairs + pairs[:retakes])
    frames = {
        "students": pick(EVERYONE[:60], "name", id=counter),
        "courses": pick(EVERYONE[60:72], title="name", id=counter),
        "takes": [{"student_id": s, "course_id": c, "mark": i % 7 or None} for i, (s, c) in marks],
    }
    proposal = discover(frames)
    assert proposal.evidence.link_tables == ["takes"]
    assert edges(proposal, frames) == ({"students": 60, "courses": 12}, [200 + retakes])
