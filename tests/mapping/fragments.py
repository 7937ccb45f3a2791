"""Run the mapping alone, and read its fragments back."""

import json
from collections import defaultdict
from itertools import count
from pathlib import Path

from onefold.engine import Engine
from onefold.engine.sql import column, parquet
from onefold.engine.values import Kind
from onefold.manifest import load_manifest
from onefold.mapping.batches import Mapper
from onefold.mapping.plan import plan_resource
from onefold.mapping.user_functions import UserFunctions
from onefold.sources import find_sources
from tests.support.builders import write_lines
from tests.support.command import write


def run_mapping(data, content, skip_bad_rows=False):
    """The first resource's result for CSV text or records, and its vertex and row fragments."""
    manifest = load_manifest(data)
    resource = next(iter(manifest.resources.values()))
    file = (
        write("in.csv", content) if isinstance(content, str) else write_lines("in.jsonl", content)
    )
    (source,) = find_sources(manifest, resource, str(file), {}).sources.values()
    files = (Path(f"{number}.parquet") for number in count())
    rows = defaultdict(list)
    with Engine() as engine:
        functions = UserFunctions((), Path())
        mapper = Mapper(engine, manifest, functions, lambda: next(files), skip_bad_rows)
        result = mapper.map(plan_resource(manifest, resource), {1: source})
        for part in (part for part in result.parts if not part.shape.target):
            query = f"SELECT * FROM {parquet([Path(part.file)])} ORDER BY _row, _at"
            found = engine.arrow(query).to_pylist()
            rows[part.shape.source.type] += [_values(row, part.shape.fields) for row in found]
    return result, rows


def mapped(data, content):
    """For each type, the values of each fragment."""
    return run_mapping(data, content)[1]


def _values(row, names):
    texts = {name: row[column(name)] for name in names if row[column(name)] is not None}
    lists = {name for name in texts if row.get(column(name, "k")) == Kind.LIST}
    return {name: json.loads(text) if name in lists else text for name, text in texts.items()}
