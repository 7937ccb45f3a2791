"""The stages of discovery, in order."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Sequence

from onefold.discovery.alignments import aligned_pairs
from onefold.discovery.comparison import Comparison
from onefold.discovery.datasets import Column, Dataset, load_dataset
from onefold.discovery.declared import declared_links
from onefold.discovery.findings import Alignment, Evidence, Reference, Rejection
from onefold.discovery.grouping import connected, thing_of, widest_keys
from onefold.discovery.inputs import resources_of
from onefold.discovery.keys import Key, named
from onefold.discovery.names import likeness
from onefold.discovery.outcome import propose, refuse
from onefold.discovery.overlap import Overlaps
from onefold.discovery.proposal import Proposal
from onefold.engine import Engine
from onefold.errors import SourceError, counted
from onefold.sources import Connections, Input, Source

FEWEST_ROWS = 5
_MOST_REJECTED = 5

Aligned = dict[tuple[Column, Column], Alignment]


def discover(
    *sources: Input,
    resources: Collection[str] = (),
    connections: Connections | None = None,
    encoding: str | None = None,
    memory: str | int | None = None,
    progress: Callable[[str], object] = lambda message: None,
) -> Proposal:
    """Propose one identity for the things that several sources describe.

    A source is a path, a `Table`, a `Sheet`, a data frame, a list of dicts, a dict of those by
    resource name, or a manifest, whose `resources` (by default all) are compared.
    """
    found = resources_of(sources, resources, connections or {}, encoding)
    with Engine(memory) as engine:
        datasets = []
        for name, its_sources in found.items():
            progress(f"Reading {name}")
            datasets.append(_loaded(engine, name, its_sources))
        return _search(engine, datasets, progress)


def _loaded(engine: Engine, name: str, sources: Sequence[Source]) -> Dataset:
    try:
        return load_dataset(engine, name, sources)
    except SourceError as error:
        if "connector's" not in str(error):
            raise
        advice = "discover takes --encoding; for a connector's other options, give it a manifest."
        raise SourceError(error.faults, advice) from error


def _search(engine: Engine, datasets: list[Dataset], progress: Callable[[str], object]) -> Proposal:
    rows = {dataset.name: dataset.rows for dataset in datasets}
    keys, references = declared_links(engine, datasets)
    if reason := _too_little(datasets, is_declared=bool(keys or references)):
        return refuse(datasets, Evidence(rows, reason))
    progress("Comparing columns")
    overlaps = Overlaps(engine, datasets)
    aligned = _declared_alignments(overlaps, datasets, keys, references)
    # Tables that foreign keys relate are not left to guessing.
    _, families = connected(keys, datasets)
    related = {(r.resource, r.target) for r in references}
    rejected: list[tuple[float, Rejection]] = []
    for left, right in itertools.combinations(datasets, 2):
        if related & {(left.name, right.name), (right.name, left.name)}:
            continue
        if any(left in family and right in family for family in families):
            continue
        progress(f"Proving keys of {left.name} and {right.name}")
        comparison = Comparison(overlaps, (left, right))
        comparison.search(exhaustive=len(datasets) > 2)
        keys += comparison.keys
        rejected += comparison.rejected
        for pair in aligned_pairs(comparison):
            scores = round(pair.name_score, 2), round(pair.containment, 2)
            aligned[pair.columns] = Alignment(named(pair.columns), *scores)
    rejected.sort(key=lambda each: each[0], reverse=True)
    strongest = [rejection for _, rejection in rejected[:_MOST_REJECTED]]
    if not aligned:
        return refuse(datasets, Evidence(rows, "no columns align", rejected=strongest))
    keys = widest_keys(engine, keys, datasets)
    is_one_type = all(reference.resource == reference.target for reference in references)
    groups = [datasets] if is_one_type else connected(keys, datasets)[1]
    things = [thing_of(overlaps, group, keys, list(aligned)) for group in groups]
    evidence = Evidence(rows, "", rejected=strongest, references=references)
    return propose(things, list(aligned.values()), evidence)


def _too_little(datasets: Sequence[Dataset], is_declared: bool) -> str | None:
    if len(datasets) < 2:
        return "it takes at least two resources"
    for dataset in datasets:
        if dataset.rows < FEWEST_ROWS and not is_declared:
            return f"{dataset.name} has {counted(dataset.rows, 'row')}, and it takes {FEWEST_ROWS}"
        if not dataset.scalars:
            return f"{dataset.name} has only lists and objects, which cannot be keys"
    return None


def _declared_alignments(
    overlaps: Overlaps,
    datasets: Sequence[Dataset],
    keys: Sequence[Key],
    references: Sequence[Reference],
) -> Aligned:
    by_name = {dataset.name: dataset for dataset in datasets}
    pairs = [pair for key in keys for pair in zip(*map(key.columns_in, key.datasets), strict=True)]
    pairs += [
        (by_name[reference.resource].columns[own], by_name[reference.target].columns[theirs])
        for reference in references
        if reference.resource != reference.target
        for own, theirs in zip(reference.columns, reference.target_columns, strict=True)
    ]
    shares = {frozenset(pair.columns): pair.containment for pair in overlaps.pairs}
    return {
        (a, b): Alignment(
            named([a, b]),
            round(likeness(a.name, b.name), 2),
            round(shares.get(frozenset((a, b)), 0), 2),
            declared=True,
        )
        for a, b in pairs
    }
