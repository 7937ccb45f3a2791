"""Which vertex types, or which relations, end under one name, and what that name is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from onefold.errors import listing, unknown
from onefold.union.draft import Cluster, MergeDraft, grouped, unused
from onefold.union.merge_file import SIDES, Equivalence, SideName
from onefold.union.naming import vocabulary
from onefold.union.outcome import Declaration, TypeName, declare


def _stem(name: str) -> str:
    """What near names share: they differ only in case style and in a final plural."""
    word = re.sub(r"[\s_-]", "", name).casefold()
    if word.endswith("ies"):
        return word[:-3] + "y"
    return re.sub(r"(?<=ss|us|ch|sh)es$|(?<=x)es$|(?<![su])s$", "", word)


class Naming:
    """Sorts both sides' names of one kind into clusters."""

    def __init__(
        self,
        draft: MergeDraft,
        key: Literal["vertices", "relations"],
        names: Mapping[SideName, Collection[str]],
    ) -> None:
        self.draft, self.key, self.names = draft, key, names
        self.what = "vertex type" if key == "vertices" else "relation"
        self.section = "vertex_equivalences" if key == "vertices" else "relation_equivalences"
        self.equivalences: Sequence[Equivalence] = getattr(draft.op, self.section)
        maps = {scope: getattr(it, key) for scope, it in draft.op.canonical_maps.scopes.items()}
        self.vocabulary = vocabulary.applying(draft, self.what, key, maps, names)
        self.renames = {}
        for side in SIDES:
            written = draft.op.renames.of(side)
            self.renames[side] = vocabulary.renames(
                draft, f"{side} {self.what}", getattr(written, key), names[side], (written, key)
            )
        self.home: dict[TypeName, Cluster] = {
            (side, name): Cluster([(side, name)]) for side in SIDES for name in names[side]
        }
        self.folds: dict[TypeName, list[TypeName]] = defaultdict(list)

    def run(self) -> list[Cluster]:
        """The clusters, those of several names first."""
        self.fold_by_vocabulary()
        self.join_equivalences()
        for cluster in self.clusters():
            self.christen(cluster)
        self.settle_same_names()
        self.settle_near_names()
        return sorted(self.clusters(), key=lambda cluster: len(cluster.names) == 1)

    def clusters(self) -> list[Cluster]:
        return list(dict.fromkeys(self.home.values()))

    def join(self, names: Sequence[TypeName]) -> Cluster:
        first, *others = dict.fromkeys(self.home[name] for name in names)
        for other in others:
            first.names += other.names
            first.equivalences += other.equivalences
            first.listed |= other.listed
            self.home.update(dict.fromkeys(other.names, first))
        first.names.sort(key=lambda name: name[0])
        return first

    def about(self, *clusters: Cluster) -> list[TypeName]:
        return [n for c in clusters for n in c.names] if self.key == "vertices" else []

    def fold_by_vocabulary(self) -> None:
        for side, name in self.home:
            if name in self.vocabulary[side] or name not in self.renames[side]:
                self.folds[side, self.vocabulary[side].get(name, name)].append((side, name))
        for (side, target), names in self.folds.items():
            cluster = self.join(names)
            if len(names) > 1 and not vocabulary.allows(self.draft, side, "merges"):
                self.draft.refuse(
                    "name-collision",
                    f"the vocabulary makes one {self.what} {target!r} of {_spelt(cluster)}",
                    declare(f"canonical_maps.{side}.allow_merges", True),
                    (self.draft.op.canonical_maps.of(side), self.key),
                    self.about(cluster),
                )

    def join_equivalences(self) -> None:
        for equivalence in self.equivalences:
            members = [
                member
                for side in SIDES
                for name in equivalence.of(side)
                for member in self.meant_by(side, name, equivalence)
            ]
            if not members:
                continue
            cluster = self.join(members)
            for side, name in sorted(cluster.listed.intersection(members)):
                message = f"the {side} {self.what} {name!r} is in two equivalences"
                remedy = "list all their members in one equivalence"
                self.draft.refuse(
                    "cluster-overlap", message, remedy, equivalence, self.about(cluster)
                )
            cluster.listed.update(members)
            cluster.equivalences.append(equivalence)

    def meant_by(self, side: SideName, name: str, equivalence: Equivalence) -> list[TypeName]:
        if name in self.names[side]:
            return [(side, name)]
        if not (members := self.folds.get((side, name), [])):
            message = unknown(f"{side} {self.what}", name, self.names[side])
            remedy = f"use a name from the {side} manifest or its vocabulary"
            self.draft.refuse("unknown-member", message, remedy, (equivalence, side))
        return members

    def christen(self, cluster: Cluster) -> None:
        draft, about = self.draft, self.about(cluster)
        first = next(iter(cluster.equivalences), None)
        into = [e.into for e in cluster.equivalences if e.into]
        mapped = [self.vocabulary[s][n] for s, n in cluster.names if n in self.vocabulary[s]]
        renamed = [self.renames[s][n] for s, n in cluster.names if n in self.renames[s]]
        if renamed and (first or len(cluster.names) > 1):
            message = f"`renames` names a member of the group {_spelt(cluster)}"
            draft.refuse("double-home", message, "name the group with `into` instead", first, about)
        names = list(dict.fromkeys(into or renamed or mapped or [n for _, n in cluster.names]))
        cluster.name = names[0]
        via = "renames" if renamed else "vocabulary" if mapped else ""
        cluster.via = "equivalence" if first else via
        if (into or renamed) and set(mapped) - {cluster.name}:
            message = f"{_spelt(cluster)} becomes {cluster.name!r}, whatever the vocabulary says"
            draft.note("vocabulary_override", message)
        if len(names) > 1 and first:
            position = next(i for i, e in enumerate(self.equivalences) if e is first)
            naming = Declaration((self.section, position, "into"), cluster.name)
            if into or mapped:
                message = f"the group {_spelt(cluster)} is called {listing(names)} at once"
                draft.refuse("disagreement", message, f"keep one name: {naming}", first, about)
            else:
                message = f"the group {_spelt(cluster)} has no name"
                draft.refuse("unnamed-cluster", message, naming, first, about, naming)

    def settle_same_names(self) -> None:
        by_name = grouped(self.clusters(), lambda cluster: cluster.name)
        self.taken = set(by_name)
        for name, clusters in by_name.items():
            if len(clusters) == 1:
                continue
            groups = [cluster for cluster in clusters if cluster.equivalences]
            if groups or len(clusters) > 2 or clusters[0].names[0][0] == clusters[1].names[0][0]:
                self.refuse_taken_name(name, clusters, groups)
            elif self.draft.op.name_conflict == "union_right":
                self.join([cluster.names[0] for cluster in clusters]).via = "name_conflict"
            else:
                self.part("name-collision", *clusters)

    def refuse_taken_name(self, name: str, clusters: list[Cluster], groups: list[Cluster]) -> None:
        loose = [cluster for cluster in clusters if cluster not in groups]
        remedy, repair = "give one another `into`, or make them one equivalence", None
        if len(groups) > 1:
            kind = "shared-into"
        else:
            kind = "incomplete" if loose[-1].via == "vocabulary" else "occupied-into"
            kind = kind if groups else "name-collision"
            repair = self.moving_aside(loose[-1])
            remedy = f"declare {repair}, or list them in one equivalence"
        message = f"{name!r} would name " + " and also ".join(map(_spelt, clusters))
        at = groups[-1].equivalences[0] if groups else None
        self.draft.refuse(kind, message, remedy, at, self.about(*clusters), repair)

    def settle_near_names(self) -> None:
        clusters = self.clusters()
        left_only = {_stem(c.name): c for c in clusters if not c.of("right")}
        left_names = {c.name for c in clusters if c.of("left")}
        for right in clusters:
            left = left_only.get(_stem(right.name))
            if left and right.name not in left_names:
                self.part("near-collision", left, right)

    def part(self, kind: str, left: Cluster, right: Cluster) -> None:
        """Keep apart two names that nothing declares to be one."""
        if self.draft.op.name_conflict == "prefix_right":
            right.name = self.draft.prefixed(self.what, right.name, self.taken)
            right.via = "name_conflict"
            return
        apart = self.moving_aside(right)
        both = {"left": list(left.of("left")), "right": list(right.of("right")), "into": left.name}
        self.draft.refuse(
            kind,
            f"the left has the {self.what} {left.name!r}, and the right has {right.name!r}",
            f"declare {declare(self.section, [both])} if they are one, or {apart} if not",
            about=self.about(left, right),
            repair=apart,
        )

    def moving_aside(self, cluster: Cluster) -> Declaration:
        side = cluster.names[0][0]
        name = unused(f"{side}_{cluster.name}", self.taken.copy())
        section = "renames" if len(cluster.names) == 1 else "canonical_maps"
        return declare(f"{section}.{side}.{self.key}", dict.fromkeys(cluster.of(side), name))


def _spelt(cluster: Cluster) -> str:
    return " with ".join(f"{s} {listing(cluster.of(s))}" for s in SIDES if cluster.of(s))
