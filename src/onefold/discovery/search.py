"""The stages of discovery, in order."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from onefold.discovery.findings import Alignment, Evidence, Reference
from onefold.discovery.modelling.grouping import Modeller
from onefold.discovery.outcome import propose, refuse
from onefold.discovery.profiling.names import likeness
from onefold.discovery.profiling.overlap import Overlaps, Sides
from onefold.discovery.proposal import Proposal
from onefold.discovery.proving.declared import declared_links
from onefold.discovery.proving.keys import are_joined, named
from onefold.discovery.proving.shared_keys import KeySearch
from onefold.discovery.reading.extracts import Extract, ExtractColumn
from onefold.discovery.reading.inputs import read_extracts
from onefold.discovery.weighing.alignments import aligned_pairs
from onefold.engine import Engine
from onefold.errors import counted
from onefold.sources import Connections, Input

_FEWEST_ROWS = 5
_MOST_REJECTED = 5

Aligned = dict[tuple[ExtractColumn, ExtractColumn], Alignment]


def discover(
    *sources: Input,
    resources: Collection[str] = (),
    connections: Connections | None = None,
    encoding: str | Mapping[str, str] | None = None,
    accept_doubtful: bool = False,
    memory: str | int | None = None,
    progress: Callable[[str], object] = lambda message: None,
) -> Proposal:
    """Propose an identity for the things that some sources describe.

    A source is a file, a folder, a `Table`, a `Sheet`, a data frame, a list of dicts, a dict of
    those by resource name, or a manifest, whose `resources` (by default all) are compared.
    `encoding` is one for all files, or each one's by its path, with "" for the rest.
    """
    encodings = encoding if isinstance(encoding, Mapping) else {"": encoding}
    with Engine(memory) as engine:
        extracts = read_extracts(engine, sources, resources, connections or {}, encodings, progress)
        evidence = Evidence({extract.name: extract.rows for extract in extracts}, "")
        keys, references = declared_links(engine, extracts)
        if reason := _too_little(extracts, is_declared=bool(keys or references)):
            return refuse(extracts, replace(evidence, reason=reason))
        progress("Comparing columns")
        search = KeySearch(Overlaps(engine, extracts), keys)
        compared = _compared(search, references)
        aligned = _declared_alignments(search, references)
        progress("Proving keys")
        search.run(compared, accept_doubtful)
        aligned |= _found_alignments(search, compared)
        proposed, linked = Modeller(search, references, list(aligned)).blueprints()
    strongest = sorted(search.rejected, key=lambda each: each[0], reverse=True)[:_MOST_REJECTED]
    doubtful = [key.evidence() for key in search.doubtful]
    evidence = replace(evidence, rejected=[each for _, each in strongest], doubtful=doubtful)
    is_related = aligned or proposed.pointers or any(thing.keys for thing in proposed.things)
    if not search.overlaps.views and not is_related:
        return refuse(extracts, replace(evidence, reason="no columns align, as none has a value"))
    if len(extracts) > 1 and not is_related:
        reason = "the only key is doubtful" if doubtful else "no columns align"
        return refuse(extracts, replace(evidence, reason=reason))
    return propose(proposed, linked, list(aligned.values()), evidence)


def _too_little(extracts: Sequence[Extract], is_declared: bool) -> str | None:
    for extract in extracts:
        if extract.rows < _FEWEST_ROWS and not is_declared:
            return f"{extract.name} has {counted(extract.rows, 'row')}, and it takes {_FEWEST_ROWS}"
        if not extract.scalars:
            return f"{extract.name} has only lists, which cannot be keys"
    return None if extracts else "there is no source"


def _compared(search: KeySearch, references: Sequence[Reference]) -> list[Sides]:
    """The pairs of resources that share a value. Those that foreign keys relate need no guess."""
    related = [{reference.resource, reference.target} for reference in references]
    return [
        sides
        for sides in itertools.combinations(search.extracts, 2)
        if sides in search.overlaps.pairs
        and {side.name for side in sides} not in related
        and not are_joined(search.keys, sides, search.extracts)
    ]


def _declared_alignments(search: KeySearch, references: Sequence[Reference]) -> Aligned:
    by_name = search.overlaps.extracts
    pairs = [
        (one.column, other.column)
        for key in search.keys
        for part in key.parts
        for one, other in itertools.pairwise(part.values())
    ]
    pairs += [
        (by_name[reference.resource].columns[own], by_name[reference.target].columns[theirs])
        for reference in references
        if reference.resource != reference.target
        for own, theirs in zip(reference.columns, reference.target_columns, strict=True)
    ]
    found = itertools.chain(*search.overlaps.pairs.values())
    shares = {frozenset(pair.columns): pair.containment for pair in found}
    return {
        (a, b): Alignment(
            named([a, b]),
            round(likeness(a.name, b.name), 2),
            round(shares.get(frozenset((a, b)), 0), 2),
            declared=True,
        )
        for a, b in pairs
    }


def _found_alignments(search: KeySearch, compared: Sequence[Sides]) -> Aligned:
    """Leave out what follows from others: of three columns that align, two pairs are enough."""
    aligned: Aligned = {}
    groups: dict[ExtractColumn, set[ExtractColumn]] = {}
    heard = {c.sides: c.matches.witnesses for key in reversed(search.keys) for c in key.candidates}
    for sides in sorted(compared, key=lambda sides: sides not in heard):
        keyed = {
            (part[sides[0]].column, part[sides[1]].column)
            for key in search.keys
            for part in key.parts
            if all(side in part for side in sides)
        }
        for pair in aligned_pairs(search.overlaps.pairs[sides], keyed, heard.get(sides, ())):
            one, other = (groups.setdefault(column, {column}) for column in pair.columns)
            if one is not other:
                groups |= dict.fromkeys(joined := one | other, joined)
                scores = round(pair.name_score, 2), round(pair.containment, 2)
                aligned[pair.columns] = Alignment(named(pair.columns), *scores)
    return aligned
