import gzip
from pathlib import Path

import pytest

from tests.loading.samples import append, csv, people, rows
from tests.support.builders import branch, funnel, manifest, vertex, write_lines
from tests.support.command import write

KEYED = people(resource={"primary_key": ["account"]})


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ("", "had 200 rows, and now has none"),
        (csv(0, 0), "had 200 rows, and now has none"),
        (csv(0, 99), "had 200 rows, and now has 99"),
        (csv(0, 200, "account,e-mail,name"), "the column 'email' (is it 'e-mail' now?)"),
    ],
    ids=["no bytes", "header", "cut", "column"],
)
def test_a_broken_file_is_refused_until_its_loss_is_accepted(runs, broken, message):
    write("people.csv.gz", gzip.compress(csv(0, 200).encode()))
    runs.load(people())
    write("people.csv.gz", gzip.compress(broken.encode()))

    for options in ({}, {"fresh": True}):
        refusal = runs.refusal(people(), **options)
        assert all(part in refusal for part in ("people.csv.gz", message, "--accept-losses"))
    assert message in runs.load(people(), accept_losses=True).notices[0]
    assert runs.load(people()).rows_read == {}


@pytest.mark.parametrize(("before", "after"), [(200, 100), (99, 1)])
def test_half_of_the_rows_may_go_and_most_of_a_few(runs, before, after):
    write("people.csv", csv(0, before))
    runs.load(people())
    write("people.csv", csv(0, after))

    assert runs.load(people()).rows_read == {1: after}


def test_rows_that_are_set_aside_count_as_lost(runs):
    data = people({"name": "age", "type": "INT"})
    write("people.csv", "account,age\nu1,30\n")
    runs.load(data)
    write("people.csv", "account,age\nu1,thirty\n")

    assert "now has none" in runs.refusal(data, skip_bad_rows=True)


def test_rows_that_were_set_aside_are_read_again_under_another_schema(runs):
    def described(**options):
        person = funnel("person", ["account", branch("email", **options)])
        return manifest([person], {"people": [vertex("person")]})

    write_lines("people.jsonl", [{"account": "u1"}, {"email": ["a@x.org", "b@x.org"]}])
    runs.load(described(), skip_bad_rows=True)
    assert runs.load(described()).rows_read == {}

    runs.load(described(link=True))
    assert runs.equals_a_first_load(described(link=True))


def filtering(*names):
    return people(resource={"where": [{"field": "name", "like": list(names)}]})


def test_a_file_of_which_where_takes_nothing_any_more_is_refused(runs):
    write("people.csv", csv(0, 200))
    runs.load(filtering("P*"))
    assert "had 200 rows that 'where' takes, and now has none" in runs.refusal(filtering("Q*"))

    write("people.csv", csv(0, 200).replace("P", "Q", 150))
    assert "and now has 50" in runs.refusal(filtering("P*"))
    assert runs.load(filtering("P19*")).replaced == {1}


@pytest.mark.parametrize("is_appended", [False, True])
@pytest.mark.parametrize(("taken", "is_refused"), [("P*", True), ("P1", False)])
def test_new_rows_of_which_where_takes_none_are_refused_unless_it_takes_few(
    runs, is_appended, taken, is_refused
):
    write("people-1.csv", csv(0, 100))
    runs.load(filtering(taken))
    if is_appended:
        append("people-1.csv", rows(100, 200).replace("P", "Q"))
    else:
        write("people-2.csv", csv(100, 200).replace("P", "Q"))

    notices = runs.load(filtering(taken), accept_losses=True).notices

    assert ("takes none of its 100 new rows" in str(notices)) == is_refused


def test_a_column_may_go_together_with_its_property(runs):
    write("people.csv", "account,town\nu1,Hull\n")
    runs.load(people("town"))
    write("people.csv", "account\nu1\n")

    assert runs.load(people()).replaced == {1}


def test_all_losses_are_listed_at_once(runs):
    for name in "ab":
        write(f"people-{name}.csv", csv(0, 1) + name)
    runs.load(people(), skip_bad_rows=True)
    for name in "ab":
        write(f"people-{name}.csv", "")

    refusal = runs.refusal(people())

    assert "people-a.csv" in refusal
    assert "people-b.csv" in refusal


def test_an_empty_frame_does_not_replace_a_full_one(runs):
    runs.load(people(), inputs={"people": [{"account": "u1"}]})

    assert "now has none" in runs.refusal(people(), inputs={"people": []})


def test_a_short_file_that_is_moved_over_a_long_one_is_a_loss(runs):
    write("people.csv", csv(0, 200))
    write("people-new.csv", csv(0, 3))
    runs.load(people())
    Path("people-new.csv").replace("people.csv")

    assert "had 200 rows, and now has 3" in runs.refusal(people())
    runs.load(people(), accept_losses=True)
    assert runs.equals_a_first_load(people())


def test_another_schema_starts_afresh_without_guards(runs):
    write("people.csv", csv(0, 200))
    runs.load(people())
    write("people.csv", csv(0, 1))
    other = people()
    other["schema"]["metadata"]["name"] = "other"

    assert runs.load(other, fresh=True).rows_read == {1: 1}


def test_a_new_file_needs_the_key_columns_that_all_earlier_ones_had(runs):
    write("people-1.csv", csv(0, 2))
    runs.load(people())
    write("people-2.csv", "account,email\nu5,\n")  # 'name' is no key
    runs.load(people())
    write("people-3.csv", "account,mail\nu6,p6@example.org\n")

    assert "people-3.csv: lacks the column 'email'" in runs.refusal(people())
    runs.load(people(), accept_losses=True)
    write("people-4.csv", "account\nu7\n")
    assert runs.load(people()).rows_read == {4: 1}


def test_a_file_first_seen_without_rows_is_held_to_them_later(runs):
    write("people-1.csv", csv(0, 2))
    write("people-2.csv", csv(0, 0, "account,mail,name"))
    runs.load(people())
    append("people-2.csv", rows(5, 6))

    assert "lacks the column 'email'" in runs.refusal(people())


def test_only_many_records_of_json_show_that_a_key_is_missing(runs):
    write_lines("people-1.jsonl", [{"account": "u1", "email": "a@example.org"}])
    runs.load(people())
    write_lines("people-2.jsonl", [{"account": f"u{n}"} for n in range(100)])
    assert "lacks the column 'email'" in runs.refusal(people())

    write_lines("people-2.jsonl", [{"account": f"u{n}"} for n in range(99)])
    assert runs.load(people()).rows_read == {2: 99}


def test_the_files_of_another_connector_set_no_standard(runs):
    data = people()
    write("people-1.csv", csv(0, 2))
    runs.load(data)
    data["bindings"]["connectors"].append({"resource_name": "people", "regex": "^guests"})
    write("guests.csv", "email\ng@example.org\n")

    assert runs.load(data).rows_read == {2: 1}


def test_changes_that_sort_before_what_they_change_are_refused(runs):
    write("people-full.csv", csv(0, 5))
    runs.load(KEYED)
    write("people-changes.csv", csv(3, 7))

    refusal = runs.refusal(KEYED)

    assert "people-changes.csv: is new, but sorts before 'people-full.csv'" in refusal
    assert "2 keys" in refusal
    assert runs.load(KEYED, accept_losses=True).rows_read == {2: 4}


def test_a_file_may_come_late_if_it_loses_no_key_or_has_a_sequence(runs):
    write("people-9.csv", csv(0, 5))
    runs.load(KEYED)
    write("people-8.csv", csv(5, 7))
    write("people-10.csv", csv(0, 7))
    assert set(runs.load(KEYED).rows_read.values()) == {2, 7}

    write("people-7.csv", csv(0, 1))
    assert "people-7.csv" in runs.refusal(KEYED)
    assert runs.load(people(resource={"primary_key": ["account"], "sequence": "name"})).replaced


def test_keys_that_a_reread_file_no_longer_has_stand_in_nobodys_way(runs):
    write("people-2.csv", csv(0, 2))
    write("people-3.csv", csv(8, 9))
    runs.load(KEYED)
    write("people-2.csv", csv(1, 2))
    write("people-1.csv", csv(0, 1))

    assert len(runs.load(KEYED).replaced) == 2
