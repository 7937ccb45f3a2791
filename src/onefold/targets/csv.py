"""The graph as a folder of CSV files that a spreadsheet opens safely."""

from __future__ import annotations

from pathlib import Path

from onefold.engine.sql import column, literals
from onefold.errors import OnefoldError
from onefold.targets.folders import file_names
from onefold.targets.text import guarded, text_of, write_csv_rows
from onefold.targets.view import Elements, GraphView


def write_csv(view: GraphView, folder: Path, raw: bool = False) -> None:
    for elements, path in file_names(view, folder, ".csv"):
        write_csv_table(view, elements, path, raw)


def write_csv_table(view: GraphView, elements: Elements, path: Path, raw: bool = False) -> None:
    def safe(text: str) -> str:
        return text if raw else guarded(text)

    def cell(value: str, engine_type: str) -> str:
        if engine_type == "VARCHAR[]" and view.plain_lists:
            return safe(f"array_to_string({value}, '; ')")
        return safe(value) if engine_type == "VARCHAR" else text_of(value, engine_type)

    if taken := set(elements.ids) & set(elements.properties):
        raise OnefoldError(
            f"{elements.name!r} would have two columns {min(taken)!r}; "
            "rename the property, or export JSON Lines"
        )
    cells = [safe(name) for name in elements.ids]
    cells += [cell(column(name), type) for name, type in elements.properties.items()]
    names = f"[{literals([*elements.ids, *elements.properties])}]"
    (header,) = view.engine.row(f"SELECT list_transform({names}, lambda x: {safe('x')})")
    write_csv_rows(view.engine, elements.ordered(", ".join(cells)), path, header)
