"""Queries as named steps."""

import pytest

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.macros import MARKS, WHITE_SPACE
from onefold.engine.sql import literal, union_all, with_steps

ONE = with_steps({"numbers": "SELECT 1 AS n"}, "SELECT n FROM numbers")
TWO = with_steps({"numbers": "SELECT 2 AS n"}, "SELECT n FROM numbers")


@pytest.fixture(scope="module")
def engine():
    with Engine() as opened:
        opened.rows("CREATE TABLE numbers AS SELECT 7 AS n")
        yield opened


def test_the_steps_of_parts_make_one_list():
    doubled = """
        SELECT 2 * n AS n  -- it's even
        FROM first
    """

    assert with_steps({"first": ONE, "doubled": doubled}, ONE) == (
        "WITH numbers AS (\n  SELECT 1 AS n\n),\n"
        "first AS (\n  SELECT n FROM numbers\n),\n"
        "doubled AS (\n  SELECT 2 * n AS n  -- it's even\n  FROM first\n)\n"
        "SELECT n FROM numbers"
    )


@pytest.mark.parametrize("text", ["a \n\n    b\n", "'\n),\nb AS (\n", '-- "\r\n  )'])
def test_text_is_left_as_it_is(engine, text):
    inner = with_steps({"a": f"\n    SELECT {literal(text)} AS x\n    "}, "SELECT x FROM a")

    assert engine.row(with_steps({"b": inner}, "SELECT x FROM b")) == (text,)


@pytest.mark.parametrize(
    ("steps", "final", "expected"),
    [
        ({"a": ONE, "b": TWO}, "SELECT a.n, b.n FROM a, b", (1, 2)),
        ({"a": ONE}, "SELECT a.n, numbers.n FROM a, numbers", (1, 7)),
        ({"a": ONE, "numbers": "SELECT n + 4 FROM a"}, "SELECT * FROM numbers", (5,)),
        ({"a": ONE}, TWO, (2,)),
        ({"a": "SELECT 3"}, "WITH b AS (\n  SELECT 4\n), c AS (SELECT 5) FROM a, b, c", (3, 4, 5)),
        ({"a": union_all([ONE, TWO])}, "SELECT sum(n) FROM a", (3,)),
    ],
)
def test_a_name_keeps_its_meaning(engine, steps, final, expected):
    assert engine.row(with_steps(steps, final)) == expected


def test_a_step_that_is_read_twice_is_not_held_in_memory(engine):
    steps = {"a": "SELECT n + 1 AS n FROM numbers", "b": "SELECT n * 2 AS n FROM a"}
    sql = with_steps(steps, "SELECT n FROM b WHERE n > 3 UNION ALL SELECT -n FROM b")

    assert "CTE" not in engine.row(f"EXPLAIN {sql}")[1].upper()


def test_layers_over_layers_are_one_list_with_names_of_their_own(engine):
    inner = Layers("SELECT ' A ' AS cell")
    inner.let(f"lower({inner.let('strip(cell)', 'E-mail')})")
    outer = Layers(inner.query({"*": "*"}))
    outer.let("the_e_mail_lower || '!'", "E-mail")
    sql = outer.query({"*": "*"})

    assert sql.count("WITH") == 1
    assert engine.arrow(sql).to_pylist() == [
        {"cell": " A ", "the_e_mail": "A", "the_e_mail_lower": "a", "the_e_mail_2": "a!"}
    ]


def test_marks_are_stripped_from_the_ends_only(engine):
    padding = WHITE_SPACE + MARKS
    texts = ["", "~é", *(f"{c}a{c}b" for c in padding), *(f"é{c} " for c in padding), padding]
    table = engine.constants("texts", [[text] for text in texts], "x")

    assert engine.rows(f"SELECT strip_marks(x) FROM {table}") == [
        (text.strip(padding),) for text in texts
    ]
