"""From identifiers that repeat within resources to the keys of a linked funnel."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence

from onefold.discovery.modelling.identifiers import RowIdentifier, Trust
from onefold.discovery.profiling.names import subject, words
from onefold.discovery.profiling.pairs import ColumnPair
from onefold.discovery.profiling.views import ViewKind
from onefold.discovery.proving.census import take_census
from onefold.discovery.proving.keys import KeyColumns, ProvenKey, widest
from onefold.discovery.proving.normalisation import least_normalised
from onefold.discovery.proving.shared_keys import KeySearch
from onefold.discovery.reading.extracts import Extract, ExtractColumn
from onefold.discovery.weighing.verdict import names_one_thing

_CONFIDENCE = 0.6

Identifiers = Mapping[Extract, Sequence[RowIdentifier]]


def repeating_keys(search: KeySearch, seeds: Identifiers, personal: Identifiers) -> list[ProvenKey]:
    """A key for each identifier of the `seeds`, in all resources that have it; most trusted first.

    A list of people that such a key leads to adds its own `personal` identifiers.
    """
    overlaps = search.overlaps
    trusts = {each.view.column: each.trust for found in seeds.values() for each in found}
    for ends in list(_ties(search, trusts)):
        if all(trusts.get(column) != Trust.RECORD for column in ends):
            for column in ends:
                extract = overlaps.extracts[column.resource]
                found = () if extract in seeds else personal[extract]
                trusts |= {each.view.column: each.trust for each in found}
    alone = [(column,) for column in sorted(trusts, key=trusts.__getitem__)]

    def columns_of(ends: Sequence[ExtractColumn]) -> KeyColumns:
        return {overlaps.extracts[column.resource]: (column,) for column in ends}

    keys = []
    for columns, claims in widest([*alone, *_ties(search, trusts)], columns_of, search.extracts):
        if len(claims[0]) > 1:
            continue  # a tie that contradicts a stronger one
        trust = trusts[claims[0][0]]
        kinds: list[ViewKind] = ["phone"] if trust == Trust.PHONE else []
        views = {
            e: view for e, (column,) in columns.items() if (view := overlaps.view(column, *kinds))
        }
        parts = [least_normalised(overlaps.engine, views, may_repeat=True)]
        census = take_census(overlaps.engine, parts, may_repeat=True)
        reason = "its rows speak of one " + ("thing" if trust == Trust.RECORD else "person")
        is_device = trust == Trust.DEVICE
        keys.append(
            ProvenKey(parts, census, _CONFIDENCE, reason, may_repeat=True, is_device=is_device)
        )
    return keys


def _ties(
    search: KeySearch, trusts: Mapping[ExtractColumn, Trust]
) -> Iterator[Sequence[ExtractColumn]]:
    """Columns of different resources that hold one identifier, the surest first."""
    for key in search.keys:
        if len(key.parts) == 1:
            yield [derived.column for derived in key.parts[0].values()]
    refuted = set()
    for sides, pairs in search.overlaps.pairs.items():
        for pair in sorted(pairs, key=lambda pair: pair.score, reverse=True):
            is_known = [column in trusts for column in pair.columns]
            is_listed = [spread.uniqueness >= 0.9 for spread in pair.spreads]
            if any(is_known) and all(map(any, zip(is_known, is_listed, strict=True))):
                if _holds_one_identifier(search, sides, pair):
                    yield pair.columns
                else:
                    refuted.add(frozenset(pair.columns))
    # Files of two days may share no value yet.
    for one, other in itertools.combinations(trusts, 2):
        is_namesake = words(one.name) == words(other.name) and bool(subject(one.name))
        is_alike = is_namesake or trusts[one] in (Trust.EMAIL, Trust.PHONE)
        is_open = one.resource != other.resource and frozenset((one, other)) not in refuted
        if is_open and is_alike and trusts[one] == trusts[other]:
            yield one, other


def _holds_one_identifier(
    search: KeySearch, sides: tuple[Extract, Extract], pair: ColumnPair
) -> bool:
    if pair.left.shape.is_email and pair.right.shape.is_email:
        return True
    if pair.genuine >= 0.9 and pair.speaks_for_itself and not pair.folds_case:
        return True
    candidate = search.shortlister.heard(sides, (pair,))
    is_vouched = any(
        witness.is_real and witness.pair.is_coded and witness.lift >= 0.8
        for witness in candidate.matches.witnesses
        if set(witness.pair.columns).isdisjoint(pair.columns)
    )

    return is_vouched or (names_one_thing(pair) and not candidate.opposers and not pair.folds_case)
