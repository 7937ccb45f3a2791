"""SQL that spells typed values as text, and the CSV that carries it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from onefold.engine import Engine
from onefold.engine.sql import case, literal
from onefold.engine.values import Kind, Value

FORMULA = r"[\t\r\n]|\s*[=+\-@＝＋－＠]"
"""How a text starts that a spreadsheet would run."""
# Without letters, nothing can name a function, a cell or a program.
_NUMBER_OR_PHONE = r"[+-]([0-9 ().,/-]*|[0-9.]+[eE][+-]?[0-9]+|[0-9 ()./-]{7,}(x|ext\.? ?)[0-9]+)"


def item_type(engine_type: str) -> str:
    """The type of a list's items, or a single value's own."""
    return engine_type.removesuffix("[]")


def is_list(engine_type: str) -> bool:
    return engine_type.endswith("[]")


def shaped_like(engine_type: str, item: str) -> str:
    """Another type, or for a list, a list of that."""
    return f"{item}[]" if is_list(engine_type) else item


def is_number(engine_type: str) -> bool:
    return engine_type.partition("(")[0] in ("BIGINT", "UBIGINT", "DOUBLE", "DECIMAL")


def text_of(value: str, engine_type: str) -> str:
    """A value's text. Times follow ISO 8601, and lists are JSON."""
    if is_list(engine_type):
        return json_of(value, engine_type)
    if engine_type == "TIMESTAMP":
        return f"time_text({value})"
    if engine_type == "TIMESTAMPTZ":
        return f"(time_text({value}) || 'Z')"
    return f"CAST({value} AS VARCHAR)"


def json_of(value: str, engine_type: str) -> str:
    """A value's JSON text."""
    if is_list(engine_type):
        items = joined(value, lambda x: f"coalesce({json_of(x, item_type(engine_type))}, 'null')")
        return f"('[' || {items} || ']')"
    text = text_of(value, engine_type)
    quoted = f"CAST(to_json({text}) AS VARCHAR)"
    if engine_type == "DOUBLE":  # JSON has no infinity
        return case([(f"isfinite({value})", text)], quoted)
    return text if is_number(engine_type) or engine_type in ("BOOLEAN", "JSON") else quoted


def strict_json(value: str, engine_type: str) -> str:
    """A value that is valid JSON if it is nested. Stores of format 1 may hold a bare NaN."""
    if item_type(engine_type) != "JSON":
        return value
    if is_list(engine_type):
        return f"list_transform({value}, lambda nested: {strict_json('nested', 'JSON')})"
    from onefold.mapping.conversions import valid_json

    return f"CAST({valid_json(Value(f'CAST({value} AS VARCHAR)', Kind.OBJECT))} AS JSON)"


def java_text_of(value: str, engine_type: str) -> str:
    """A value's text as Java's and Python's parsers both read it."""
    text = text_of(value, engine_type)
    special = {"inf": "Infinity", "-nan": "nan", "nan": "NaN"}
    return replaced(text, special) if engine_type == "DOUBLE" else text


def joined(items: str, spell: Callable[[str], str], separator: str = ",") -> str:
    """The texts of a list's items, with a separator between them."""
    texts = f"list_transform({items}, lambda item: {spell('item')})"
    return case([(f"len({items}) = 0", "''")], f"array_to_string({texts}, {literal(separator)})")


def replaced(text: str, replacements: Mapping[str, str]) -> str:
    """A text after each replacement in turn."""
    for old, new in replacements.items():
        text = f"replace({text}, {literal(old)}, {literal(new)})"
    return text


def backslash_quoted(text: str) -> str:
    """A text in double quotes, as Cypher and PostgreSQL's arrays read it."""
    escaped = replaced(text, {"\\": "\\\\", '"': '\\"'})
    return f"""('"' || {escaped} || '"')"""


def guarded(text: str) -> str:
    """Text that a spreadsheet would run gets an apostrophe before it."""
    is_plain = f"ord({text}) BETWEEN 65 AND 255 OR ord({text}) BETWEEN 46 AND 60"  # a quick way out
    is_formula = (
        f"regexp_matches({text}, {literal(f'^({FORMULA})')})"
        f" AND NOT regexp_full_match({text}, {literal(_NUMBER_OR_PHONE)})"
    )
    return case([(is_plain, text), (is_formula, f"'''' || {text}")], text)


def write_csv_rows(engine: Engine, query: str, path: Path, header: list[str] | None = None) -> None:
    """Write rows as CSV, where a missing value is empty and an empty text is quoted."""
    options = "FORMAT csv, HEADER false, COMPRESSION none"
    # The engine's own header would rename columns that differ only in case.
    first_line = ",".join(n if n.isidentifier() else _csv_quoted(n) for n in header or ()) + "\n"
    if header:
        options += f", PREFIX {literal(first_line)}, SUFFIX {literal(chr(10))}"
    (count,) = engine.row(f"COPY ({query}) TO {literal(str(path.absolute()))} ({options})")
    if header and not count:  # the suffix would make a blank line
        path.write_bytes(first_line.encode())


def _csv_quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
