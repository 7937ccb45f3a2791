"""The graph as a folder of CSV files that a spreadsheet opens safely."""

from __future__ import annotations

from pathlib import Path

from onefold.engine.sql import case, column, literal, literals
from onefold.errors import OnefoldError
from onefold.targets.folders import file_names
from onefold.targets.text import text_of, write_csv_rows
from onefold.targets.view import Elements, GraphView

_FORMULA = r"[\t\r\n]|\s*[=+\-@＝＋－＠]"
# Without letters, nothing can name a function, a cell or a program.
_NUMBER_OR_PHONE = r"[+-]([0-9 ().,/-]*|[0-9.]+[eE][+-]?[0-9]+|[0-9 ()./-]{7,}(x|ext\.? ?)[0-9]+)"


def write_csv(view: GraphView, folder: Path, raw: bool = False) -> None:
    for elements, path in file_names(view, folder, ".csv"):
        write_csv_table(view, elements, path, raw)


def write_csv_table(view: GraphView, elements: Elements, path: Path, raw: bool = False) -> None:
    def guarded(text: str) -> str:
        return text if raw else _guarded(text)

    def cell(value: str, engine_type: str) -> str:
        if engine_type == "VARCHAR[]" and view.plain_lists:
            return guarded(f"array_to_string({value}, '; ')")
        return guarded(value) if engine_type == "VARCHAR" else text_of(value, engine_type)

    if taken := set(elements.ids) & set(elements.properties):
        raise OnefoldError(
            f"{elements.name!r} would have two columns {min(taken)!r}; "
            "rename the property, or export JSON Lines"
        )
    cells = [guarded(name) for name in elements.ids]
    cells += [cell(column(name), type) for name, type in elements.properties.items()]
    names = f"[{literals([*elements.ids, *elements.properties])}]"
    (header,) = view.engine.row(f"SELECT list_transform({names}, lambda x: {guarded('x')})")
    write_csv_rows(view.engine, elements.ordered(", ".join(cells)), path, header)


def _guarded(text: str) -> str:
    """Text that a spreadsheet would run gets an apostrophe before it."""
    is_plain = f"ord({text}) BETWEEN 65 AND 255 OR ord({text}) BETWEEN 46 AND 60"  # a quick way out
    is_formula = (
        f"regexp_matches({text}, {literal(f'^({_FORMULA})')})"
        f" AND NOT regexp_full_match({text}, {literal(_NUMBER_OR_PHONE)})"
    )
    return case([(is_plain, text), (is_formula, f"'''' || {text}")], text)
