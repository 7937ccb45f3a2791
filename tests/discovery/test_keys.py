"""Pairs with a key, and pairs that only seem to have one."""

import random
import uuid
from datetime import date, timedelta

import pytest

from tests.discovery.samples import (
    HASH_TWINS,
    counter,
    discovered,
    key_of,
    loaded,
    people,
    pick,
    shuffled,
    word,
)
from tests.support.command import onefold


def proves(left, right, key, things):
    """The key is found, and its manifest gives one vertex for each thing."""
    found = discovered(left, right, options=("--write", "m.yaml"))
    assert key_of(found) == key, found["evidence"]["rejected"]
    assert len(loaded()[0]) == things
    return found


def rejects(left, right, reason=""):
    found = discovered(left, right)
    assert found["key"] == [], found["evidence"]["reason"]
    assert reason in " ".join(each["reason"] for each in found["evidence"]["rejected"])
    return found


def calls(found):
    (part,) = found["evidence"]["keys"][0]["normalisation"]
    return list(part.values())


def column(name, values):
    return [{name: value} for value in values]


@pytest.mark.parametrize("count", [25, 99, 10_000])
def test_the_same_addresses_in_another_order(count):
    rows = pick(people(count), "email")
    found = proves(rows, shuffled(rows), {("email", "email")}, count)
    assert found["evidence"]["keys"][0]["shared"] == count
    assert calls(found) == [[], []]


def test_case_and_padding_are_derived_away_and_the_source_value_stays():
    rows = people(60)
    loud = pick(shuffled(rows), mail=lambda row, i: f" {row['email'].upper()} ")
    proves(pick(rows, "email"), loud, {("email", "mail")}, 60)
    assert {v["properties"]["email"] for v in loaded()[0]} == {row["email"].upper() for row in rows}


def test_case_stays_where_it_tells_codes_apart():
    codes = [f"{word(random.Random(i))}7{i}" for i in range(200)]
    codes += [code.upper() for code in codes[:2]]
    found = proves(column("x", codes), column("y", shuffled(codes)), {("x", "y")}, 202)
    assert calls(found) == [[], []]


def test_addresses_that_differ_only_in_case_are_duplicates():
    rows = pick(people(200), "email")
    found = proves([*rows, {"email": rows[4]["email"].upper()}], rows, {("email", "email")}, 200)
    (duplicate,) = found["evidence"]["keys"][0]["uniqueness"]["a"]["duplicate_values"]
    assert duplicate == {"value": rows[4]["email"], "rows": [5, 201]}


def test_addresses_win_over_independent_row_ids():
    rows = people(500)
    left, right = pick(rows, "email", id=counter), pick(shuffled(rows), "email", id=counter)
    found = proves(left, right, {("email", "email")}, 500)
    assert [a["columns"]["a"] for a in found["alignments"]] == ["email"]
    assert found["field_maps"]["b"] == {"email": "email", "id": "b_id"}


def test_a_small_file_inside_a_large_one():
    rows = people(5000)
    proves(pick(rows[1000:1400], "email"), pick(rows, "email"), {("email", "email")}, 5000)


@pytest.mark.parametrize("shared", [450, 30])
def test_unlike_names_and_partial_overlap(shared):
    rows = people(1000 - shared)
    proves(pick(rows[:500], "email"), pick(rows[-500:], usr="email"), {("email", "usr")}, len(rows))


def test_a_copy_of_the_key_does_not_hide_it():
    rows = people(100)
    proves(pick(rows, "email", login="email"), pick(rows, mail="email"), {("email", "mail")}, 100)


@pytest.mark.parametrize("spell", ["{:05}".format, "{}.0".format])
def test_numbers_in_another_spelling(spell):
    codes = random.Random(1).sample(range(1, 60_000), 400)
    found = proves(column("zip", map(spell, codes)), column("id", codes), {("zip", "id")}, 400)
    assert calls(found) == [["normalized_number"]] * 2


def test_a_padded_counter_that_the_rows_vouch_for():
    rows = pick(people(300), "score", no=counter)
    padded = pick(shuffled(rows), points="score", code=lambda row, _: f"{row['no']:05}")
    proves(rows, padded, {("no", "code")}, 300)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("{a}{b}{c}", "({a}) {b}-{c}"),
        ("{a}{b}{c}", "+1 ({a}) {b}-{c}"),
        ("1{a}{b}{c}", "{a}.{b}.{c}"),
        ("0{a} {b}{c}", "+44 (0){a} {b} {c}"),
        ("0{a}/{b}{c}", "0049 {a} {b}{c}"),
        ("0{a} {b}{c}", "+39 0{a} {b}{c}"),
        ("{a} {b} {c}", "+30 {a}{b}{c}"),
    ],
)
def test_phone_numbers_under_any_name(one, other):
    parts = [{"a": 202, "b": "000", "c": f"{i:04}"} for i in range(120)]
    left, right = ([layout.format(**p) for p in parts] for layout in (one, other))
    proves(column("x", left), column("y", shuffled(right)), {("x", "y")}, 120)


@pytest.mark.parametrize("layout", ["%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y%m%d"])
def test_dates_in_another_spelling(layout):
    days = [date(2013, 1, 1) + timedelta(i) for i in range(200)]
    spelt = column("when", (day.strftime(layout) for day in days[20:]))
    proves(column("day", days), spelt, {("day", "when")}, 200)


def test_dates_that_read_both_ways_earn_a_warning():
    days = [date(2000 + i // 12, i % 12 + 1, 1) for i in range(60)]
    spelt = column("when", (day.strftime("%m/%d/%Y") for day in days))
    found = proves(column("day", days), spelt, {("day", "when")}, 60)
    assert "read as '%m/%d/%Y'" in found["warnings"][0]


def test_a_few_blanks_and_duplicates_are_listed_and_no_row_is_lost():
    rows = people(500)
    left = pick(rows, "email", "country", "score")
    left[7]["email"], left[9]["email"], left[20]["email"] = "", "n/a", left[3]["email"]
    left[7]["score"] = "unknown"
    found = proves(left, pick(rows, "email"), {("email", "email")}, 502)
    listed = found["evidence"]["keys"][0]["uniqueness"]["a"]
    assert (listed["blank_rows"], listed["duplicate_values"][0]["rows"]) == ([8, 10], [4, 21])
    assert sum(v["properties"].get("score") == "unknown" for v in loaded()[0]) == 1


def test_rows_that_were_exported_twice():
    rows = pick(people(100), "email", "country")
    proves(rows + rows[:10], rows, {("email", "email")}, 100)


def test_a_grid_has_a_composite_key_and_its_measure_is_none():
    rng = random.Random(1)
    lands = [word(rng) for _ in range(30)]
    cells = [{"land": land, "year": year} for land in lands for year in range(1990, 2010)]
    left, right = (
        pick(some, "land", "year", value=lambda *_: rng.randrange(10**9))
        for some in (cells, cells[50:])
    )
    found = proves(left, right, {("land", "land"), ("year", "year")}, 600)
    assert found["strategy"] == "composite"


def test_confidence_falls_with_the_evidence():
    rows = people(400)
    sure, unvouched, few = (
        discovered(pick(rows[:n], *names), pick(rows[:n], *names))["confidence"]
        for n, names in ((400, ["email", "country"]), (400, ["email"]), (8, ["email"]))
    )
    assert 1 >= sure > unvouched > few > 0


@pytest.mark.parametrize(
    ("names", "number"),
    [
        (("id", "id"), str),
        (("product_no", "employee"), str),
        (("id", "id"), "ROW-{:05}".format),
        (("no", "no"), "2024-{:04}".format),
        (("id", "id"), lambda i: 5 * i + 100_000),
    ],
)
def test_two_counters_are_no_key(names, number):
    left, right = (
        pick(people(500, seed), **{name: lambda _, i: number(i), f"x{seed}": "score"})
        for seed, name in enumerate(names)
    )
    rejects(left, right, "row counters")


def test_counters_with_gaps_are_no_key():
    left, right = (column("id", random.Random(seed).sample(range(900), 400)) for seed in (1, 2))
    rejects(left, right)


@pytest.mark.parametrize("follower", [lambda _, i: "abcdefg"[i % 7], lambda _, i: 2000 + i // 50])
def test_a_column_that_follows_the_row_order_vouches_for_nothing(follower):
    left, right = (pick(people(500, s), "email", id=counter, group=follower) for s in (1, 2))
    rejects(left, right, "row counters")


def test_ids_without_a_common_value_beside_a_shared_category():
    left = pick(people(300, 1), "country", id=counter)
    right = pick(people(300, 2), "country", id=lambda _, i: 1000 + i)
    assert rejects(left, right)["strategy"] == "funnel"


def test_digits_inside_codes_are_no_phone_numbers():
    hotels = column("hotel", (f"alpha{i}" for i in range(200)))
    found = rejects(hotels, column("sku", (f"zz-{i}" for i in range(200))))
    assert found["strategy"] == "no_viable_identity"


def test_a_many_to_one_reference_is_aligned_and_no_key():
    rows = people(100)
    orders = pick(random.Random(1).choices(rows, k=400), buyer="email", no=counter)
    found = rejects(pick(rows, "email"), orders, "many-to-one")
    assert [a["columns"] for a in found["alignments"]] == [{"a": "email", "b": "buyer"}]


def test_children_that_are_named_after_their_parent():
    makers = pick(people(200), "name", maker=counter)
    goods = pick(people(500, 2), title="name", maker=lambda _, i: i % 200 + 1)
    for i in range(15):
        goods[i]["title"] = makers[i + 1]["name"]
    rejects(goods, makers)


def test_shared_values_on_rows_that_contradict_each_other():
    rows = people(200)
    others = pick(shuffled(rows), "name", email=lambda _, i: rows[i - 1]["email"])
    rejects(pick(rows, "email", "name"), others, "contradict")


def test_ids_that_diverged_lose_to_the_addresses():
    rows = people(300)
    left = pick(rows[:200], "email", id=counter)
    proves(left, pick(rows[:120] + rows[220:], "email", id=counter), {("email", "email")}, 280)


def test_duplicates_are_counted_over_all_rows():
    rows = pick(people(20_000), "email")
    left = pick(rows + rows[:300], "email", no=counter)
    rejects(left, rows, "not unique in a: 20,000 values in 20,300 rows")


def unrelated(seed):
    rng = random.Random(seed)
    firsts, lasts, towns = ([word(rng) for _ in range(n)] for n in (60, 300, 12))
    makers = {
        "id": counter,
        "first": lambda *_: rng.choice(firsts),
        "last": lambda *_: rng.choice(lasts),
        "full": lambda *_: f"{rng.choice(firsts)} {rng.choice(lasts)}",
        "town": lambda *_: rng.choice(towns),
        "born": lambda *_: date(1950, 1, 1) + timedelta(rng.randrange(15_000)),
        "pin": lambda *_: rng.randrange(10_000),
        "code": lambda *_: "".join(rng.choices("ABCDEFGHIJKLMNOPQRSTUVWXYZ", k=3)),
    }
    chosen = dict(rng.sample(sorted(makers.items()), rng.randint(2, 8)))
    return [pick([{}] * rng.choice([25, 200, 1500]), **chosen) for _ in range(2)]


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_tables_that_draw_on_the_same_values_have_no_key(seed):
    rejects(*unrelated(seed))


def test_values_that_the_engines_hash_confuses_stay_distinct():
    left, right = ([*pick(people(99), "email"), {"email": twin}] for twin in HASH_TWINS)
    assert proves(left, right, {("email", "email")}, 101)["alignments"][0]["values"] == 0.99


def test_only_equal_rows_count_as_copies():
    twins = [{"note": note} for note in HASH_TWINS]
    rows = pick(people(200), "email", note=counter)
    left = [*rows[1:], rows[1], *(rows[0] | twin for twin in twins)]
    found = proves(left, pick(rows, "email"), {("email", "email")}, 200)
    counted = found["evidence"]["keys"][0]["uniqueness"]["a"]
    assert (counted["duplicates"], counted["copies"]) == (2, 1)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: "".join(rng.choices("ABCDEFGHIJKLMNOPQRSTUVWXYZ", k=5)),
        lambda rng: rng.randrange(10_000, 99_999),
        lambda rng: f"{rng.choice('ABCDEFGHIJKLMNOPQRSTUVWXYZ')}{rng.randrange(1000):03}",
        lambda rng: word(rng, rng.randint(3, 6)),
    ],
)
def test_values_that_could_hardly_meet_by_chance_need_no_witness(make):
    rng = random.Random(1)
    values = list(dict.fromkeys(make(rng) for _ in range(500)))
    proves(column("x", values[:300]), column("y", values[200:]), {("x", "y")}, len(values))


def test_codes_with_and_without_their_separators():
    codes = [uuid.UUID(int=random.Random(i).getrandbits(128)) for i in range(90)]
    bare = column("y", (code.hex.upper() for code in codes[30:]))
    proves(column("x", codes[:60]), bare, {("x", "y")}, 90)


def test_a_grid_of_a_few_stations_by_days():
    days = [date(2020, 1, 1) + timedelta(i) for i in range(150)]
    cells = [{"at": at, "day": day} for at in ("Hull", "York", "Leeds") for day in days]
    right = pick(cells[40:], station="at", date="day")
    proves(cells[:400], right, {("at", "station"), ("day", "date")}, 450)


def test_a_birthday_that_is_nearly_unique_needs_the_surname():
    rng = random.Random(1)
    surnames = [word(rng) for _ in range(200)]
    born = lambda *_: date(1920, 1, 1) + timedelta(rng.randrange(36_000))  # noqa: E731
    rows = pick([{}] * 800, born=born, surname=lambda *_: rng.choice(surnames))
    proves(rows[:600], rows[200:], {("born", "born"), ("surname", "surname")}, 800)


def test_a_doubtful_key_is_offered_and_taken_only_if_asked():
    left, right = (pick(people(n, n), customer_id=counter, **{f"x{n}": "score"}) for n in (90, 60))
    (doubtful,) = rejects(left, right)["evidence"]["doubtful"]
    assert key_of(doubtful) == {("customer_id", "customer_id")}
    assert "--accept-doubtful" in onefold("discover", "a.csv", "b.csv").stdout
    taken = discovered(left, right, options=("--accept-doubtful", "--write", "m.yaml"))
    assert (taken["confidence"] < 0.5, len(loaded()[0])) == (True, 90)
