"""A query gives the same rows on both engines, or Spark refuses it by name."""

import inspect
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from onefold import OnefoldError
from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.macros import MACROS, WHITE_SPACE
from onefold.engine.sql import literal, parquet, values, with_steps
from onefold.engine.values import Value
from onefold.manifest import Connector
from onefold.mapping import spellings
from onefold.mapping.conversions import DECLARED, converted
from onefold.mapping.functions import FUNCTIONS, compile_call

pytestmark = pytest.mark.xdist_group("spark")

TEXTS = [
    *(None, "", " ", "a", "Ab_cD", "__x_y", "a/b/c", "NULL", "N/A", "\\N", "ın/a", "İ", "\u212a"),
    *("Straße", "ΟΔΟΣ", "e\u0301", "ﬁ", "😀z", "\uffff", "a\n", "\u00a0a\u3000", "a\x00b", "\x7f"),
    *("it's", '"', "`", "\\", "\\u0041", "\\%_", "$1", "${spark.master}", "{0}", "/* */ -- ;"),
    *("007", "-0", "1.5", "2.5", "1e21", "1e-7", "1_000", "٤٢", "1.234,5", "9" * 20, "inf", "nan"),
    *("2020", "2020-01-31", "20200131", "31/01/2020", "1500-03-01T10:00+05:45", "true", "Yes"),
    *("+44 (0)20 7946 0000", "123E4567E89B12D3A456426614174000", '["1", null, 2]'),
    WHITE_SPACE + "\u200bx\ufeff" + WHITE_SPACE,
]
NUMBERS = [None, 0.0, 42.0, -0.0, 0.1, 2.5, -2.675, 1e16, 1e21, 1e-7, float("inf"), float("nan")]
DOCUMENTS = [None, "null", '""', "1.0", "1e400", str(10**30), "true", '[1,{"a":"\\""}]', '{"a":[]}']
DOCUMENTS += map(json.dumps, TEXTS)


@pytest.fixture(scope="module")
def engines(spark, tmp_path_factory):
    from onefold.engine.spark.engine import SparkEngine
    from onefold.engine.spark.workers import TEXT_FINGERPRINTS

    folder = tmp_path_factory.mktemp("engines")
    with Engine() as duck, SparkEngine(spark, folder) as distributed:
        duck.rows(TEXT_FINGERPRINTS)
        yield duck, distributed


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    places = range(len(DOCUMENTS))
    columns = {
        "i": list(places),
        "x": [TEXTS[i % len(TEXTS)] for i in places],
        "y": [TEXTS[i * 7 % 20] for i in places],
        "d": [NUMBERS[i % len(NUMBERS)] for i in places],
        "n": [[None, -7, 0, 3, 2**40][i % 5] for i in places],
        "j": DOCUMENTS,
    }
    pq.write_table(pa.table(columns), path := tmp_path_factory.mktemp("rows") / "rows.parquet")
    return parquet([path])


def assert_same(engines, sql):
    """Compares what each engine writes, so types count too."""
    found = []
    for engine in engines:
        engine.write(sql, path := engine.scratch / engine.name("result"))
        stored = f"SELECT * FROM {parquet([path])} ORDER BY 1"
        texts = engines[0].arrow(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({stored})")
        assert len(texts)
        found.append((engines[0].rows(f"DESCRIBE {stored}"), texts.to_pydict()))
    assert found[1] == found[0]


def assert_same_values(engines, expressions, rows):
    listed = ", ".join(f"{sql} AS c{place}" for place, sql in enumerate(expressions))
    assert_same(engines, f"SELECT i, {listed} FROM {rows}")


def test_every_macro(engines, rows):
    by_name = {"x": "x", "j": "j", "chars": "'a\\ '", "digits": "2", "number": "n", "salt": "3"}
    by_name |= {"formats": "['%d/%m/%Y']", "pointers": "['/a', '/1/a']", "items": "[x, y, x]"}
    not_text = {"number_text": "d", "rounded": "d", "time_text": "TRY_CAST(x AS TIMESTAMP)"}
    calls = []
    for head in MACROS.keys() - {"best(value, merit)"}:  # among the aggregates
        name, *parameters = re.findall(r"\w+", head)
        given = by_name | {"x": not_text.get(name, "x")}
        calls.append(f"{name}({', '.join(given[parameter] for parameter in parameters)})")
    assert_same_values(engines, sorted(calls), rows)


def test_every_built_in_function(engines, rows):
    required = {"pattern": "(a|é)+$"}
    required |= {"prefix": "\\", "suffix": "}", "fields": ["x", "y"], "formats": ["%d/%m/%Y"]}
    layers, results = Layers(f"SELECT * FROM {rows}"), ["i"]
    for name, function in FUNCTIONS.items():
        _, *parameters = inspect.signature(function.compile).parameters.values()
        inputs = [p for p in parameters if p.annotation == "Value"]
        params = {p.name: required[p.name] for p in parameters if p.name in required}
        for first in (Value("x"), Value("json_text(j)", "json_kind(j)")):
            arguments = [first, Value("y")][: len(inputs)]
            outputs, failures = compile_call(layers, name, arguments, params)
            results += [sql for output in outputs for sql in (output.text, output.kind_sql)]
            results += [sql for failure in failures for sql in failure]
    assert_same(engines, layers.query({f"c{i}": sql for i, sql in enumerate(results)}))


def test_every_conversion_and_spelling(engines, rows):
    types = [converted("x", name, item) for name in DECLARED for item in (None, name)]
    ways = [w for name in ("DOUBLE", "DATETIME") for w in spellings.candidates(name, Connector())]
    assert_same_values(engines, [*types, *(way("x") for way in ways)], rows)


def test_all_that_spark_computes_by_itself(engines, rows):
    from onefold.engine.spark import dialect, equal, render

    expressions = [
        *(f"{name}(x, y)" for name in ("coalesce", "nullif", "contains", "starts_with")),
        *("ends_with(x, y)", "concat(x, n, y)", "strlen(x)", "length(x)", "strip(x)", "sha256(x)"),
        *("strip_marks(x)", "fingerprint(x)", "least(x, y)", "greatest(x, y)"),
        *("least(n, i)", "greatest(n, i)", "x || n || y", "-n + i * 2 - 1", "n // 2", "n % 4"),
        *(f"x {sign} y" for sign in ("=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM")),
        *("x >= '\uffff'", "n IS NOT DISTINCT FROM 3", "(n & 6) <> 0", "x IN ('a', NULL)"),
        *("NOT x IS NULL AND n > 0 OR i = 2", "CASE WHEN n > 0 THEN x END", "CAST(n AS VARCHAR)"),
        *("CASE n WHEN 3 THEN x ELSE y END", "CAST(i AS SMALLINT)", "lower(x) IN ('n/a', 'i')"),
        *(literal(text) for text in TEXTS if "\0" not in (text or "")),
    ]
    query = f"SELECT {', '.join(expressions)} FROM {rows}"
    assert "duckdb_" not in render.render(engines[1], query)
    nodes = list(dialect.parse(query).walk())
    assert set(equal.SCALARS) <= set(map(dialect.called, nodes))
    assert set(equal.OPERATORS) <= set(map(type, nodes))
    assert_same_values(engines, expressions, rows)


def test_only_the_same_letters_lower_to_ascii(engines):
    letters = "SELECT CAST(range AS INTEGER) AS n FROM range(128, 1114112) WHERE n >> 11 <> 27"
    found = engines[0].rows(f"SELECT chr(n) FROM ({letters}) WHERE is_ascii(lower(chr(n)))")
    assert found == [("İ",), ("\u212a",)]


def test_what_the_engines_would_do_differently(engines, rows):
    expressions = [
        *("lower(x)", "x[2]", "x[-1]", "x[2:]", "string_split(x, '/')[-1]", "n / 2", "d > 0.1"),
        *(r"regexp_replace(x, '(.)', '\1\1')", "regexp_matches(x, 'a$')", "flatten([[x], NULL])"),
        *("TRY_CAST(x AS BIGINT)", "TRY_CAST(x AS DATE)", "CAST(d AS VARCHAR)", "x || d"),
        *("CASE WHEN x = '007' THEN CAST(x AS INTEGER) END", "1e2", literal("a\0b")),
    ]
    assert_same_values(engines, expressions, rows)


def test_every_aggregate(engines, rows):
    from onefold.engine.spark import equal

    ordered = "list_transform(list_sort(list(struct_pack(i := i, v := x)) FILTER (WHERE n > 0))"
    aggregates = [
        *("count(*)", "count(DISTINCT y)", "CAST(sum(n) AS BIGINT)", "bit_or(n)", "min(x)"),
        *("bool_or(n > 0)", "bool_and(n > 0)", "max(x)", "max(d)", "max([n, i])", "min([n, i])"),
        *("arg_min(n, i)", "arg_max(n, i)", "best(n, -i)", "best(x, row(n, y, i))"),
        *("CAST(count_if(n > 0) AS BIGINT)", "list_sort(list(x))"),
        *("count(x) FILTER (WHERE n = 0)", f"{ordered}, lambda entry: entry.v)"),
    ]
    assert set(equal.AGGREGATES) <= set(re.findall(r"(\w+)\(", " ".join(aggregates)))
    listed = ", ".join(f"{sql} AS c{place}" for place, sql in enumerate(aggregates))
    assert_same(engines, f"SELECT i // 3 AS g, {listed} FROM {rows} GROUP BY 1")
    windows = ["row_number() OVER (ORDER BY n DESC, x, i)", "min(i) OVER (PARTITION BY n)"]
    assert_same_values(engines, windows, rows)
    named = "min(i) OVER alike = max(i) OVER alike AS is_alone"
    assert_same(engines, f"SELECT i, {named} FROM {rows} WINDOW alike AS (PARTITION BY x)")
    totals = f"SELECT n, sum(count(*)) OVER () FROM {rows} GROUP BY n ORDER BY count(*) DESC, n"
    assert engines[1].rows(totals) == engines[0].rows(totals)


def test_columns_and_rows_keep_their_order(engines, rows):
    names = values([(3, "three"), (0, None)], "n", "name")
    sql = (
        f"SELECT * FROM (SELECT i, n FROM {rows}) LEFT JOIN {names} USING (n)"
        f" WHERE i NOT IN (SELECT i * 2 FROM {rows}) ORDER BY name, i DESC LIMIT 20"
    )
    assert engines[1].rows(sql) == engines[0].rows(sql)


def test_spark_reads_a_compact_file_of_text_and_whole_numbers(engines, rows, tmp_path):
    many = f"SELECT i * 100 + range AS i, x || range AS x, y, n, n > 0 AS b FROM {rows}, range(99)"
    engines[0].write(many, tmp_path / "compact.parquet", compact=True)
    assert_same(engines, f"SELECT * FROM {parquet([tmp_path / 'compact.parquet'])}")


def test_named_steps_at_any_depth(engines, rows):
    inner = "WITH given AS (SELECT i + 1 AS i FROM given) SELECT i FROM given WHERE i % 3 = 0"
    steps = {
        "given": f"SELECT i, lower(x) AS x FROM {rows}",
        "paired": f"SELECT given.i, b.x FROM given JOIN given AS b USING (i) WHERE i IN ({inner})",
    }
    assert_same(engines, with_steps(steps, "SELECT * FROM paired UNION ALL SELECT -1, 'a'"))


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("SELECT median(i) FROM {}", "median"),
        ("SELECT list(x ORDER BY i) FROM {}", "list"),
        ("SELECT min(x ORDER BY i) FROM {}", "ORDER BY"),
        ("SELECT sum(d) FROM {}", "sum"),
        ("SELECT lag(x) OVER (ORDER BY i) FROM {}", "lag"),
        ("SELECT count(*) OVER (ROWS 1 PRECEDING) FROM {}", "ROWS"),
        ("SELECT unnest([1]), unnest([2]) FROM {}", "unnest"),
        ("SELECT DISTINCT ON (x) i FROM {}", "ON"),
        ("SELECT i FROM {} QUALIFY row_number() OVER () = 1", "QUALIFY"),
        ("SELECT i FROM {} EXCEPT SELECT 1", "EXCEPT"),
        ("SELECT * FROM range(3), {}", "range"),
        ("WITH RECURSIVE a AS (SELECT i FROM {}) SELECT i FROM a", "RECURSIVE"),
        ("DELETE FROM {}", "DELETE"),
        ("SELECT encode(x) FROM {}", "BLOB"),
    ],
)
def test_what_has_no_equal_is_refused_by_name(engines, rows, sql, named):
    with pytest.raises(OnefoldError, match=f"Spark cannot run .*(?i:{named}).*--engine duckdb"):
        engines[1].rows(sql.format(rows))


def test_no_result_is_read_from_the_drivers_empty_tables(engines):
    table = engines[1].table("numbers", "SELECT 1 AS n")
    assert engines[1].rows(f"SELECT n FROM {table}") == [(1,)]
    with pytest.raises(OnefoldError, match="come to the driver"):
        engines[1].arrow(f"SELECT n FROM {table}")


def test_a_worker_must_see_the_store_and_have_the_same_versions(tmp_path):
    from onefold.engine.spark.workers import Setting, computing, versions

    with pytest.raises(OnefoldError, match=r"cannot see .*elsewhere"):
        computing(Setting(tmp_path / "elsewhere", versions()), "1", [])()
    with pytest.raises(OnefoldError, match=r"install onefold 0\.0 on every worker"):
        computing(Setting(tmp_path, "onefold 0.0"), "1", [])()


def test_a_failure_in_a_worker_is_one_line(engines, rows):
    with pytest.raises(OnefoldError, match=r"^it went wrong$"):
        engines[1].rows(
            f"SELECT CASE WHEN i = 3 THEN error('it went wrong') ELSE x END FROM {rows}"
        )
