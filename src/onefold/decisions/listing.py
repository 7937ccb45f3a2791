"""Decisions as a table for people, which is safe in a spreadsheet and loads again as written."""

from __future__ import annotations

import os
from dataclasses import replace

from onefold.decisions.anchors import anchor_of, side_from
from onefold.engine import Engine
from onefold.engine.sql import (
    NO_TEXT,
    all_of,
    case,
    literal,
    literals,
    parquet,
    select,
    union_all,
    with_steps,
)
from onefold.engine.values import NO_VALUE
from onefold.errors import Fault, SourceError, listing
from onefold.files import Output, writing_to
from onefold.manifest import Connector
from onefold.mapping.headers import absent
from onefold.resolve.decided import SIDES
from onefold.revision import stored_manifest
from onefold.sources import MOST_FAULTS, FileSource, Input, Scan, as_source, bad_rows_error, load
from onefold.store import Snapshot
from onefold.targets import FORMULA

COLUMNS = ("number", "batch", "time", "who", "verdict", "type", "left", "right", "note")
_NEEDED = ("verdict", "type", "left", "right")
# Apostrophes before a formula count as part of it, so that one can always be taken off again.
_FORMULA = f"'*({FORMULA})"


def listed(snapshot: Snapshot) -> str:
    """A query with the `COLUMNS`, oldest first."""
    file = snapshot.commit.decisions
    if file is None:
        empty = {f'"{name}"': NO_TEXT for name in COLUMNS}
        empty |= {'"number"': "CAST(0 AS BIGINT)", '"batch"': "CAST(0 AS BIGINT)"}
        return f"SELECT {select(empty)} WHERE FALSE"
    columns = {f'"{name}"': side_from(name) if name in SIDES else name for name in COLUMNS}
    return f"SELECT {select(columns)}\nFROM {parquet([snapshot.path(file)])} ORDER BY number"


def write_list(engine: Engine, snapshot: Snapshot, output: Output) -> None:
    cells = {}
    for name in COLUMNS:
        text = f'CAST("{name}" AS VARCHAR)'
        is_formula = f"regexp_matches({text}, {literal('^' + _FORMULA)})"
        cells[f'"{name}"'] = case([(is_formula, f"'''' || {text}")], text)
    path = engine.scratch / engine.name("decisions")
    query = with_steps({"listed": listed(snapshot)}, f"SELECT {select(cells)} FROM listed")
    engine.rows(f"COPY ({query}) TO {literal(str(path))} (FORMAT csv, HEADER)")
    with writing_to(output) as out:
        out.write(path.read_bytes())


def loadable(engine: Engine, snapshot: Snapshot, rows: Input) -> str:
    """A query for `numbered`, from a file that `write_list` wrote or a frame like `listed`."""
    is_file = isinstance(rows, str | os.PathLike)  # of any name, as a shell may have saved it
    source = as_source(rows, "frame", Connector(format="csv") if is_file else None)
    if isinstance(source, FileSource):
        source = replace(source, encoding_advice="save the file as UTF-8")
    names = [name for name in COLUMNS if name not in ("number", "batch")]
    reader = source.open(engine, names)
    if reader.header and (missing := [name for name in _NEEDED if not reader.positions([name])]):
        message = f"a list of decisions needs {absent(missing, reader.header)}"
        raise SourceError([Fault(message, source.label)])

    def query(scan: Scan) -> str:
        texts = {name: scan.values.get(name, NO_VALUE).text for name in names}
        guard = literal(f"^'({_FORMULA})")
        cells = {
            f"given_{n}": rf"regexp_replace({text}, {guard}, '\1')" for n, text in texts.items()
        }
        return scan.layers.query(cells | {"given_verdict": f"lower({texts['verdict']})"})

    table = load([reader], names, query)
    if reader.bad_rows:
        raise bad_rows_error(reader.bad_rows, len(reader.bad_rows))
    columns = {"place": "rowid"} | {f'"{name}"': f"given_{name}" for name in names}
    given = f"SELECT {select(columns)} FROM {table}"
    if faults := dict(engine.rows(_faults(snapshot, given))):
        raise SourceError(list(reader.faults(faults)))
    is_awake = all_of(f"{_seal(side)} IS NULL" for side in SIDES)  # the others are recorded
    return with_steps({"all_given": given}, f"SELECT * FROM all_given WHERE {is_awake}")


def _seal(side: str) -> str:
    """SQL for the digest that stands for a side which sleeps after a drop."""
    return case([(f'json_valid("{side}")', f"""json_extract_string("{side}", '$._asleep')""")])


def _faults(snapshot: Snapshot, given: str) -> str:
    """A side that could fit no record would be recorded, and then do nothing."""
    vertices = stored_manifest(snapshot.commit).vertices
    faults = [
        ("coalesce(verdict, '') NOT IN ('same', 'apart')", "the verdict is 'same' or 'apart'"),
        (
            f"coalesce(type, '') NOT IN ({literals(vertices or [None])})",
            f"no such vertex type; the graph has {listing(vertices)}",
        ),
    ]
    anchors = {f"{s}_{name}": sql for s in SIDES for name, sql in anchor_of(f'"{s}"').items()}
    steps = {
        "given": given,
        "listed": listed(snapshot),
        "recorded": union_all(f'SELECT "{side}" AS side FROM listed' for side in SIDES),
        "anchors": f"SELECT *, {select(anchors)} FROM given",
    }
    for side in SIDES:
        kind, fields = f"{side}_kind", f"""from_json({side}_fields, '["VARCHAR"]')"""
        is_asleep = f"{_seal(side)} IS NOT NULL"
        faults += [
            (
                f"{side}_values IS NULL",
                f"""{side!r} is a JSON object, such as {{"email": "a@b.org"}}""",
            ),
            (
                f'{is_asleep} AND "{side}" NOT IN (SELECT side FROM recorded)',
                f"{side!r} is the digest of a dropped record, and cannot be loaded; delete the row",
            ),
            (
                f"{kind} = 'key' AND {fields} <> ['key', 'resource']",
                f"the '_key' of {side!r} has a 'resource' and a 'key'",
            ),
        ]
        for name, vertex in vertices.items():
            known = f"[{literals(vertex.fields)}]"
            is_known = [
                (f"{is_asleep} OR {kind} = 'key'", "TRUE"),
                (f"{kind} = 'content'", f"list_has_any({known}, {fields})"),
            ]
            faults.append(
                (
                    f"type = {literal(name)}"
                    f" AND NOT {case(is_known, f'list_has_all({known}, {fields})')}",
                    f"{side!r} names a field that {name!r} lacks; it has {listing(vertex.fields)}",
                )
            )
    fault = case((condition, literal(message)) for condition, message in faults)
    steps["judged"] = f"SELECT place + 1 AS row, {fault} AS fault FROM anchors"
    query = f"SELECT * FROM judged WHERE fault IS NOT NULL ORDER BY 1 LIMIT {MOST_FAULTS}"
    return with_steps(steps, query)
