"""Which rows were added or removed. An origin that was read again is compared with what it was."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from onefold.engine.sql import column, literal, literals, union_all, with_steps
from onefold.index import PLACE_NUMBER, Numbers, as_numbers, numbers_in, place_of, unite
from onefold.resolve import Fragments
from onefold.revision.proposal import Transition
from onefold.store import Part

Positions = NDArray[np.int32]
Flags = NDArray[np.bool_]

_SEPARATOR = f"\x1f{os.urandom(2).hex()}"
_BYTES_PER_ROW = 50


def changed_places(change: Transition, most: int) -> tuple[Numbers, Numbers] | None:
    """The places of the rows that went, and of those that came; None if there are over `most`."""
    old = {o.id: o.content.rows for o in change.before.commit.origins}
    new = {o.id: o.content.rows for o in change.after.commit.origins}
    edited = old.keys() & new.keys() & change.proposal.replaced
    room = change.engine.room or 0
    if sum(abs(new.get(o, 0) - old.get(o, 0)) for o in old | new) > most:
        return None
    if sum(new[origin] for origin in edited) * _BYTES_PER_ROW > room:
        return None

    gone = [place_of(o, _rows(1, old[o])) for o in old.keys() - new.keys()]
    come = [place_of(o, _rows(old.get(o, 0) + 1, new[o])) for o in new.keys() - edited]
    if erased := change.proposal.erased_rows:
        places = numbers_in(change.engine.arrow(f"SELECT {PLACE_NUMBER} FROM {erased}").columns)
        gone, come = [*gone, places], [*come, places]
    if edited:
        fields = _fields([*change.before.commit.parts, *change.after.commit.parts])
        sides = [change.before, change.after]
        were, are = (_row_digests(side, edited, fields) for side in sides)
        for origin in edited:
            old_kept, new_kept = _common_rows(were.pop(origin), are.pop(origin))
            gone.append(place_of(origin, np.flatnonzero(~old_kept).astype(np.uint64) + 1))
            come.append(place_of(origin, np.flatnonzero(~new_kept).astype(np.uint64) + 1))
    if sum(map(len, [*gone, *come])) > most:
        return None
    return unite(gone), unite(come)


def _rows(first: int, last: int) -> Numbers:
    return np.arange(first, last + 1, dtype=np.uint64)


def _role(part: Part) -> str:
    """What a part's fragments are, whichever fields they fill."""
    shape = part.shape
    return repr((shape.source, shape.target, shape.relation, shape.on_ambiguous))


def _fields(parts: Collection[Part]) -> dict[str, dict[str, bool]]:
    """For each role, its fields, and whether they have kinds."""
    fields: dict[str, dict[str, bool]] = defaultdict(dict)
    for part in parts:
        known = fields[_role(part)]
        for name in part.shape.fields:
            known[name] = known.get(name, False) or name in part.shape.with_kinds
    return fields


def _row_digests(
    fragments: Fragments, origins: Collection[int], fields: dict[str, dict[str, bool]]
) -> dict[int, Numbers]:
    """For each origin, 64 bits for each row that tell all the fragments that it gave."""
    sizes = {o.id: o.content.rows for o in fragments.commit.origins if o.id in origins}
    starts = np.zeros(max(origins) + 1, np.uint64)
    starts[list(sizes)] = np.cumsum([0, *sizes.values()])[:-1]
    queries = []
    for number, (role, known) in enumerate(fields.items()):
        parts = [p for p in fragments.commit.parts if _role(p) == role and sizes.keys() & p.origins]
        if parts:
            queries.append(_digests(fragments, parts, origins, number, known))
    digests = np.zeros(sum(sizes.values()), np.uint64)
    with fragments.engine.in_any_order():
        for batch in fragments.engine.batches(union_all(queries), 250_000) if queries else ():
            origin, row, found = map(as_numbers, batch.columns)
            np.add.at(digests, starts[origin] + row - np.uint64(1), found)
    return {origin: digests[int(starts[origin]) :][:size] for origin, size in sizes.items()}


def _digests(
    fragments: Fragments,
    parts: list[Part],
    origins: Collection[int],
    role: int,
    fields: dict[str, bool],
) -> str:
    places, cells = ["_at"], [column(name) for name in fields]
    if parts[0].shape.target:
        places += ["_source_seq - _seq + _at", "_target_seq - _seq + _at"]
        cells.append("_relation")
    # The width of lists may differ, so a place is told by its step and its position.
    cells += [f"({place}) // _width * {2**32} + ({place}) % _width" for place in places]
    cells += [
        f"CASE WHEN {column(name)} IS NOT NULL THEN {column(name, 'k')} END"
        for name, has_kinds in fields.items()
        if has_kinds
    ]
    text = f"concat('{role}', " + ", ".join(f"{literal(_SEPARATOR)}, {c}" for c in cells) + ")"
    query = f"""
        SELECT CAST(_origin AS UBIGINT), CAST(_row AS UBIGINT),
          CAST(md5_number({text}) >> 64 AS UBIGINT)
        FROM stored WHERE _origin IN ({literals(origins)})"""
    return with_steps({"stored": fragments.stored(parts, fields)}, query)


def _common_rows(old: Numbers, new: Numbers) -> tuple[Flags, Flags]:
    """Equal rows that are in the same order in both. The more it finds, the less is refolded."""
    old_kept, new_kept = np.zeros(len(old), bool), np.zeros(len(new), bool)
    if not len(old) or not len(new):
        return old_kept, new_kept
    # Each row is looked for at the shift of the anchor before it, and of the one after it.
    anchors, shifts = _anchors(old, new)
    spans = np.diff(anchors, prepend=0, append=len(new))
    places = np.full(len(new), -1, np.int32)
    for nearest in (np.append(0, shifts), np.append(shifts, len(old) - len(new))):
        guess = np.repeat(nearest.astype(np.int32), spans)
        guess += np.arange(len(new), dtype=np.int32)
        guess.clip(0, len(old) - 1, out=guess)
        np.copyto(places, guess, where=(places < 0) & (old[guess] == new))
    new_kept[places >= 0] = _rising(places[places >= 0])
    old_kept[places[new_kept]] = True
    return old_kept, new_kept


def _anchors(old: Numbers, new: Numbers) -> tuple[Positions, Positions]:
    """Some of the new rows, in order, and how much later each stood among the old."""
    ours, theirs = _landmarks(new), _landmarks(old)
    if not len(theirs):
        return theirs, theirs
    found = theirs[np.searchsorted(old[theirs], new[ours]).clip(0, len(theirs) - 1)]
    is_found = old[found] == new[ours]
    order = np.argsort(ours[is_found])
    rows, sources = ours[is_found][order], found[is_found][order]
    # A row that moved alone has a shift that neither neighbour has.
    is_alike = np.diff(sources - rows) == 0
    if is_alike.any():
        agrees = np.append(is_alike, False) | np.append(False, is_alike)
        rows, sources = rows[agrees], sources[agrees]
    rising = _rising(sources)
    return rows[rising], (sources - rows)[rising]


def _landmarks(digests: Numbers) -> Positions:
    """A quarter of the rows that do not repeat, chosen by their digests and in their order."""
    rows = np.flatnonzero(digests < 2**62).astype(np.int32)
    rows = rows[np.argsort(digests[rows])]
    is_alone = np.ones(len(rows) + 1, bool)
    is_alone[1:-1] = np.diff(digests[rows]) != 0
    return np.compress(is_alone[1:] & is_alone[:-1], rows)


def _rising(positions: Positions) -> Flags:
    """A choice of positions that rise: those above all earlier ones, or below all later ones."""
    highs, lows = np.ones(len(positions), bool), np.ones(len(positions), bool)
    highs[1:] = positions[1:] > np.maximum.accumulate(positions)[:-1]
    lows[:-1] = positions[:-1] < np.minimum.accumulate(positions[::-1])[::-1][1:]
    return highs if highs.sum() >= lows.sum() else lows
