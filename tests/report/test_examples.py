"""What the examples show of their records."""

from onefold import Graph
from tests.report.reading import (
    cards,
    examples,
    identifiers,
    report,
    rows,
    section,
    summary,
    text,
    totals,
)
from tests.support.builders import (
    branch,
    edge,
    funnel,
    ingest,
    join,
    manifest,
    natural,
    vertex,
)
from tests.support.oracle import digest


def people(*branches, **options):
    return manifest([funnel("person", branches, "name", **options)], {"a": [vertex("person")]})


def test_a_vertex_shows_its_records_and_each_kind_of_identifier():
    badge = [{"name": "badge", "fields": ["badge"]}]
    person = funnel("person", ["mail", branch("phone", link=True)], secondary_identities=badge)
    steps = {"a": [vertex("person")], "b": [vertex("person", find="badge")]}
    ingest(manifest([person], steps), a="mail,phone,badge\nm,1,\nm,,7\n,1,\nz,,\n", b="badge\n7\n")

    [example] = examples(report(), "largest")

    assert summary(example) == ("mail=m", "", 4)
    assert identifiers(example) == [
        "mail=m is the key of 2 records",
        "phone=1 links 2 records",
        "badge=7 finds 2 records",
    ]
    own = {"Vertex": digest("mail", mail="m")[:12], "Origin": "a:a.csv"}
    assert rows(example) == [
        own | {"Row": 1, "Branch": "mail", "mail": "m", "phone": "1"},
        own | {"Row": 2, "Branch": "mail", "mail": "m", "badge": "7"},
        own | {"Row": 3, "Branch": "phone", "phone": "1"},
        own | {"Row": 1, "Branch": "find", "badge": "7", "Origin": "b:b.csv"},
    ]


def test_a_shared_value_of_a_branch_that_does_not_link_is_not_said_to_join():
    ingest(people("mail", "phone"), a="mail,phone\nm,1\nm,1\n")

    [example] = examples(report(), "largest")

    assert identifiers(example) == ["mail=m is the key of 2 records"]


def test_a_contested_value_shows_every_vertex_before_any_repeat():
    ingest(people("mail", branch("phone", link=True)), a="mail,phone\n" + "m,1\n" * 30 + "n,1\n")

    [example] = examples(report(), "refusals")

    assert summary(example) == ("phone=1", "would put 2 values of mail in one vertex; limit 1", 31)
    assert "phone=1 may not link 31 records" in identifiers(example)
    assert [row["mail"] for row in rows(example)] == ["m"] * 9 + ["n"]
    assert "21 records not shown." in text(example)


def test_a_refused_set_is_one_example_with_its_whole_chain():
    chain = "mail,phone,card\nm,,x\n,1,x\n,1,y\nn,,y\nother,,z\n"
    ingest(people("mail", "phone", branch("card", link=True)), a=chain)

    [example] = examples(report(), "refusals")

    remark = "with 1 more value in a chain, would put 2 values of mail in one vertex; limit 1"
    assert summary(example) == ("card=x", remark, 4)
    assert [row["Row"] for row in rows(example)] == [1, 2, 3, 4]


def test_a_prospect_shows_its_joins_and_the_vertices_that_it_would_split():
    # The card links rows 1 and 2 today; by phone, row 2 would go to another address.
    data = "mail,phone,card\nm,,x\n,1,x\nn,1,\n"
    ingest(people("mail", "phone", branch("card", link=True)), a=data)

    [card] = cards(report(), "prospect")

    assert text(card.find("p")) == (
        "It would join 2 vertices into 1. It would split 1 vertex that a later branch links."
        " The type would have 1 contested value and 0 refused sets."
    )
    [example] = card.iter("details")
    assert summary(example) == ("mail=n", "would join 2 vertices", 2)
    assert identifiers(example) == ["phone=1 links 2 records"]
    assert [row["Row"] for row in rows(example)] == [2, 3]


def test_a_dropped_record_shows_the_placeholder_that_it_had():
    ingest(people("mail"), a="mail,name\nm,kept\nunknown,lost\n")

    [example] = examples(report(), "losses")

    assert summary(example) == ("no branch is complete; no value in mail", "dropped", 1)
    assert rows(example) == [{"Origin": "a:a.csv", "Row": 2, "mail": "unknown", "name": "lost"}]


def test_lost_edges_are_grouped_by_cause_and_counted_once_each():
    tag = [{"name": "tag", "fields": ["tag"]}]
    types = [natural("van", "plate", secondary_identities=tag), natural("site", "code")]
    ends = [vertex("van", lookup_only=True), vertex("site", lookup_only=True)]
    steps = {
        "vans": [vertex("van")],
        "sites": [vertex("site")],
        "trips": [*ends, join("van", "visits", "site", source_match="tag")],
    }
    ingest(
        manifest(types, steps, [edge("van", "visits", "site", "day")]),
        vans="plate,tag\nV1,t\nV2,t\n",
        sites="code\nS1\n",
        trips="tag,code,day\nt,S1,1\nt,S9,2\nt,S9,3\nt,,4\n",
    )

    page = report()

    unresolved, ambiguous, dropped = examples(section(page, "Edges"), "losses")
    assert summary(unresolved)[1:] == ("unresolved", 2)
    assert "S9" in summary(unresolved)[0]
    assert [(row["Row"], row["day"]) for row in rows(unresolved)] == [(2, "2"), (3, "3")]
    assert summary(ambiguous) == ("more than one van has tag=t", "ambiguous", 1)
    assert summary(dropped) == ("the target is empty", "dropped", 1)
    assert (totals(page)["Dropped records"], totals(page)["Unresolved records"]) == (1, 2)


def test_a_row_that_finds_two_vertices_is_one_record_of_its_source_and_in_both():
    badge = [{"name": "badge", "fields": ["badge"]}]
    steps = {"a": [vertex("person")], "b": [vertex("person", find="badge")]}
    person = natural("person", "mail", secondary_identities=badge)
    declared = manifest([person], steps, endpoints_on_ambiguous="all")
    ingest(declared, a="mail,badge\nm,7\nn,7\n", b="badge\n7\n")

    page = report()

    finder = rows(cards(page, "sources")[0])[1]
    assert (finder["Source"], finder["find"], finder["Vertices"]) == ("b", 1, 2)
    assert list(map(summary, examples(page, "largest"))) == [("mail=m", "", 2), ("mail=n", "", 2)]


def test_limits_that_refuse_many_joins_are_raised_together():
    def declared(limit):
        trusted = [branch("mail", limit=limit), branch("phone", limit=limit, link=True)]
        return people(*trusted, branch("card", link=True))

    typos = "".join(f"m{n}{t},p{n}{t},c{n}\n" for n in range(12) for t in "ab")
    ingest(declared(1), a="mail,phone,card\n" + typos + "x,,junk\ny,,junk\nz,,junk\n")

    [card] = cards(report(), "limits")

    assert text(card.find("h3")) == "What limit: 2 on mail and limit: 2 on phone would do"
    assert text(card.find("p")) == (
        "It would join 24 vertices into 12. There would be 15 vertices, not 27."
        " The type would have 1 contested value and 0 refused sets."
    )
    assert ingest(declared(2), {"rekey": True}).vertices["person"].vertices == 15
    assert cards(report(), "limits") == []


def test_a_value_in_lists_is_shown_to_link():
    ingest(people(branch("mail", link=True)), a=[{"mail": ["a", "b"]}, {"mail": ["a", "c"]}])

    [example] = examples(report(), "largest")

    assert identifiers(example) == ["mail=a links 2 records"]


def test_ambiguous_lookups_are_counted_and_decisions_listed():
    badge = [{"name": "badge", "fields": ["badge"]}]
    person = funnel("person", ["mail"], secondary_identities=badge)
    steps = {"a": [vertex("person")], "b": [vertex("person", find="badge")]}
    ingest(manifest([person], steps), a="mail,badge\nm,7\nn,7\no,\n", b="badge\n7\n")
    Graph().decide("same", "person", {"mail": "n"}, {"mail": "o"}, note="<b>one</b>", who="jo")

    page = report()

    assert totals(page)["Ambiguous lookups"] == 1
    assert text(cards(page, "losses")[0].find("p")) == "1 ambiguous."
    [row] = rows(section(page, "Decisions"))
    assert (row["Number"], row["Verdict"], row["Who"], row["Note"]) == (
        1,
        "same",
        "jo",
        "<b>one</b>",
    )
