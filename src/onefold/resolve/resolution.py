"""What `resolve` gives for one type: its members, its identifiers and its refusals."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from onefold.engine import Engine
from onefold.engine.sql import NO_TEXT, column, select, union_all, with_steps
from onefold.errors import OnefoldError
from onefold.manifest import Vertex
from onefold.resolve import decided, keys
from onefold.resolve.records import Records
from onefold.store import End, Part, Tier


@dataclass(frozen=True, eq=False)
class Resolution:
    """A vertex goes by the `_key` of its most trusted group.

    Only the joins are stored: a record that is in none belongs to the vertex of its own key.
    """

    records: Records
    on_ambiguous: str
    relations: Mapping[str, str] = field(default_factory=dict)
    """`joins` and `refusals` if anything can join, and what decisions and stable ids add."""
    files: Mapping[str, Tier] = field(default_factory=dict)
    """The files of those relations, if they are new."""
    counts: Mapping[str, Any] = field(default_factory=dict)

    _tables: dict[object, str] = field(default_factory=dict, init=False)
    _making: Any = field(default_factory=threading.RLock, init=False)

    @property
    def engine(self) -> Engine:
        return self.records.engine

    @property
    def vertex(self) -> Vertex:
        return self.records.vertex

    @property
    def refusals(self) -> str | None:
        """The shared values that link nothing, if anything links.

        Its columns are the `_branch` and `_value`; the `_groups` that share it; the branch
        `_against` the join, of which `_held` values would meet; and the `_set` that was refused,
        which is NULL for a value that is contested by itself.
        """
        return self.relations.get("refusals")

    def members(self, match: Sequence[str] = ()) -> str:
        """The records that make vertices, each with its vertex's `_key`; NULL if it is dropped."""
        return self.with_keys(self.records.keyed(match=match))

    def with_keys(self, rows: str) -> str:
        """A query's rows with the `_key` of the vertex that each `_own_key` belongs to."""
        if "joins" not in self.relations:
            return with_steps({"keyed": rows}, "SELECT *, _own_key AS _key FROM keyed")
        query = f"""
            SELECT keyed.*, coalesce(joins._key, _own_key) AS _key
            FROM keyed LEFT JOIN {self.relations["joins"]} AS joins USING (_own_key)"""
        return with_steps({"keyed": rows}, query)

    def of_vertices(self, keys: str) -> Resolution:
        """With only the members whose `_key` is in a table, and if there are any, those dropped."""
        relations, groups = dict(self.relations), f"SELECT _key AS _own_key FROM {keys}"
        if "joins" in relations:
            either = (
                f"SELECT * FROM {relations['joins']} WHERE {name} IN (SELECT _key FROM {keys})"
                for name in ("_key", "_own_key")
            )
            tables = [self.engine.table("some_joins", query) for query in either]
            rest = f"{tables[1]} ANTI JOIN {tables[0]} USING (_own_key)"
            query = f"SELECT * FROM {tables[0]}\nUNION ALL\nSELECT * FROM {rest}"
            relations["joins"] = self.engine.table("some_joins", query)
            groups += f"\nUNION ALL\nSELECT _own_key FROM {relations['joins']}"
        narrowed = replace(self, relations=relations)
        steps = {"groups": narrowed.with_keys(groups)}
        query = f"SELECT _own_key FROM groups WHERE _key IN (SELECT _key FROM {keys})"
        groups = self.engine.table("some_groups", with_steps(steps, query))
        wanted = f"SELECT _own_key FROM {groups} UNION ALL SELECT ''"
        is_wanted = (
            f"coalesce(_own_key, '') IN ({wanted})" if self.engine.count(groups) else "FALSE"
        )
        query = f"SELECT * FROM all_keyed WHERE {is_wanted}"
        table = self.engine.table(
            "some_records", with_steps({"all_keyed": self.records.keyed()}, query)
        )
        return replace(
            narrowed, records=replace(self.records, only=table, lists=self.records.listed)
        )

    def held_groups(self, fits: str, decisions: str) -> str:
        """`decided.held_nodes`, with each group's `_own_key` for its `node`."""
        nodes = f"(SELECT DISTINCT _seq, _own_key AS node FROM {fits})"
        joins = self.relations.get("joins")
        clusters = joins and f"(SELECT _own_key AS node, _key AS cluster FROM {joins})"
        return decided.held_nodes(self.engine, fits, decisions, nodes, clusters)

    def carriers(self, values: str) -> str:
        """`identifiers`, for just the `_value` in a table."""
        records = self.records
        steps = {
            "keyed": records.keyed(),
            "carried": records.carried("keyed", ["_own_key"], enumerate(records.identifiers())),
        }
        query = f"SELECT * FROM carried WHERE _value IN (SELECT _value FROM {values})"
        return self.with_keys(
            f"SELECT * FROM {self.engine.table('carriers', with_steps(steps, query))}"
        )

    def statements(self, match: Sequence[str] = (), with_dropped: bool = False) -> str:
        """All that is said of vertices: the members, and `find` rows, whose `_branch` is NULL."""
        names = self.records.columns(match)
        own = f"SELECT {', '.join(names)}, _branch, _own_key, _key\nFROM members"
        steps = {"members": self.members(match)}
        queries = [own if with_dropped else f"{own} WHERE _key IS NOT NULL"]
        # A row that only finds a vertex cannot contradict its id.
        fixed = () if self.vertex.branches else self.vertex.primary_fields
        columns = {name: name for name in names} | {column(name): NO_TEXT for name in fixed}
        for number, (end, parts) in enumerate(self.finders.items()):
            steps[f"finding_{number}"] = self.records.keyed(parts, match)
            queries.append(
                f"SELECT {select(columns)}, NULL, NULL, _key\nFROM finding_{number}"
                f" JOIN {self.matches(end)} USING (_seq) WHERE _key IS NOT NULL"
            )
        return with_steps(steps, union_all(queries))

    def identifiers(self, match: Sequence[str] = (), with_found: bool = True) -> str:
        """Each `_value` that any record carried, with its `_identifier` and its vertex's `_key`.

        `match` names a secondary identity. Without it, `_identifier` is the number of a branch.
        """
        records = self.records
        carried = [records.secondary(match)] if match else records.identifiers()
        members = self.members(match)
        steps = {
            "carriers": self.statements(match) if with_found else members,
            "carried": records.carried("carriers", ["_key"], enumerate(carried)),
        }
        return with_steps(steps, "SELECT DISTINCT * FROM carried WHERE _key IS NOT NULL")

    def with_ids(self, rows: str) -> str:
        """A query's rows with the `_id` of each `_key`."""
        made, steps = keys.id_of(self.vertex, "without_ids._key"), {"without_ids": rows}
        if "ids" not in self.relations:
            return with_steps(steps, f"SELECT *, {made} AS _id FROM without_ids")
        query = f"""
            SELECT without_ids.*, coalesce(kept._id, {made}) AS _id
            FROM without_ids LEFT JOIN {self.relations["ids"]} AS kept USING (_key)"""
        return with_steps(steps, query)

    @cached_property
    def finders(self) -> dict[End, list[Part]]:
        found: dict[End, list[Part]] = {}
        for part in self.records.parts("find"):
            found.setdefault(part.shape.source, []).append(part)
        return found

    def matches(self, end: End, on_ambiguous: str | None = None) -> str:
        """A table of the vertices that fragments lead to, by `_seq`: `_key`, `_id` and `_matches`.

        A fragment with an empty key is absent; one that reaches no vertex has no `_id`. Unless it
        has one match, `_wanted` spells its key. A direct end has only `_seq` and `_id`.
        """
        if end.is_direct:
            return self._once(end, self._own_vertices)
        policy = on_ambiguous or self.on_ambiguous
        return self._once((end, policy), lambda: self._looked_up(end, policy))

    def _own_vertices(self) -> str:
        steps = {"identified": self.with_ids(self.members())}
        return with_steps(steps, "SELECT _seq, _id FROM identified WHERE _key IS NOT NULL")

    def _looked_up(self, end: End, policy: str) -> str:
        records = self.records
        keyed = records.keyed(records.parts(end.use), end.match)
        if end.match:
            probe, wanted = records.secondary(end.match).value, keys.spelt(end.match)
        else:
            probe, wanted = "_own_key", keys.spelt_key(self.vertex)
        known = self.identifiers(end.match, with_found=end.use != "find")
        steps = {
            "asking": keyed,
            "probes": f"SELECT *, {probe} AS _value FROM asking",
            "known": known,
            "carriers_with_ids": self.with_ids("SELECT DISTINCT _value, _key FROM known"),
            "answers": _answers(policy),
        }
        query = f"""
            SELECT _seq, _key, _id, coalesce(_matches, 0) AS _matches,
              CASE WHEN _matches = 1 THEN NULL ELSE {wanted} END AS _wanted
            FROM probes LEFT JOIN answers USING (_value) WHERE _value IS NOT NULL"""
        return with_steps(steps, query)

    def has_irregular(self, end: End, on_ambiguous: str | None) -> bool:
        """Whether any fragment's lookup finds no vertex, or several."""
        if end.is_direct:
            return False
        found = self.matches(end, on_ambiguous)
        return bool(self.engine.rows(f"SELECT 1 FROM {found} WHERE _matches <> 1 LIMIT 1"))

    def first_ambiguous(
        self, end: End, on_ambiguous: str | None, users: str, seq: str
    ) -> str | None:
        """Describe the first of `users` that is skipped as ambiguous, or under `error`, refuse it.

        `seq` is the column of `users` that points to the fragment of the end.
        """
        policy = on_ambiguous or self.on_ambiguous
        if end.is_direct or policy not in ("skip", "error"):
            return None
        found = self.matches(end, policy)
        if not self.engine.rows(f"SELECT 1 FROM {found} WHERE _matches > 1 LIMIT 1"):
            return None
        query = f"""
            SELECT _name, _row, _wanted, _matches
            FROM users JOIN {found} AS found ON found._seq = users.{seq}
            WHERE _matches > 1 ORDER BY users._seq LIMIT 1"""
        for name, row, value, count in self.engine.rows(with_steps({"users": users}, query)):
            example = (
                f"{name}, row {row}: {value} matches {count:,} vertices of {self.vertex.name!r}"
            )
            if policy == "skip":
                return example
            raise OnefoldError(
                f"{example}; mend the data, or set 'on_ambiguous' to all, first or skip"
            )
        return None

    def _once(self, purpose: object, query: Callable[[], str]) -> str:
        with self._making:  # edges that share an end are folded side by side
            if purpose not in self._tables:
                self._tables[purpose] = self.engine.table("matches", query())
        return self._tables[purpose]


def _answers(policy: str) -> str:
    """For each `_value`, the vertices that a lookup takes, and how many `_matches` there are."""
    if policy == "all":
        return "SELECT *, count(*) OVER (PARTITION BY _value) AS _matches FROM carriers_with_ids"
    is_taken = "TRUE" if policy == "first" else "count(*) = 1"
    return f"""
        SELECT _value, CASE WHEN {is_taken} THEN arg_min(_key, _id) END AS _key,
          CASE WHEN {is_taken} THEN min(_id) END AS _id, count(*) AS _matches
        FROM carriers_with_ids GROUP BY _value"""
