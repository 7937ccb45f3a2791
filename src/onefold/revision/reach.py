"""The fragments that a change can affect, before and after it.

A selection may hold too much, but then on both sides alike: what is the same on both folds to the
same rows, and so changes nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from onefold.index import NO_NUMBERS, FragmentIndex, Numbers, Selection, secondary_column, unite
from onefold.manifest import Edge
from onefold.resolve import Fragments
from onefold.revision.proposal import Transition
from onefold.store import Part

_MOST_ROUNDS = 200
_USES = ("write", "find", "lookup")


class TooFarError(Exception):
    """A change reaches so far that to fold afresh is cheaper, or the only right thing."""


@dataclass(frozen=True)
class DecidedTies:
    """The groups that decisions tie together: each decision's number beside a group's key."""

    numbers: Numbers
    keys: Numbers
    takes_out: bool = False
    """Whether a record may lose its key, so that any of its values may come to key it."""

    def numbers_at(self, keys: Numbers) -> Numbers:
        return unite([self.numbers[np.isin(self.keys, keys)]])

    def keys_of(self, numbers: Numbers) -> Numbers:
        return self.keys[np.isin(self.numbers, numbers)]


class Reach:
    def __init__(self, change: Transition, gone: Numbers, come: Numbers, most: int) -> None:
        self.index = FragmentIndex(change.draft, change.after)
        self._sides = (change.before, change.after)
        self._most = most
        new = change.proposal.new_parts
        change.engine.each(self.index.file, new, sum(part.cells for part in new))
        changed = self.index.at(change.before.commit.parts, gone)
        changed |= self.index.at(change.after.commit.parts, come)
        # A row also decides whether the others with its primary key count.
        keys = changed.among(self._parts(lambda side: side.row_keys()))
        versions = self.index.carrying(
            self._parts(lambda side: side.row_keys(keys.rows)), self.index.hashes(keys)
        )
        self.changed = changed | self._beside(versions, lambda side: side.commit.parts)

    def changed_records(self, name: str) -> Selection:
        return self.changed.among(self._of_type(name, "write", "find"))

    def closure(
        self, name: str, seeds: Numbers, ties: DecidedTies, most: int
    ) -> tuple[Selection, Numbers]:
        """The records that carry some values, and all tied to those; with the values followed.

        Refused values tie too, since a change may lift a refusal or cause one.
        """
        parts = self._of_type(name, "write", "find")
        selection, seen, frontier = Selection(), NO_NUMBERS, seeds
        for _ in range(_MOST_ROUNDS):
            frontier = unite([frontier, ties.keys_of(ties.numbers_at(frontier))])
            frontier = frontier[~np.isin(frontier, seen)]
            if not len(frontier):
                return selection, seen
            seen = unite([seen, frontier])
            found = self.index.carrying(parts, frontier) - selection
            if len(selection) + len(found) > most:
                raise TooFarError
            selection |= found
            frontier = unite(
                [self._tying(name, found, ties), ties.keys_of(ties.numbers_at(frontier))]
            )
        raise TooFarError

    def of_edge(
        self, edge: Edge, anchor: str, stirred: Mapping[str, Numbers], ties: DecidedTies
    ) -> Selection:
        """The edge fragments that may fold otherwise now, and the records that they land on.

        `stirred` has, by type, the values that lead to other ids than before. An edge folds all
        fragments with its two ends, so all are taken that share the end of the `anchor` type.
        """

        def fragments_beside(records: Selection) -> Selection:
            return self._bounded(self._beside(records, lambda side: side.of_edge(edge)))

        parts = self._parts(lambda side: side.of_edge(edge))
        region = self.changed.among(parts)
        for name in dict.fromkeys((edge.source, edge.target)):
            moved = self.index.carrying(self._of_type(name, *_USES), stirred.get(name, NO_NUMBERS))
            region |= fragments_beside(moved)
        if not region:
            return region
        probed = {name: self._probed_columns(name, parts) for name in (edge.source, edge.target)}

        ends = self._ends(region, anchor)
        seeds = unite([self._tying(anchor, ends, ties), self._hashes(ends, probed[anchor])])
        members, _ = self.closure(anchor, seeds, ties, self._most)
        carried = self._hashes(members, probed[anchor])
        region |= fragments_beside(
            members | self.index.carrying(self._of_type(anchor, *_USES), carried)
        )

        context = Selection()
        for name, columns in probed.items():
            ends, known = self._ends(region, name), self._of_type(name, "write", "find")
            carriers = self.index.carrying(known, self._hashes(ends, columns))
            finders = carriers.among(self._of_type(name, "find"))
            found = self.index.carrying(known, self._hashes(finders, self._find_columns(name)))
            context |= ends | carriers | found
        return self._bounded(region | context)

    def _tying(self, name: str, records: Selection, ties: DecidedTies) -> Numbers:
        """The values through which these records can be joined to others, or find them."""
        if ties.takes_out:
            return self.index.hashes(records)
        branches = self._sides[1].manifest.vertices[name].branches
        keys = self.index.key_columns(name)
        linking = [key for key, branch in zip(keys, branches, strict=False) if branch.link]
        columns = [*linking, *self._find_columns(name)]
        return unite([self.index.own_keys(records), self._hashes(records, columns)])

    def _find_columns(self, name: str) -> list[str]:
        matches = {part.shape.source.match for part in self._of_type(name, "find")}
        return list(map(secondary_column, matches))

    def _probed_columns(self, name: str, edge_parts: Sequence[Part]) -> list[str]:
        """The identifiers by which some edge fragments look a type up."""
        columns = []
        for part in edge_parts:
            for end in (part.shape.source, part.shape.target):
                if end and end.type == name and not end.is_direct:
                    own = self.index.key_columns(name)
                    columns += [secondary_column(end.match)] if end.match else own
        return list(dict.fromkeys(columns))

    def _hashes(self, records: Selection, columns: Sequence[str]) -> Numbers:
        return self.index.hashes(records, columns) if columns else NO_NUMBERS

    def _ends(self, edge_fragments: Selection, name: str) -> Selection:
        return self._beside(edge_fragments, lambda side: side.of_vertex(name, *_USES))

    def _beside(self, selection: Selection, of: Callable[[Fragments], Iterable[Part]]) -> Selection:
        """The fragments of the same rows. An edited origin numbers those anew, so go by side."""
        found = Selection()
        for side in self._sides:
            found |= self.index.at(of(side), self.index.places(selection.among(side.commit.parts)))
        return found

    def _of_type(self, name: str, *uses: str) -> list[Part]:
        return self._parts(lambda side: side.of_vertex(name, *uses))

    def _parts(self, of: Callable[[Fragments], Iterable[Part]]) -> list[Part]:
        return list(dict.fromkeys(part for side in self._sides for part in of(side)))

    def _bounded(self, selection: Selection) -> Selection:
        if len(selection) > self._most:
            raise TooFarError
        return selection
