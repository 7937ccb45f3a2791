"""Refold only what a change can reach.

That part of the graph is resolved and folded twice, as it was and as it is, by the same code as a
fresh load. The difference is added to the stored table, and to its counts.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from onefold import fold, history
from onefold.engine.sql import literal, literals, parquet, union_all, with_steps
from onefold.index import NO_NUMBERS, Numbers, Selection, hashed, numbers_in, unite, whole_column
from onefold.manifest import Edge, Vertex
from onefold.resolve import (
    Fragments,
    Records,
    Resolution,
    Rules,
    decided,
    resolve,
    rules_of,
    stored_resolution,
    suspects,
)
from onefold.revision.alignment import changed_places
from onefold.revision.proposal import Transition
from onefold.revision.reach import DecidedTies, Reach, TooFarError
from onefold.revision.refolding import Refolded, crowding, followed, ids_can_move
from onefold.store import Part, StoredTable, feed, tiers
from onefold.store.commit import TableKey

LARGEST_SHARE = 0.25
"""Of all fragments. To fold more twice would cost as much as to fold all once."""
_FEW_RECORDS = 20_000
_CELLS_PER_CHANGE = 50
"""About how many values are refolded for each fragment that changed."""


class Increment:
    """Its methods leave out the tables that must be folded afresh."""

    def __init__(self, change: Transition, reach: Reach) -> None:
        self._change, self._reach = change, reach
        self._engine, self._draft = change.engine, change.draft
        self._sides = (change.before, change.after)
        self._stirred: dict[str, Numbers] = {}

    @classmethod
    def of(cls, change: Transition) -> Increment | None:
        commit = change.before.commit
        most_rows = int(LARGEST_SHARE * sum(origin.content.rows for origin in commit.origins))
        places = changed_places(change, most_rows)
        if places is None:
            return None
        most = int(LARGEST_SHARE * sum(part.rows for part in commit.parts))
        return cls(change, Reach(change, *places, most))

    def of_vertices(
        self, tables: Sequence[StoredTable], decisions: Mapping[str, list[int]]
    ) -> dict[str, Refolded]:
        """`decisions` are, by type, the numbers of those that were made or undone."""
        found = self._each(
            tables, lambda table: self._vertices(table, decisions.get(table.type, []))
        )
        return {each.table.type: each for each in found}

    def of_edges(
        self, tables: Sequence[StoredTable], ends: Mapping[str, StoredTable]
    ) -> dict[TableKey, Refolded]:
        """`ends` are the next commit's tables, of types whose moved ids are known here."""
        edges: dict[TableKey, Edge] = {edge.key: edge for edge in self._change.after.manifest.edges}
        found = self._each(tables, lambda table: self._edges(edges[table.key], table, ends))
        return {each.table.key: each for each in found}

    def _each(
        self, tables: Sequence[StoredTable], refold: Callable[[StoredTable], Refolded]
    ) -> list[Refolded]:
        def attempt(table: StoredTable) -> Refolded | None:
            try:
                return refold(table)
            except TooFarError:
                return None

        cells = _CELLS_PER_CHANGE * len(self._reach.changed)
        return [each for each in self._engine.each(attempt, tables, cells) if each]

    def _vertices(self, stored: StoredTable, decisions: list[int]) -> Refolded:
        change, name = self._change, stored.type
        change.progress(f"Folding {name}")
        selection, rules = self._affected(stored, decisions)
        if not selection:
            return Refolded(stored)
        old, new = (
            resolve(fragments, each, self._scratch_file)
            for fragments, each in zip(self._subsets(selection), rules, strict=True)
        )
        if "ids" in stored.tiers:
            ids = tiers.relation_of(self._draft, stored, "ids")
            old = replace(old, relations={**old.relations, "ids": ids})
        moves = pairs = None
        if ids_can_move(change, stored, new):
            new, moves, pairs = followed(change, old, new, self._scratch_file)

        parts = [side.of_vertex(name, "write", "find") for side in self._sides]
        open_fields = _open_fields(new.vertex, parts)
        surveys = [fold.survey_vertices(each, open_fields) for each in (old, new)]
        typing, traits = _unchanged_typing(new.vertex, stored, *surveys)
        paths = self._scratch_file(), self._scratch_file()
        was, now = (
            fold.fold_vertices(r, typing, p) for r, p in zip((old, new), paths, strict=True)
        )
        evidence = {"traits": traits, **self._crowding(stored, (old, new), paths)}
        counts = _added(stored.counts, was.counts, now.counts)
        counts["crowded"] = _crowded(stored, evidence["sizes"], old.records, new.records)

        table = replace(stored, counts=counts, evidence=evidence)
        for relation in old.relations.keys() | new.relations.keys():
            earlier, later = old.relations.get(relation), new.relations.get(relation)
            if relation == "ids" and earlier:
                earlier = f"(SELECT * FROM {earlier} WHERE _key IN (SELECT old_key FROM {pairs}))"
            table = self._with_tier(table, relation, earlier, later)
        table, differences = self._with_rows(table, *paths)
        self._stirred[name] = self._stirred_values(old, new, selection)
        retiring = moves and history.retiring(old, moves, change.after.commit)
        return Refolded(table, differences, moves, retiring, now.ambiguous)

    def _affected(self, stored: StoredTable, decisions: list[int]) -> tuple[Selection, list[Rules]]:
        """The records to refold, and each side's rules with only the decisions about those."""
        name, reach = stored.type, self._reach
        rules = [rules_of(side, name, self._draft.path) for side in self._sides]
        changed = reach.changed_records(name)
        seeds = reach.index.hashes(changed)
        records, vertices = stored.counts["records"], stored.counts["vertices"]
        most = int(max(_FEW_RECORDS, LARGEST_SHARE / 2 * records))
        # As where each new order names some of a few products. This spares building their index.
        if min(len(seeds), len(changed), vertices) * records > most * max(1, vertices):
            raise TooFarError
        ties = self._ties(rules, [stored])
        if not any(each.decisions for each in rules):
            return changed | reach.closure(name, seeds, ties, most)[0], rules

        numbers = np.array(decisions, np.uint64)
        if changed and rules[1].decisions:  # a new record may wake a decision
            new = Records(self._subsets(changed)[1], rules[1].vertex)
            fits = decided.anchored(new, rules[1].decisions)
            numbers = unite([numbers, self._numbers(f"SELECT CAST(number AS UBIGINT) FROM {fits}")])
        keys = (self._change.proposal.decided_keys or {}).get(name, ())
        held = [self._numbers(f"SELECT {hashed(literal(key))}") for key in keys]
        seeds = unite([seeds, ties.keys_of(numbers), *held])
        selection, seen = reach.closure(name, seeds, ties, most)
        concerned = literals([-1, *unite([numbers, ties.numbers_at(seen)]).tolist()])
        return changed | selection, [
            replace(
                r,
                decisions=r.decisions
                and f"(SELECT * FROM {r.decisions} WHERE number IN ({concerned}))",
            )
            for r in rules
        ]

    def _ties(self, rules: list[Rules], tables: list[StoredTable]) -> DecidedTies:
        holds = [tiers.relation_of(self._draft, t, "holds") for t in tables if "holds" in t.tiers]
        arrays = [NO_NUMBERS, NO_NUMBERS]
        if holds:
            query = f"SELECT CAST(number AS UBIGINT), {hashed('_own_key')} FROM"
            found = self._engine.arrow(union_all(f"{query} {each}" for each in holds))
            arrays = list(map(whole_column, found.columns))
        takes_out = any(
            self._engine.count(f"{each.decisions} WHERE {decided.MAY_TAKE_OUT}")
            for each in rules
            if each.decisions
        )
        return DecidedTies(arrays[0], arrays[1], takes_out)

    def _crowding(
        self,
        stored: StoredTable,
        resolutions: tuple[Resolution, Resolution],
        paths: tuple[Path, Path],
    ) -> dict[str, Any]:
        has_profiles = "profiles" in stored.evidence
        was, now = (crowding(r, p, has_profiles) for r, p in zip(resolutions, paths, strict=True))
        if not has_profiles:
            # The first candidate must be compared with all other values, which were not counted.
            if suspects.candidates(resolutions[1].vertex, now.pop("profiles", {})):
                raise TooFarError
            was.pop("profiles", None)
        return {name: _nonzero(_added(stored.evidence[name], was[name], now[name])) for name in now}

    def _stirred_values(self, old: Resolution, new: Resolution, selection: Selection) -> Numbers:
        """The values that now lead to other ids, if edges may end at them."""
        vertex, edges = new.vertex, self._change.after.manifest.edges
        if all(vertex.name not in (edge.source, edge.target) for edge in edges):
            return NO_NUMBERS
        if old.records.taken_out or new.records.taken_out:  # their keys are in no index
            return self._reach.index.hashes(selection)
        tables = [self._engine.table("leads", _leads(each)) for each in (old, new)]
        lost, gained = (
            f"(SELECT * FROM {a} EXCEPT SELECT * FROM {b})" for a, b in (tables, tables[::-1])
        )
        steps = {"changed": f"{lost}\nUNION ALL\n{gained}"}
        return self._numbers(with_steps(steps, f"SELECT {hashed('_value')} FROM changed"))

    def _edges(self, edge: Edge, stored: StoredTable, ends: Mapping[str, StoredTable]) -> Refolded:
        draft, before = self._draft, self._change.before.commit
        self._change.progress(f"Folding {edge.label}")
        earlier = {table.type: table for table in before.tables if not table.is_edge}
        names = list(dict.fromkeys((edge.source, edge.target)))
        anchor = max(names, key=lambda name: ends[name].counts["vertices"])  # fewer edges at each
        rules = {n: [rules_of(side, n, draft.path) for side in self._sides] for n in names}
        ties = self._ties(rules[anchor], [earlier[anchor], ends[anchor]])
        selection = self._reach.of_edge(edge, anchor, self._stirred, ties)
        if not selection:
            return Refolded(stored)
        old, new = (
            {n: stored_resolution(fragments, rules[n][side], draft, tables[n]) for n in names}
            for side, (fragments, tables) in enumerate(
                zip(self._subsets(selection), (earlier, ends), strict=True)
            )
        )
        open_fields = _open_fields(edge, [side.of_edge(edge) for side in self._sides])
        surveys = [fold.survey_edges(edge, each, open_fields) for each in (old, new)]
        typing, traits = _unchanged_typing(edge, stored, *surveys)
        paths = self._scratch_file(), self._scratch_file()
        was, now = (
            fold.fold_edges(edge, r, typing, p) for r, p in zip((old, new), paths, strict=True)
        )
        counts = _added(stored.counts, was.counts, now.counts)
        counts["relations"] = _nonzero(counts["relations"])
        table = replace(stored, counts=counts, evidence={"traits": traits})
        table, differences = self._with_rows(table, *paths)
        return Refolded(table, differences, ambiguous=now.ambiguous)

    def _with_rows(self, stored: StoredTable, was: Path, now: Path) -> tuple[StoredTable, str]:
        earlier, later = parquet([was]), parquet([now])
        table = self._with_tier(stored, "rows", earlier, later)
        if table.tiers["rows"][0] != stored.tiers["rows"][0]:
            table = replace(table, based_at=self._change.after.commit.number)
        key, types = tiers.key_of(table), table.columns
        return table, feed.differences(self._engine, earlier, later, key, types, types)

    def _with_tier(
        self, table: StoredTable, name: str, earlier: str | None, later: str | None
    ) -> StoredTable:
        """The table, with some rows of one of its relations replaced. None stands for no rows."""
        engine, draft, key = self._engine, self._draft, tiers.key_of(table, name)
        nothing = f"(SELECT * FROM {earlier or later} WHERE FALSE)"
        if name not in table.tiers:
            changed = (tiers.written(engine, draft, f"SELECT * FROM {later or nothing}"),)
            return replace(table, tiers={**table.tiers, name: changed})
        names = [column for column, *_ in engine.rows(f"DESCRIBE SELECT * FROM {nothing}")]
        query = feed.tier_rows(earlier or nothing, later or nothing, key, names)
        new = tiers.written(engine, draft, query)
        replaced = tiers.replacing(engine, draft, table.tiers[name], key, new)
        return replace(table, tiers={**table.tiers, name: replaced})

    def _subsets(self, selection: Selection) -> list[Fragments]:
        return [self._reach.index.subset(selection, s, self._scratch_file) for s in self._sides]

    def _scratch_file(self) -> Path:
        return self._engine.scratch / self._engine.name("subset")

    def _numbers(self, query: str) -> Numbers:
        return numbers_in(self._engine.arrow(query).columns)


def _leads(resolution: Resolution) -> str:
    """Each `_value` with each `_id` that it leads to, as a key or as an identifier."""
    matches = [(), *(identity.fields for identity in resolution.vertex.secondary_identities)]
    steps = {f"identifiers_{i}": resolution.identifiers(match) for i, match in enumerate(matches)}
    queries = [f"SELECT {i} AS way, _value, _key FROM {name}" for i, name in enumerate(steps)]
    steps["members"] = resolution.members()
    queries.append("SELECT DISTINCT -1, _own_key, _key FROM members WHERE _key IS NOT NULL")
    steps["identified"] = resolution.with_ids(union_all(queries))
    return with_steps(steps, "SELECT way, _value, _id FROM identified")


def _open_fields(owner: Vertex | Edge, parts: list[list[Part]]) -> list[str]:
    """The fields whose traits are counted. The stored counts serve only if those are the same."""
    was, now = (fold.open_fields(owner, each) for each in parts)
    if was != now:
        raise TooFarError
    return now


def _unchanged_typing(
    owner: Vertex | Edge, stored: StoredTable, was: fold.Traits, now: fold.Traits
) -> tuple[fold.Typing, fold.Traits]:
    """One new cell can change a column's type, and with it every row."""
    traits = _nonzero(_added(stored.evidence["traits"], was, now))
    typing = fold.typing_of(owner, traits)
    if typing != fold.typing_of(owner, stored.evidence["traits"]):
        raise TooFarError
    return typing, traits


def _crowded(
    stored: StoredTable, sizes: dict[str, int], old: Records, new: Records
) -> dict[str, int]:
    least, was_least = suspects.crowded_from(sizes), suspects.crowded_from(stored.evidence["sizes"])
    if least is None:
        return {}
    if any(least <= int(size) < (was_least or 2**63) for size in stored.evidence["sizes"]):
        raise TooFarError  # some stand out now whose keys were not noted
    refolded = suspects.crowded(old, least)
    found = {k: n for k, n in stored.counts["crowded"].items() if n >= least and k not in refolded}
    found |= suspects.crowded(new, least)
    return dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))


def _added(
    stored: Mapping[str, Any], was: Mapping[str, Any], now: Mapping[str, Any]
) -> dict[str, Any]:
    """Counts, at any depth, less what a part had and plus what it has."""
    total = {}
    for name in dict.fromkeys([*stored, *now, *was]):
        if any(isinstance(each.get(name), dict) for each in (stored, was, now)):
            total[name] = _added(*(each.get(name, {}) for each in (stored, was, now)))
        else:
            total[name] = stored.get(name, 0) - was.get(name, 0) + now.get(name, 0)
    return total


def _nonzero(counts: Mapping[str, Any]) -> dict[str, Any]:
    found = {k: _nonzero(n) if isinstance(n, dict) else n for k, n in counts.items()}
    return {name: count for name, count in found.items() if count}
