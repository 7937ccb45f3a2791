"""A manifest calls the user's own Python only where the user allows it."""

import sys
from pathlib import Path

import pytest

from tests.support.builders import ingest, items, refusal, values, write

ALLOWED = {"allow_modules": ["helpers"]}


@pytest.fixture(autouse=True)
def forget_the_module():
    yield
    sys.modules.pop("helpers", None)


def calling(source, input="x", output="out", **params):
    write("helpers.py", source)
    body = {"module": "helpers", "foo": "f", "input": input.split(), "output": output.split()}
    return items(*output.split(), steps=[{"call": body | {"params": params}}])


def test_a_module_is_not_even_imported_unless_it_is_allowed():
    data = calling("open('imported', 'w').close()\nf = str")

    assert "--allow-module helpers" in refusal(data, items="id,x\n1,a\n")
    assert not Path("imported").exists()


def test_a_function_takes_typed_inputs_and_params_and_its_result_is_spread():
    data = calling("def f(x, y, by): return x * by, y['k'], 'extra'", "x y", "a b", by=2)

    ingest(data, ALLOWED, items=[{"id": 1, "x": 21, "y": {"k": [True]}}, {"id": 2, "x": 1}])

    assert (values("a"), values("b")) == ({"1": 42, "2": None}, {"1": [True], "2": None})


def test_a_text_comes_back_as_it_is_and_an_empty_one_is_no_value():
    data = calling("def f(x): return x[1:]", output="out rest")
    texts = ["=1", '"quoted"', "[1]", "7", "null", "ø\\n", ""]

    ingest(data, ALLOWED, items=[{"id": i, "x": f"_{text}"} for i, text in enumerate(texts)])

    assert values("out") == {str(i): text or None for i, text in enumerate(texts)}
    assert set(values("rest").values()) == {None}


def test_an_exception_makes_a_bad_row():
    data = calling("def f(x): return 1 / int(x)")

    message = refusal(data, ALLOWED, items="id,x\n1,2\n2,0\n")

    assert "items.csv, line 3" in message
    assert "ZeroDivisionError" in message


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("def f(x) return", "SyntaxError"),
        ("def ff(x): ...", "'ff'"),
        ("def f(x): return '\\ud800'", "line 2"),
    ],
    ids=["syntax", "no such function", "no text"],
)
def test_a_module_that_cannot_serve_is_refused(source, word):
    assert word in refusal(calling(source), ALLOWED, items="id,x\n1,a\n")


def test_editing_the_module_maps_the_files_again():
    ingest(calling("def f(x): return x.upper()"), ALLOWED, items="id,x\n1,Ada\n")

    ingest(calling("def f(x): return x.lower() + '!'"), ALLOWED)

    assert values("out") == {"1": "ada!"}


def test_a_source_that_changes_while_it_is_read_is_refused():
    source = """
def f(x):
    with open("items.csv", "a") as file:
        file.write("2,b\\n")
"""

    assert "changed while it was read" in refusal(calling(source), ALLOWED, items="id,x\n1,a\n")


def test_two_manifests_each_call_the_module_beside_them(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)

        ingest(calling(f"def f(x): return {name!r}"), ALLOWED, items="id,x\n1,a\n")

        assert values("out") == {"1": name}
