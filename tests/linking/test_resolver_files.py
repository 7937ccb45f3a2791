import json
from pathlib import Path

import pytest

from onefold import Graph, OnefoldError
from tests.entities.samples import fragment, parsed
from tests.linking.helpers import firm, groups, linked
from tests.support.command import write

WHEN = "2024-05-01T10:00:00.000000+0"
JUDGED = [
    ("NK-one", "a", "positive"),
    ("NK-one", "NK-old", "positive"),
    ("NK-old", "b é", "positive"),
    ("NK-one", "absent", "positive"),
    ("NK-one", "c", "negative"),
    ("Q7", "p", "positive"),
    ("e", "d", "negative"),
    ("d", "e", "unsure"),
]
FRAGMENTS = [
    firm("a", "1"),
    fragment("b é", "Company"),
    firm("c", "1"),
    firm("d", "2"),
    firm("e", "2"),
    fragment("p"),
    fragment("s", "Sanction", entity=["absent", "p"]),
]


def as_json_lines(judged):
    return "".join(json.dumps([*row, None, "ana", WHEN]) + "\n" for row in judged)


def test_judgements_are_followed_and_passed_on():
    path = write("r.ijson", as_json_lines(JUDGED))
    options = {"resolver": path, "store": "s"}
    entities, _ = linked(FRAGMENTS, write_resolver="r.csv", **options)
    assert groups(entities) == ["NK-one a b é", "Q7 p", "c", "d e", "s"]
    assert entities["s"]["properties"] == {"entity": ["NK-one", "Q7"]}
    assert linked(FRAGMENTS, write_resolver=path, **options)[0] == entities
    assert Graph("s").decisions()["verdict"].to_pylist() == ["apart", "same"]
    *kept, added = parsed(path.read_text())
    assert kept == parsed(as_json_lines([*JUDGED[:6], JUDGED[7]]))
    assert added[:5] == ["d", "e", "positive", None, "onefold"]
    with Path("r.csv").open("a") as file:
        file.write(f"c,d,positive,,ana,{WHEN},{WHEN}\r\n")
    assert linked(FRAGMENTS, resolver="r.csv")[0] == entities


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('\n["a", "b", "maybe"]', "line 2"),
        ('{"id": "a"}', "dump-resolver"),
        (as_json_lines([*JUDGED, ("a", "absent", "negative")]), "keeps 'a' apart from 'absent'"),
    ],
)
def test_a_bad_resolver_is_refused(text, words):
    with pytest.raises(OnefoldError, match=words):
        linked(FRAGMENTS, resolver=write("r.ijson", text))
