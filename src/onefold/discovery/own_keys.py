"""How a resource tells its own rows apart, where no shared key does."""

from __future__ import annotations

from dataclasses import dataclass

from onefold.discovery.census import keyed_rows
from onefold.discovery.datasets import Column, Dataset
from onefold.discovery.normalisation import Derived
from onefold.discovery.overlap import Overlaps
from onefold.engine import Engine
from onefold.engine.layers import Layers

_MOST_TRIED = 5


@dataclass(frozen=True)
class WholeRow:
    """All of a row's values as its identity."""

    anchors: list[Column]
    """Each row that has any value has one in these."""
    with_placeholders: list[Column]
    """As fields of a key, these would lose a value such as `unknown`."""
    copies: int


def own_key(overlaps: Overlaps, dataset: Dataset) -> list[Column]:
    """The declared primary key, or a column with another value in every row; else nothing."""
    choices = [[dataset.columns[name] for name in dataset.declared.primary]]
    hopeful = [
        view
        for view in overlaps.views_in(dataset)
        if view.kind == "text" and view.shape.may_be_key and overlaps.spreads[view].looks_unique
    ]
    choices += [[view.column] for view in sorted(hopeful, key=lambda view: view.shape.is_wordy)]
    for columns in list(filter(None, choices))[:_MOST_TRIED]:
        keyed = keyed_rows([{dataset: Derived(column)} for column in columns], dataset)
        if overlaps.engine.row(f"SELECT count(DISTINCT key) FROM ({keyed})") == (dataset.rows,):
            return columns
    return []


def whole_row(engine: Engine, dataset: Dataset) -> WholeRow:
    columns, q = dataset.scalars, Layers(f"SELECT * FROM {dataset.table}")
    counts = {f"k{c.place}": f"count({Derived(c).text(q)})" for c in columns}
    counts |= {f"v{c.place}": f"count({c.sql})" for c in columns}
    found = dict(zip(counts, engine.row(q.query(counts)), strict=True))
    different = f"(SELECT DISTINCT {', '.join(c.sql for c in columns)} FROM {dataset.table})"
    return WholeRow(
        [c for c in columns if found[f"k{c.place}"] == dataset.rows][:1] or columns,
        [c for c in columns if found[f"k{c.place}"] < found[f"v{c.place}"]],
        dataset.rows - engine.count(different),
    )
