"""The graph as the CSV files and arguments of `neo4j-admin database import full`."""

from __future__ import annotations

import re
from pathlib import Path

from onefold.engine.sql import column, literal
from onefold.targets.folders import file_names
from onefold.targets.limits import GAP_IN_LIST, PAST_INT64, Limits
from onefold.targets.text import (
    is_list,
    item_type,
    java_text_of,
    joined,
    shaped_like,
    write_csv_rows,
)
from onefold.targets.view import Elements, GraphView

_SEPARATOR = "\x1f"  # the usual semicolon is common in text, and cannot be escaped
_OPTIONS = ("--id-type=string", "--multiline-fields=true", "--array-delimiter=U+001F")
_LIMITS = Limits(
    "neo4j-admin",
    names={
        "it would read :(){} or a control character as syntax": re.compile(r"[:(){}\0-\x1f]").search
    },
    reserved=("_id",),
    values=(
        GAP_IN_LIST,
        PAST_INT64,
        ("VARCHAR[]", "contains(array_to_string({}, ''), chr(31))", "U+001F in a list"),
    ),
)
_TYPES = {
    "BIGINT": "long",
    "UBIGINT": "long",
    "DOUBLE": "double",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "TIMESTAMP": "localdatetime",
    "TIMESTAMPTZ": "datetime",
}


def write_neo4j_admin(view: GraphView, folder: Path) -> None:
    view.refuse_loose_edges()
    _LIMITS.check_names(view.elements)
    spaces = {e.source: f"type{i}" for i, e in enumerate(view.elements) if not e.is_edge}
    arguments = list(_OPTIONS)
    for elements, path in file_names(view, folder, ".csv"):
        _LIMITS.check_values(view.engine, elements, elements.rows)
        columns = _columns(elements, spaces)
        query = elements.ordered(", ".join(columns.values()))
        write_csv_rows(view.engine, query, path, list(columns))
        option = "--relationships" if elements.is_edge else "--nodes"
        arguments.append(f"{option}={path.relative_to(folder).as_posix()}")
    (folder / "import.args").write_text("\n".join(arguments) + "\n", "utf-8")


def _columns(elements: Elements, spaces: dict[str, str]) -> dict[str, str]:
    """SQL for each column, by its header."""
    label = literal(elements.label)
    if elements.target is None:
        columns = {f"_id:ID({spaces[elements.source]})": "_id", ":LABEL": label}
    else:
        columns = {
            f":START_ID({spaces[elements.source]})": "_source",
            f":END_ID({spaces[elements.target]})": "_target",
            ":TYPE": label,
        }
    for name, engine_type in elements.properties.items():
        type = shaped_like(engine_type, _TYPES.get(item_type(engine_type), "string"))
        columns[f"{name}:{type}"] = _cell(column(name), engine_type)
    return columns


def _cell(value: str, engine_type: str) -> str:
    if not is_list(engine_type):
        return java_text_of(value, engine_type)
    items = joined(value, lambda item: java_text_of(item, item_type(engine_type)), _SEPARATOR)
    return f"nullif({items}, '')"
