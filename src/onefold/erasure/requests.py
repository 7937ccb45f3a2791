"""Whom a request to forget means: a vertex, or else someone whom the store still tells of."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from onefold import history
from onefold.engine import Engine
from onefold.engine.sql import NO_TEXT, literal, literals, with_steps
from onefold.erasure.versions import all_parts, is_superseded, versions, with_record_keys
from onefold.errors import AmbiguousError, OnefoldError, listing
from onefold.explain.lineage import last_heirs
from onefold.explain.selecting import Hit, Selector, StoredGraph
from onefold.explain.spelling import asked_text, way_within
from onefold.manifest import Vertex
from onefold.resolve import Resolution, keys
from onefold.store import Snapshot
from onefold.store.seals import seal


def requested(
    engine: Engine, snapshot: Snapshot, type: str | None, selectors: Sequence[Selector]
) -> list[Hit]:
    """A hit for each vertex, and for each key of someone who is no vertex any more."""
    today, past = StoredGraph(engine, snapshot), _Past(engine, snapshot)
    hits = []
    for selector in selectors:
        if found := today.find(type, selector):
            hits.append(today.only(found, selector))
        else:
            hits += past.of_one(type, selector) or today.require(type, selector)
    return hits


class _Past(StoredGraph):
    """Finds the fragments that make no vertex: those of superseded rows, and lookups."""

    def __init__(self, engine: Engine, snapshot: Snapshot) -> None:
        super().__init__(engine, snapshot)
        self._unused: dict[str, Resolution] = {}

    def of_type(self, name: str) -> Resolution:
        if name not in self._unused:
            whole = super().of_type(name)
            records = whole.records
            stored = versions(records, all_parts(records), where=is_superseded(records))
            self._unused[name] = replace(whole, records=replace(records, only=stored))
        return self._unused[name]

    def around(
        self,
        name: str,
        values: Mapping[tuple[str, ...], Collection[str]] | None = None,
        ids: Collection[str] = (),
        place: tuple[int, int] | None = None,
    ) -> Resolution:
        return self.of_type(name)

    def of_one(self, type: str | None, selector: Selector) -> list[Hit]:
        """The hits of a selector, unless they may be several people, or one who lives on."""
        hits = [replace(hit, id=None) for hit in self.find(type, selector)]
        if not hits:
            hits = [hit for vertex in self.types(type) for hit in self._ended(vertex, selector)]
        if len(types := {hit.type for hit in hits}) > 1:
            raise AmbiguousError(
                f"this names earlier rows of {listing(sorted(types))}; say which type"
            )
        if hits:
            self._refuse_several(hits)
            self._refuse_living(hits)
        return hits

    def _ended(self, vertex: Vertex, selector: Selector) -> list[Hit]:
        """A vertex that has ended, by an id that it had or by its last key.

        If its rows were taken out of their source, only its id and replaced files still tell of it.
        """
        commit, resolution = self.snapshot.commit, self.of_type(vertex.name)
        ended = f"""
            SELECT old_seal, coalesce(key_seal, old_seal) AS key_seal FROM retired
            WHERE type = {literal(vertex.name)} AND new_seal IS NULL"""
        steps = {"retired": history.retired_rows(self.snapshot), "ended": ended}
        key_seal = seal(commit, keys.id_of(vertex, "_key"))
        if not isinstance(selector, str):
            steps["asked"] = f"SELECT unnest([{literals(self._keys(vertex, selector))}]) AS _key"
            query = f"SELECT _key FROM asked WHERE {key_seal} IN (SELECT key_seal FROM ended)"
            found = self.engine.rows(with_steps(steps, query))
            return [Hit(resolution, key, key, "", None, -1) for (key,) in found]
        heirs = last_heirs(
            self.engine, self.snapshot, vertex.name, f"SELECT {literal(selector)} AS id"
        )
        steps["earlier"] = resolution.members()
        natural_key = NO_TEXT
        if vertex.mode == "natural":
            natural_key = "CASE WHEN bool_or(key_seal = old_seal) THEN id END"
        query = f"""
            SELECT id, coalesce(_key, {natural_key}), coalesce(min(_seq), -1),
              arg_min(concat(_name, ', row ', _row), _seq)
            FROM ended JOIN {heirs} ON old_seal = {seal(commit, "id")}
            LEFT JOIN earlier ON key_seal = {key_seal}
            GROUP BY id, _key ORDER BY ALL"""
        found = self.engine.rows(with_steps(steps, query))
        return [Hit(resolution, key, key, record, id, seq) for id, key, seq, record in found]

    def _keys(self, vertex: Vertex, values: Mapping[str, object]) -> list[str]:
        """The keys that some values make, if they are those of one identifier."""
        way = way_within(vertex, values)
        if not way or way.match or set(way.fields) != set(values):
            return [""]
        given = {name: asked_text(name, value) for name, value in values.items()}
        return [key or "" for key, _ in self._spelt(vertex, way, given)]

    def _refuse_several(self, hits: Sequence[Hit]) -> None:
        """Two keys of one branch are two people, unless they were versions of one record."""
        records = hits[0].resolution.records
        steps = {
            "hit": f"SELECT * FROM {records.only} WHERE _seq IN ({literals(h.seq for h in hits)})",
            "keyed": with_record_keys(records, "hit"),
        }
        query = """
            SELECT min(_own_key) FROM keyed WHERE _branch = (SELECT min(_branch) FROM keyed)
            GROUP BY _resource, coalesce(_record_key, _own_key) ORDER BY min(_seq)"""
        if len(found := self.engine.rows(with_steps(steps, query))) > 1:
            names = "; ".join(keys.readable_key(records.vertex, key) for (key,) in found)
            raise AmbiguousError(f"this names earlier rows of several: {names}")

    def _refuse_living(self, hits: Sequence[Hit]) -> None:
        """Nothing tells a person who changed their address from a row that changed hands."""
        first, today = hits[0], super().of_type(hits[0].type)
        named = literals(["", *(hit.key for hit in hits if hit.key)])
        steps = {
            "members": today.members(),
            "later": with_record_keys(today.records, "members"),
            "past": first.resolution.members(),
            "earlier": with_record_keys(today.records, "past"),
        }
        query = f"""
            SELECT _key, TRUE AS is_same FROM members WHERE _key IN ({named})
            UNION ALL
            SELECT later._key, FALSE FROM later JOIN earlier USING (_resource, _record_key, _step)
            WHERE earlier._key IN ({named}) AND later._key IS NOT NULL
            ORDER BY is_same DESC, _key LIMIT 1"""
        for key, is_same in self.engine.rows(with_steps(steps, query)):
            living = f"{first.type} {keys.readable_key(today.vertex, key)}"
            message = (
                f"this names only an earlier row of what is now {living}; name that to forget it"
            )
            if is_same:
                raise OnefoldError(message)
            if not first.is_by_row:
                row = ":".join(first.record.rsplit(", row ", 1))
                raise OnefoldError(f"{message} or, if that is someone else, name the row {row}")
