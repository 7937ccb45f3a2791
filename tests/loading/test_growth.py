import json
import random
import sqlite3
from contextlib import closing

import pytest

from onefold import OnefoldError
from tests.loading.samples import append, csv, people, rows
from tests.support.builders import descend, edge, manifest, natural, typed, vertex
from tests.support.command import write

ORDERS = manifest(
    [natural("order", "id", "note"), natural("item", "sku")],
    {
        "orders": [
            vertex("order"),
            descend("bought", vertex("item")),
            descend("returned", vertex("item")),
        ]
    },
    [edge("order", "has", "item")],
)


def order(number, bought, returned=1, note="a"):
    lists = {
        key: [{"sku": f"{key}{n}"} for n in range(length)]
        for key, length in (("bought", bought), ("returned", returned))
    }
    return json.dumps({"id": number, "note": note, **lists}) + "\n"


def test_only_the_new_rows_of_grown_files_are_read(runs):
    write("people-1.csv", csv(0, 5))
    write("people-2.csv", csv(5, 7))
    runs.load(people())
    append("people-1.csv", rows(10, 12))
    append("people-2.csv", rows(12, 15))

    loaded = runs.load(people())

    assert (loaded.grown, loaded.replaced, loaded.rows_read) == ({1, 2}, set(), {1: 2, 2: 3})
    assert runs.equals_a_first_load(people())


def test_shorter_lists_take_their_places_and_longer_ones_need_the_whole_file(runs):
    write("orders.jsonl", order(1, bought=3))
    runs.load(ORDERS)

    append("orders.jsonl", order(2, bought=2, returned=2))
    assert runs.load(ORDERS).grown == {1}
    assert runs.equals_a_first_load(ORDERS)

    append("orders.jsonl", order(3, bought=4))
    assert runs.load(ORDERS).replaced == {1}
    assert runs.equals_a_first_load(ORDERS)


def test_files_that_grow_at_random_equal_a_first_load(runs):
    draw, grown = random.Random(4), 0
    write("orders-0.jsonl", order(0, 3))
    for number in range(1, 9):
        for file in draw.sample(range(3), 2):
            note = draw.choice(["a", 7, None])
            append(
                f"orders-{file}.jsonl", order(number, draw.randrange(4), draw.randrange(3), note)
            )
        grown += len(runs.load(ORDERS).grown)

    def placed(runs):  # the same places can be numbered in a wider or a narrower grid
        return sorted(map(repr, ((s, e, sorted(c)) for s, e, c in runs.fragments().elements())))

    before = placed(runs)
    runs.load(ORDERS, fresh=True)
    assert grown > 4
    assert before == placed(runs)


@pytest.mark.parametrize(
    ("first", "second"), [("1.234", '"1.234,5"'), ('"2,5"', "1.234")], ids=["later", "earlier"]
)
def test_a_row_that_tells_how_a_column_is_spelt_counts_for_the_whole_file(runs, first, second):
    data = people(typed("spent", "FLOAT"))
    write("people.csv", f"account,spent\nu1,{first}\n")
    runs.load(data)
    append("people.csv", f"u2,{second}\n")

    assert runs.load(data).replaced == {1}
    assert runs.equals_a_first_load(data)


def test_a_stated_spelling_needs_no_other_rows(runs):
    data = people(typed("spent", "FLOAT"), decimal=",")
    write("people.csv", 'account,spent\nu1,"2,5"\n')
    runs.load(data)
    append("people.csv", "u2,1.234\n")

    assert runs.load(data).grown == {1}
    assert runs.equals_a_first_load(data)


def test_a_bad_row_at_the_end_is_reported_with_its_line_once(runs):
    write("people.csv", csv(0, 2))
    runs.load(people())
    append("people.csv", "u8,a,b,c,d\n" + rows(2, 3))

    assert "people.csv, line 4" in runs.refusal(people())
    loaded = runs.load(people(), skip_bad_rows=True)
    assert (loaded.replaced, len(loaded.bad_rows)) == ({1}, 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [("account\nu1", "account\nu12\n"), ("account\nu1\n", "account\nu2\nu3\n")],
    ids=["cut in a row", "edited"],
)
def test_a_file_whose_rows_have_changed_is_read_whole(runs, before, after):
    write("people.csv", before)
    runs.load(people())
    write("people.csv", after)

    assert runs.load(people()).replaced == {1}


class TestCursor:
    @staticmethod
    def data(**resource):
        data = people(resource={"primary_key": ["account"], **resource})
        table = {"resource_name": "people", "table_name": "accounts", "cursor": "changed"}
        return data | {"bindings": {"connectors": [table]}}

    @pytest.fixture
    def after(self, runs):
        """Change a table of 200 rows that is loaded, and load it again."""

        def run(statements, data=None, **options):
            with closing(sqlite3.connect("a.db")) as database:
                database.executescript(statements)
            return runs.load(data or self.data(), connections={"": "sqlite:///a.db"}, **options)

        listed = ", ".join(f"('u{n}', 'P', {n})" for n in range(200))
        run(f"CREATE TABLE accounts (account, name, changed); INSERT INTO accounts VALUES {listed}")
        return run

    def test_rows_are_read_from_the_greatest_value_on(self, after):
        loaded = after(
            "UPDATE accounts SET name = 'Q', changed = 300 WHERE account = 'u3';"
            "INSERT INTO accounts VALUES ('late', 'P', 199)"
        )

        assert (loaded.grown, loaded.rows_read) == ({1}, {1: 3})
        assert after("").rows_read == {1: 1}

    @pytest.mark.parametrize(
        "change",
        [
            "DELETE FROM accounts WHERE account = 'u3'",
            "UPDATE accounts SET account = 'new', changed = 300 WHERE account = 'u3'",
            "INSERT INTO accounts VALUES ('backdated', 'P', 5)",
            "UPDATE accounts SET changed = changed - 1000",
        ],
    )
    def test_what_a_cursor_cannot_show_has_the_table_read_whole(self, after, change):
        assert after(change).replaced == {1}

    def test_old_versions_do_not_pile_up(self, after):
        touch = "UPDATE accounts SET changed = changed + 1000 WHERE rowid > 50"

        assert [after(touch).origins[0].content.rows for _ in range(3)] == [350, 200, 350]

    def test_old_versions_are_no_loss(self, after):
        after("UPDATE accounts SET changed = changed + 1000 WHERE rowid > 50")

        assert after("DELETE FROM accounts WHERE rowid > 120").rows_read == {1: 120}

    def test_a_table_in_mid_reload_is_refused(self, after):
        with pytest.raises(OnefoldError, match="had 200 rows, and now has none"):
            after("DELETE FROM accounts")

    def test_another_sequence_has_the_table_read_whole(self, after):
        after("", self.data(sequence="name"))

        assert after("", self.data(sequence="name")).replaced == {1}
