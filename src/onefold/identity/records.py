"""One vertex type's fragments with their keys, and the lookups that lead to its vertices."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, column, parquet, select, union_all
from onefold.errors import OnefoldError
from onefold.identity import keys
from onefold.identity.fragments import Fragments
from onefold.manifest import Vertex
from onefold.store import End, Part

PLACE = ("_seq", "_origin", "_name", "_resource", "_row", "_at", "_width")


class Records:
    """Queries here have the columns of `PLACE`, each field's text and kind, and a `_key`.

    Key fields hold key text. `_own_key` and `_branch` are what the funnel gave the record, and
    `_key` is its vertex's, after links. Both keys are NULL for a dropped record.
    """

    def __init__(self, fragments: Fragments, vertex: Vertex, on_ambiguous: str) -> None:
        self.fragments = fragments
        self.engine = fragments.engine
        self.vertex = vertex
        self.on_ambiguous = on_ambiguous
        self.link_files: Mapping[str, Path] = {}
        self.held: str | None = None
        """A table of the keyed records, while several steps need them."""
        self._tables: dict[object, str] = {}
        self._making = threading.Lock()  # edges that share an end are folded side by side

    def parts(self, use: str = "write") -> list[Part]:
        return self.fragments.of_vertex(self.vertex.name, use)

    @property
    def cells(self) -> int:
        """About how many values the type's fragments hold."""
        parts = self.parts() + self.parts("find") + self.parts("lookup")
        return sum(part.cells for part in parts)

    def columns(self, fields: Iterable[str] = ()) -> list[str]:
        names = dict.fromkeys([*self.vertex.fields, *fields])
        return [*PLACE, *(column(name, prefix) for name in names for prefix in "vk")]

    def keyed(self, parts: Sequence[Part], match: Sequence[str] = ()) -> str:
        """Fragments before links. `match` are further fields to read as keys."""
        vertex = self.vertex
        layers = Layers(self.fragments.select(parts, dict.fromkeys([*vertex.fields, *match])))
        padded = {f for part in parts for f in part.shape.fields if f not in part.shape.trimmed}
        texts = {
            field: keys.key_text(
                layers, column(field), vertex.placeholders_of(field), field not in padded
            )
            for field in (*vertex.key_fields, *match)
        }
        branch = layers.let(f"CAST({keys.branch_number(vertex, texts)} AS INTEGER)")
        own_key = layers.let(keys.record_key(vertex, texts, branch))
        columns = {name: name for name in self.columns(match)}
        columns |= {column(field): text for field, text in texts.items()}
        return layers.query(columns | {"_branch": branch, "_own_key": own_key})

    def written(self, match: Sequence[str] = ()) -> str:
        """The records that make vertices, dropped ones included."""
        rows = f"({self.keyed(self.parts(), match)}) AS records"
        if self.held and set(match) <= set(self.vertex.key_fields):
            rows = f"{self.held} AS records"
        if "joins" not in self.link_files:
            return f"SELECT *, _own_key AS _key FROM {rows}"
        joins = parquet([self.link_files["joins"]])
        linked = f"SELECT records.*, coalesce(joins._key, _own_key) AS _key FROM {rows}"
        linked += f" LEFT JOIN {joins} AS joins USING (_own_key)"
        if not self.held or self.engine.portions(self.cells) <= 2:
            return linked
        # A join that spills takes all its rows along, so those that cannot match go round it.
        ((first,),) = self.engine.rows(f"SELECT coalesce(min(_from_branch), 0) FROM {joins}")
        may_match = f"coalesce(_branch, -1) >= {first}"
        return (
            f"{linked} WHERE {may_match}"
            f" UNION ALL SELECT *, _own_key AS _key FROM {rows} WHERE NOT ({may_match})"
        )

    def folding(self, match: Sequence[str] = (), with_dropped: bool = False) -> str:
        """All that is said of vertices: keyed records, and `find` rows, whose `_branch` is NULL."""
        names = self.columns(match)
        queries = [
            f"SELECT {', '.join(names)}, _branch, _own_key, _key FROM ({self.written(match)})"
            + ("" if with_dropped else " WHERE _key IS NOT NULL")
        ]
        # A row that only finds a vertex cannot contradict its id.
        fixed = () if self.vertex.branches else self.vertex.primary_fields
        columns = {name: name for name in names} | {column(field): NO_TEXT for field in fixed}
        for end, parts in self.finders.items():
            queries.append(
                f"SELECT {select(columns)}, NULL, NULL, _key FROM ({self.keyed(parts, match)})"
                f" JOIN {self.matches(end, None)} USING (_seq) WHERE _key IS NOT NULL"
            )
        return union_all(queries)

    @cached_property
    def finders(self) -> dict[End, list[Part]]:
        found: dict[End, list[Part]] = {}
        for part in self.parts("find"):
            found.setdefault(part.shape.source, []).append(part)
        return found

    def index(self, match: Sequence[str], with_found: bool = True) -> str:
        """Each `_value` of a key that any record carried, with the `_key` of its vertex.

        `match` names a secondary key; without it, these are the primary identity's values.
        """
        vertex = self.vertex
        texts = {field: column(field) for field in (*vertex.primary_fields, *match)}
        rows = self.folding(match) if with_found else self.written(match)
        values = {"_own_key": "TRUE"}
        if match:
            values = {keys.natural_key(match, texts): "TRUE"}
        elif vertex.branches:
            values = {
                keys.branch_key(vertex, branch, texts): keys.is_complete(branch.required, texts)
                for branch in vertex.branches
            }
        carried = union_all(
            f"SELECT {value} AS _value, _key FROM ({rows}) WHERE {applies}"
            for value, applies in values.items()
        )
        query = f"SELECT DISTINCT * FROM ({carried}) WHERE _value IS NOT NULL AND _key IS NOT NULL"
        return self._once(("index", tuple(match), with_found and bool(self.finders)), query)

    def matches(self, end: End, on_ambiguous: str | None) -> str:
        """A table of the vertices that fragments lead to, by `_seq`: `_key`, `_id` and `_matches`.

        A fragment with an empty key is absent; one that is unresolved has no `_id`. Unless it has
        one match, `_wanted` spells its key.
        """
        policy, vertex = on_ambiguous or self.on_ambiguous, self.vertex
        if is_direct(end):
            members = f"SELECT _seq, {keys.id_of(vertex, '_key')} AS _id FROM ({self.written()})"
            return self._once(end, f"{members} WHERE _key IS NOT NULL")
        if (end, policy) in self._tables:
            return self._tables[end, policy]
        texts = {field: column(field) for field in end.match}
        value = keys.natural_key(end.match, texts) if end.match else "_own_key"
        probes = f"SELECT *, {value} AS _value FROM ({self.keyed(self.parts(end.use), end.match)})"
        wanted = keys.spelt(end.match) if end.match else keys.spelt_key(vertex)
        index = self.index(end.match, with_found=end.use != "find")
        found = (
            f"SELECT _value, _key, {keys.id_of(vertex, '_key')} AS _id,"
            f" count(*) OVER (PARTITION BY _value) AS _matches FROM {index}"
        )
        if policy != "all":
            kept = "TRUE" if policy == "first" else "count(*) = 1"
            found = (
                f"SELECT _value, CASE WHEN {kept} THEN arg_min(_key, _id) END AS _key,"
                f" CASE WHEN {kept} THEN min(_id) END AS _id, count(*) AS _matches"
                f" FROM ({found}) GROUP BY _value"
            )
        query = (
            "SELECT _seq, _key, _id, coalesce(_matches, 0) AS _matches,"
            f" CASE WHEN _matches = 1 THEN NULL ELSE {wanted} END AS _wanted"
            f" FROM ({probes}) LEFT JOIN ({found}) USING (_value) WHERE _value IS NOT NULL"
        )
        return self._once((end, policy), query)

    def has_irregular(self, end: End, on_ambiguous: str | None) -> bool:
        """Whether any fragment's lookup finds no vertex, or several."""
        if is_direct(end):
            return False
        found = self.matches(end, on_ambiguous)
        return bool(self.engine.rows(f"SELECT 1 FROM {found} WHERE _matches <> 1 LIMIT 1"))

    def refuse_ambiguous(self, end: End, on_ambiguous: str | None, users: str, seq: str) -> None:
        """Under the policy `error`, stop at the first of `users` whose lookup finds several."""
        if is_direct(end) or (on_ambiguous or self.on_ambiguous) != "error":
            return
        for name, row, value, count in self.engine.rows(
            f"SELECT _name, _row, _wanted, _matches FROM ({users}) AS users"
            f" JOIN {self.matches(end, on_ambiguous)} AS found ON found._seq = users.{seq}"
            " WHERE _matches > 1 ORDER BY users._seq LIMIT 1"
        ):
            raise OnefoldError(
                f"{name}, row {row}: {value} matches {count:,} vertices of "
                f"{self.vertex.name!r}; mend the data, or set 'on_ambiguous' to all, first or skip"
            )

    def _once(self, purpose: object, query: str) -> str:
        with self._making:
            if purpose not in self._tables:
                self._tables[purpose] = self.engine.table("lookup", query)
        return self._tables[purpose]


def is_direct(end: End) -> bool:
    """Whether an edge's end is the vertex that its own record makes."""
    return end.use == "write" and not end.match
