"""Name the strategy that the findings amount to, and say what a user should know about it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from onefold.discovery.datasets import Dataset
from onefold.discovery.findings import Alignment, Evidence, Strategy
from onefold.discovery.grouping import connected
from onefold.discovery.keys import Key
from onefold.discovery.proposal import Proposal
from onefold.discovery.things import Thing
from onefold.errors import counted, listing

_OWN_KEYS_CONFIDENCE = 0.3
_HASH_CONFIDENCE = 0.1


def refuse(datasets: Sequence[Dataset], evidence: Evidence) -> Proposal:
    notices = [notice for dataset in datasets for notice in dataset.notices]
    return Proposal("no_viable_identity", [], 0, evidence, warnings=notices)


def propose(things: Sequence[Thing], alignments: list[Alignment], evidence: Evidence) -> Proposal:
    first = things[0]
    keys = [key for thing in things for key in thing.keys]
    offered = [key for thing in things for key in thing.further_keys]
    strategy, confidence, reason = _strategy(things, keys)
    identity = [name for thing in things for name in thing.identity().fields]
    columns = []
    if strategy in ("natural", "composite"):
        identity, columns = list(first.identity().branches[0].fields), keys[0].columns
    linked = first.identity(linked=True).declaration(()) if first.further_keys else {}
    return Proposal(
        strategy,
        identity,
        round(confidence, 2),
        replace(evidence, reason=reason, keys=[key.evidence() for key in (*keys, *offered)]),
        columns,
        alignments,
        {
            dataset.name: {c.name: thing.properties[c] for c in dataset.columns.values()}
            for thing in things
            for dataset in thing.datasets
        },
        linked.get("identity_funnel"),
        [warning for thing in things for warning in _warnings(thing)],
        things,
    )


def _strategy(things: Sequence[Thing], keys: Sequence[Key]) -> tuple[Strategy, float, str]:
    datasets = things[0].datasets
    if len(things) > 1:
        reason = "foreign keys relate different things, so each is a vertex type with its own key"
        is_declared = all(d.declared.primary for thing in things for d in thing.own_keys)
        is_sure = is_declared and not any(thing.whole_rows for thing in things)
        return (
            "funnel",
            min([1 if is_sure else _OWN_KEYS_CONFIDENCE, *(k.confidence for k in keys)]),
            reason,
        )
    if keys and len(keys[0].datasets) == len(datasets):
        key = keys[0]
        return "natural" if len(key.parts) == 1 else "composite", key.confidence, key.reason
    if keys:
        is_joined = len(connected(keys, datasets)[1]) == 1
        ceiling = 1 if is_joined else _OWN_KEYS_CONFIDENCE
        confidence = min(ceiling, *(key.confidence for key in keys))
        return "funnel", confidence, "no one key is in all resources, so each key has a branch"
    if things[0].whole_rows:
        return "hash_fallback", _HASH_CONFIDENCE, "no key is shared, and a resource has none"
    return "funnel", _OWN_KEYS_CONFIDENCE, "no key is shared, so each resource keys itself"


def _warnings(thing: Thing) -> Iterator[str]:
    for dataset in thing.datasets:
        yield from dataset.notices
    _, groups = connected(thing.keys, thing.datasets)
    if len(groups) > 1 and (thing.keys or thing.own_keys):
        names = listing(" + ".join(dataset.name for dataset in group) for group in groups)
        yield f"the records of {names} will not converge: a thing in two of them is two vertices"
    for dataset, row in thing.whole_rows.items():
        if not any(dataset in key.datasets for key in thing.keys):
            copies = f" ({row.copies:,} do now)" if row.copies else ""
            yield f"{dataset.name} is keyed by a hash of each row; equal rows may collide{copies}"
    for key in thing.keys:
        yield from _key_warnings(key, thing)


def _key_warnings(key: Key, thing: Thing) -> Iterator[str]:
    for dataset in key.datasets:
        found = key.census.uniqueness[dataset.name]
        subject = f"{dataset.name}: {listing(column.name for column in key.columns_in(dataset))}"
        own = listing(column.name for column in thing.own_keys.get(dataset, ())) or "all its values"
        if found.blanks and dataset in {*thing.own_keys, *thing.whole_rows}:
            yield f"{subject} is blank in {counted(found.blanks, 'row')}; each is keyed by {own}"
        if fused := found.duplicates - found.copies:
            yield f"{subject} repeats in {counted(fused, 'row')}; each joins the earlier one"
    for part, views in zip(key.parts, key.views, strict=False):
        for dataset, view in views.items():
            if view.is_ambiguous and part[dataset].steps:
                yield (
                    f"{dataset.name}: day and month could be swapped in {view.column.name!r}; "
                    f"it is read as {listing(view.formats)}, under which most dates match"
                )
