"""Decisions as a table for people, which is safe in a spreadsheet and loads again as written."""

from __future__ import annotations

import os
from collections.abc import Collection

from onefold.decisions.anchors import anchor_of, side_from
from onefold.engine import Engine
from onefold.engine.sql import NO_TEXT, case, literal, literals, parquet, select, with_steps
from onefold.engine.values import NO_VALUE
from onefold.errors import Fault, SourceError
from onefold.files import Output, writing_to
from onefold.manifest import Connector
from onefold.mapping.headers import absent
from onefold.sources import MOST_FAULTS, Input, Scan, as_source, bad_rows_error, load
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
    columns = {
        f'"{name}"': side_from(name) if name in ("left", "right") else name for name in COLUMNS
    }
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


def loadable(engine: Engine, rows: Input, types: Collection[str]) -> str:
    """A query for `numbered`, from a file that `write_list` wrote or a frame like `listed`."""
    is_file = isinstance(rows, str | os.PathLike)  # of any name, as a shell may have saved it
    source = as_source(rows, "frame", Connector(format="csv") if is_file else None)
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
    if faults := dict(engine.rows(_faults(given, types))):
        raise SourceError(list(reader.faults(faults)))
    return given


def _faults(given: str, types: Collection[str]) -> str:
    faults = [
        ("coalesce(verdict, '') NOT IN ('same', 'apart')", "the verdict is 'same' or 'apart'"),
        (f"coalesce(type, '') NOT IN ({literals(types or [None])})", "no such vertex type"),
    ]
    for side in ("left", "right"):
        is_unclear = f"""{anchor_of(f'"{side}"')["values"]} IS NULL"""
        faults.append(
            (is_unclear, f"""{side!r} is a JSON object, such as {{"email": "a@b.org"}}""")
        )
    fault = case((condition, literal(message)) for condition, message in faults)
    steps = {"given": given, "judged": f"SELECT place + 1 AS row, {fault} AS fault FROM given"}
    query = f"SELECT * FROM judged WHERE fault IS NOT NULL ORDER BY 1 LIMIT {MOST_FAULTS}"
    return with_steps(steps, query)
