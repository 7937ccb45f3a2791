"""The graph as JSON Lines."""

from __future__ import annotations

import json
from typing import BinaryIO

from onefold.engine.sql import case, column, literal
from onefold.targets.view import Elements, GraphView


def write_jsonl(view: GraphView, out: BinaryIO) -> None:
    for elements in view.elements:
        view.engine.write_lines(elements.ordered(_line(elements)), out)


def json_of(value: str, engine_type: str) -> str:
    """SQL for a typed value's JSON text."""
    if engine_type.endswith("[]"):
        item = f"coalesce({json_of('item', engine_type[:-2])}, 'null')"
        items = f"array_to_string(list_transform({value}, lambda item: {item}), ',')"
        return case([(f"len({value}) = 0", "'[]'")], f"'[' || {items} || ']'")
    if engine_type.startswith("TIMESTAMP"):
        return f"""'"' || time_text({value}) || '{"Z" * engine_type.endswith("TZ")}"'"""
    text = f"CAST({value} AS VARCHAR)"
    if engine_type == "DOUBLE":  # JSON has no infinity
        return case([(f"isfinite({value})", text)], f"'\"' || {text} || '\"'")
    return (
        f"CAST(to_json({text}) AS VARCHAR)" if engine_type in ("VARCHAR", "UUID", "DATE") else text
    )


def _line(elements: Elements) -> str:
    def constant(text: str | None) -> str:
        return json.dumps(text, ensure_ascii=False)

    if elements.is_edge:
        start = f'{{"kind":"edge","relation":{constant(elements.relation)},'
        pieces = [
            literal(f'{start}"source_type":{constant(elements.source)},"source":'),
            json_of("_source", "VARCHAR"),
            literal(f',"target_type":{constant(elements.target)},"target":'),
            json_of("_target", "VARCHAR"),
        ]
    else:
        start = f'{{"kind":"vertex","type":{constant(elements.source)},"id":'
        pieces = [literal(start), json_of("_id", "VARCHAR")]
    entries = [
        f"{literal(constant(name) + ':')} || {json_of(column(name), engine_type)}"
        for name, engine_type in elements.properties.items()
    ]
    properties = f"concat_ws(',', {', '.join(entries)})" if entries else "''"
    return f"""concat({", ".join(pieces)}, ',"properties":{{', {properties}, '}}}}')"""
