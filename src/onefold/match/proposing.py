"""From records and what is known of them to proposals."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from onefold.errors import OnefoldError
from onefold.match.arrays import (
    NO_PAIRS,
    Ints,
    Pairs,
    chained,
    merged_bits,
    side_by_side,
)
from onefold.match.candidates import candidates
from onefold.match.evidence import PairEvidence, gather
from onefold.match.fields import Field
from onefold.match.model import MatchModel, Sides
from onefold.match.profiles import Lexicon, Profiles
from onefold.match.resources import MOST_RESOURCES
from onefold.match.rounds import joins
from onefold.match.table import PROPOSALS, proposals

_MOST_EXAMPLES = 3000
_REFUSALS_COUNT_AS = 5  # decisions


@dataclass(frozen=True)
class RecordTable:
    """The records of one type, in a fixed order. Those of one vertex are known to be one thing."""

    vertex: pa.ChunkedArray
    resource: pa.ChunkedArray
    values: pa.Table
    """A column of text for each field."""


@dataclass(frozen=True)
class Knowledge:
    """Pairs of records, by their row numbers."""

    same: Pairs = NO_PAIRS
    apart: Pairs = NO_PAIRS
    refused: Pairs = NO_PAIRS
    """Those that share an identifier, and that a limit keeps apart."""


def propose(
    records: RecordTable,
    known: Knowledge | None = None,
    distinct: Collection[str] = (),
    progress: Callable[[str], object] = lambda _: None,
) -> pa.Table:
    """Pairs of vertices that are probably one thing, best first.

    Whichever of them are accepted, no vertex gets two records that are `apart`, or two of a
    resource that is `distinct`.
    """
    known = known or Knowledge()
    numbered = pc.dictionary_encode(records.vertex.combine_chunks())
    ids, vertex = numbered.dictionary, np.asarray(numbered.indices)
    resource, declared = _resources(records.resource, distinct)
    progress(f"Reading the values of {len(ids):,} vertices")
    fields = _fields(records.values, vertex, resource)
    if len(ids) < 2 or not fields:
        return PROPOSALS.empty_table()
    vertices = Profiles(Lexicon(fields), np.arange(len(vertex)), vertex)

    progress("Finding candidates")
    pairs = candidates(vertices, np.arange(vertices.size))
    progress(f"Comparing {pairs.size:,} pairs")
    matches = _of_records(vertices, _sample(_within_vertices(vertex)))
    model = MatchModel(vertices, merged_bits(vertex, 1 << resource), declared, pairs, matches)
    _teach(model, known, vertices, vertex, resource)

    progress("Forming clusters")
    rounds = list(joins(model, vertices, vertex, known.apart.renumbered(vertex), declared))
    pairs = chained(*(pairs for pairs, _ in rounds))
    scores = np.concatenate([scores for _, scores in rounds])
    examples = records.values.take(np.unique(vertex, return_index=True)[1])
    return proposals(ids, examples, vertices, pairs, scores)


def _resources(names: pa.ChunkedArray, distinct: Collection[str]) -> tuple[Ints, int]:
    """Each record's resource as the number of a bit, and the bits of the `distinct` ones."""
    if len(distinct) > MOST_RESOURCES:
        raise OnefoldError(f"at most {MOST_RESOURCES} resources can be declared distinct")
    ordered = sorted(pc.unique(names).to_pylist(), key=lambda name: (name not in distinct, name))
    numbers = np.asarray(pc.index_in(names, pa.array(ordered, names.type)), np.int64)
    return np.minimum(numbers, MOST_RESOURCES), (1 << len(set(distinct) & set(ordered))) - 1


def _fields(values: pa.Table, vertex: Ints, resource: Ints) -> list[Field]:
    fields = side_by_side(lambda name: Field(name, values[name]), values.column_names)
    return [
        field for field in fields if len(field.texts) and not field.only_labels(vertex, resource)
    ]


def _within_vertices(vertex: Ints) -> Pairs:
    """Each record with the next of its vertex."""
    order = np.argsort(vertex, kind="stable")
    pairs = Pairs(order[:-1], order[1:])
    return pairs.take(vertex[pairs.left] == vertex[pairs.right])


def _sample(pairs: Pairs) -> Pairs:
    return pairs.take(slice(None, None, 1 + pairs.size // _MOST_EXAMPLES))


def _of_records(vertices: Profiles, pairs: Pairs) -> PairEvidence:
    """Compare single records. The profiles are all the left ones, and then all the right ones."""
    records = np.concatenate(pairs)
    elsewhere = [np.maximum(holders - 2, 0) for holders in vertices.holders]
    profiles = Profiles(vertices.lexicon, records, np.arange(len(records)), elsewhere)
    return gather(profiles, Pairs(*np.split(np.arange(len(records)), 2))).graded(profiles)


def _teach(
    model: MatchModel, known: Knowledge, vertices: Profiles, vertex: Ints, resource: Ints
) -> None:
    same, apart, refused = map(_sample, (known.same, known.apart, known.refused))
    pairs = chained(same, apart, refused)
    if not pairs.size:
        return
    records, counts = np.concatenate(pairs), [same.size, apart.size, refused.size]
    of_vertices = Sides(*(part[vertex[records]] for part in model.sides))
    sides = of_vertices._replace(resources=1 << resource[records])
    weight = np.repeat([1, 1, _REFUSALS_COUNT_AS / (refused.size + _REFUSALS_COUNT_AS)], counts)
    is_same = np.repeat([True, False, False], counts)
    model.learn_from(_of_records(vertices, pairs), sides, is_same, weight)
