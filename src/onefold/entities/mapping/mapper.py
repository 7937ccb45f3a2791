"""Turn a batch of rows into fragments, a column at a time."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from hashlib import sha1
from itertools import chain, compress, repeat
from operator import add
from typing import Any

import msgspec
import orjson

from onefold.entities.fragments import to_text
from onefold.entities.ids import Signer, unsigned
from onefold.entities.lattice import schemata
from onefold.entities.mapping.cleaning import Cells, Values, sanitized
from onefold.entities.mapping.plan import EntityPlan, PropertyPlan, QueryPlan
from onefold.entities.mapping.values import ValueMaker
from onefold.entities.summary import Summary
from onefold.errors import ROUNDED_NUMBER, OnefoldError

KEY_SEPARATOR = "\x1f"  # no sanitized cell holds it
REMEMBERED_BYTES = 30_000_000  # of cleaned texts
_MENTIONS = "namesMentioned"
_ROUNDED = re.compile(rf"\n({ROUNDED_NUMBER})\n")


class _Fragment(msgspec.Struct, gc=False):
    id: str | None
    schema: str
    properties: object
    referents: Values
    datasets: Values


@dataclass
class _Made:
    """One entity of a mapping, over the rows of a batch. A skipped row has no id."""

    ids: list[str | None]
    properties: dict[str, Sequence[Values]]
    names: list[Sequence[Values]]


class RowMapper:
    """Maps rows whose cells are in the order of `columns`. `watched` entities list their keys."""

    def __init__(
        self,
        queries: Sequence[QueryPlan],
        columns: Sequence[str],
        sign: bool,
        watched: Collection[EntityPlan],
        placeholders: Collection[str],
    ) -> None:
        self._queries = queries
        self._columns = columns
        self._signers = {query.dataset: Signer(query.dataset) for query in queries if sign}
        self._watched = watched
        self._placeholders = placeholders
        self._makers: dict[PropertyPlan, ValueMaker] = {}

    def __call__(self, rows_as_json: bytes) -> tuple[tuple[bytes, bytes], Summary]:
        """The fragments as lines, row by row, and the keys of the watched entities as JSON."""
        self._forget_if_full()
        rows = orjson.loads(rows_as_json)
        self._summary, self._keys = Summary(read=len(rows)), list[bytes]()
        columns = map(sanitized, zip(*rows, strict=True))
        table = dict(zip(self._columns, columns, strict=True))
        outputs = [made for query in self._queries for made in self._run(query, table, len(rows))]
        fragments = list(filter(None, chain.from_iterable(zip(*outputs, strict=True))))
        self._summary.written = len(fragments)
        return (to_text(fragments), b"".join(self._keys)), self._summary

    def _forget_if_full(self) -> None:
        """The fullest memory is of texts that seldom repeat, such as phone numbers."""
        sizes = {prop: maker.cleaner.size for prop, maker in self._makers.items()}
        if sum(sizes.values()) > REMEMBERED_BYTES:
            del self._makers[max(sizes, key=sizes.__getitem__)]

    def _run(
        self, query: QueryPlan, table: dict[str, Cells], rows: int
    ) -> Iterator[Iterable[_Fragment | None]]:
        """For each entity of a query, its fragment of each row, if there is one."""
        kept = [True] * rows
        for test in query.filters:
            pairs = zip(kept, table[test.column], strict=True)
            kept = [keep and (cell in test.values) == test.keep for keep, cell in pairs]
        if query.filters:
            table = {name: list(compress(table[name], kept)) for name in query.columns}
        made: dict[str, _Made] = {}
        for entity in query.entities:
            made[entity.name] = self._make(query.dataset, entity, table, made)
            found = _fragments(query.dataset, entity.schema, made[entity.name])
            yield [next(found) if keep else None for keep in kept] if query.filters else found

    def _make(
        self, dataset: str, plan: EntityPlan, cells: dict[str, Any], made: dict[str, _Made]
    ) -> _Made:
        ids = self._ids(dataset, plan, [cells[key] for key in plan.keys])
        entity, mentioned = _Made(ids, {}, []), []
        for prop in plan.properties:
            if prop.target:
                target = made[prop.target]
                values = _where(target.ids, list(zip(target.ids, strict=True)))
                mentioned += [_where(target.ids, names) for names in target.names]
            else:
                values = self._values(dataset, plan, prop, cells, ids)
            if prop.type == "entity":
                values = self._without_self(plan, prop, ids, values)
            if prop.required and not all(values):
                skipped = [i for i, one in enumerate(ids) if one and not values[i]]
                if skipped:
                    keys = (" ".join(cells[key][i] or "" for key in plan.keys) for i in skipped[:3])
                    what = f"skipped {{}} for {plan.name!r} without the required {prop.name!r}"
                    self._summary.note("row", what, *keys, count=len(skipped))
                for i in skipped:
                    ids[i] = None
            entity.properties[prop.name] = values
        known = schemata()[plan.schema].properties
        if mentioned and _MENTIONS in known:
            if _MENTIONS in entity.properties:
                mentioned.append(entity.properties[_MENTIONS])
            entity.properties[_MENTIONS] = _together(mentioned)
        entity.names = [v for name, v in entity.properties.items() if known[name].type == "name"]
        return entity

    def _ids(self, dataset: str, plan: EntityPlan, columns: list[Cells]) -> list[str | None]:
        filled = [[cell or "" for cell in column] for column in columns]
        for name, column in zip(plan.keys, filled, strict=True):
            self._check_keys(name, column)
        keys = filled[0]
        if len(columns) > 1:
            keys = list(map("".join, map(sorted, zip(*filled, strict=True))))
        if count := keys.count(""):
            self._summary.note("row", f"skipped {{}} for {plan.name!r} without a key", count=count)
        signer, seed = self._signers.get(dataset), plan.seed
        if seed is None:
            ids = [(unsigned(key) if signer else key) or None for key in keys]
        else:
            ids = [sha1((seed + key).encode()).hexdigest() if key else None for key in keys]
            if plan in self._watched:
                parts = list(map(KEY_SEPARATOR.join, zip(*filled, strict=True)))
                listed = {"entity": f"{plan.name} {plan.keys}", "seed": seed, "keys": parts}
                self._keys.append(orjson.dumps({**listed, "ids": ids}) + b"\n")
        return list(signer.sign(ids)) if signer else ids

    def _check_keys(self, name: str, cells: list[str]) -> None:
        text = "\n".join(["", *cells, ""])
        if rounded := _ROUNDED.search(text):
            raise OnefoldError(
                f"the key column {name!r} holds {rounded[1]!r}, a number that a spreadsheet "
                "rounded, so different keys would be one; export that column as text"
            )
        text = text.lower()
        if any(f"\n{word}\n" in text for word in self._placeholders):
            found = [cell for cell in cells if cell.lower() in self._placeholders]
            what = f"kept {{}} of {name!r} that may mean 'no value', and fuse rows"
            self._summary.note("key", what, *found, count=len(found))

    def _values(
        self, dataset: str, plan: EntityPlan, prop: PropertyPlan, cells: dict[str, Any], ids: Cells
    ) -> Sequence[Values]:
        if prop not in self._makers:
            self._makers[prop] = ValueMaker(prop)
        values, rejects = self._makers[prop].make([cells[name] for name in prop.columns], ids)
        if rejects:
            what = f"rejected {{}} of {plan.name}.{prop.name} as no valid {prop.type}"
            self._summary.note("value", what, *rejects, count=len(rejects))
        if prop.type == "date" and "%y" in (prop.format or "") and any(values):
            what = f"read {{}} of {plan.name}.{prop.name} with two-digit years as 1969 to 2068"
            self._summary.note("date", what, count=sum(map(len, values)))
        if prop.type == "entity" and (signer := self._signers.get(dataset)):
            signed = (signer.sign(dict.fromkeys(map(unsigned, row))) for row in values)
            return [tuple(filter(None, row)) for row in signed]
        return values

    def _without_self(
        self, plan: EntityPlan, prop: PropertyPlan, ids: Cells, values: Sequence[Values]
    ) -> Sequence[Values]:
        """FollowTheMoney's tools stop at an entity that refers to itself."""
        if not any(map(tuple.__contains__, values, ids)):
            return values
        pairs = list(zip(ids, values, strict=True))
        own = [one for one, row in pairs if one and one in row]
        what = f"rejected {{}} of {plan.name}.{prop.name} by which an entity refers to itself"
        self._summary.note("value", what, *own, count=len(own))
        return [tuple(value for value in row if value != one) for one, row in pairs]


def _where(ids: Cells, values: Sequence[Any]) -> Sequence[Values]:
    return (
        values if all(ids) else [row if one else () for one, row in zip(ids, values, strict=True)]
    )


def _together(columns: list[Sequence[Values]]) -> list[Values]:
    """Each row's distinct values of all the columns."""
    rows: Iterable[Values] = reduce(partial(map, add), columns)
    return [row if len(set(row)) == len(row) else (*dict.fromkeys(row),) for row in rows]


def _fragments(dataset: str, schema: str, made: _Made) -> Iterator[_Fragment | None]:
    columns = made.properties
    properties = map(_holder(*columns), *columns.values()) if columns else repeat({})
    found = map(_Fragment, made.ids, repeat(schema), properties, repeat(()), repeat((dataset,)))
    return found if all(made.ids) else (one if one.id else None for one in found)


@cache
def _holder(*names: str) -> type[msgspec.Struct]:
    """A class for these properties, which is written without the empty ones, and quickly."""
    fields = [(f"p{i}", Values, msgspec.field(default=(), name=n)) for i, n in enumerate(names)]
    return msgspec.defstruct("Properties", fields, omit_defaults=True, gc=False)
