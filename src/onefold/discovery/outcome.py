"""Name the strategy that the findings amount to, and say what a user should know about it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from onefold.discovery.findings import Alignment, Evidence, Strategy
from onefold.discovery.modelling.grouping import Blueprint
from onefold.discovery.modelling.things import Thing
from onefold.discovery.proposal import Proposal
from onefold.discovery.proving.keys import ProvenKey, families
from onefold.discovery.reading.extracts import Extract
from onefold.errors import counted, listing

_TYPES_CONFIDENCE = 0.7
_OWN_KEYS_CONFIDENCE = 0.3
_HASH_CONFIDENCE = 0.1


def refuse(extracts: Sequence[Extract], evidence: Evidence) -> Proposal:
    notices = [notice for extract in extracts for notice in extract.notices]
    return Proposal("no_viable_identity", [], 0, evidence, warnings=notices)


def propose(
    proposed: Blueprint, linked: Blueprint | None, alignments: list[Alignment], evidence: Evidence
) -> Proposal:
    things = proposed.things
    keys = [key for thing in things for key in thing.keys]
    offered = [key for thing in linked.things for key in thing.keys] if linked else []
    offered = [key for key in offered if key.columns not in [each.columns for each in keys]]
    strategy, confidence, reason = _strategy(proposed, keys)
    identity = [name for thing in things for name in thing.identity().fields]
    if len(things) == 1 and any(key.may_repeat for key in keys):
        identity = [
            name for each in things[0].identity().branches[: len(keys)] for name in each.fields
        ]
    columns = []
    if strategy in ("natural", "composite"):
        identity, columns = list(things[0].identity().branches[0].fields), keys[0].columns
    evidence = replace(
        evidence,
        reason=reason,
        keys=[key.evidence() for key in (*keys, *offered)],
        references=[pointer.reference() for pointer in proposed.pointers],
        link_tables=[extract.name for extract in proposed.link_tables],
    )
    field_maps = {
        extract.name: {c.name: p for c, p in thing.properties.items() if c.resource == extract.name}
        for thing in things
        for extract in thing.extracts
    }
    warnings = [notice for extract in proposed.link_tables for notice in extract.notices]
    warnings += [warning for thing in things for warning in _warnings(thing)]
    return Proposal(
        strategy,
        identity,
        round(confidence, 2),
        evidence,
        columns,
        alignments,
        field_maps,
        _linked_funnel(linked) if linked else None,
        warnings,
        proposed,
        linked,
    )


def _linked_funnel(blueprint: Blueprint) -> dict[str, Any]:
    fullest = max(blueprint.things, key=lambda thing: sum(k.may_repeat + 0.1 for k in thing.keys))
    return {"branches": [branch.declaration() for branch in fullest.identity().branches]}


def _strategy(blueprint: Blueprint, keys: Sequence[ProvenKey]) -> tuple[Strategy, float, str]:
    things = blueprint.things
    extracts, weakest = things[0].extracts, min((key.confidence for key in keys), default=1)
    if len(things) > 1 or blueprint.link_tables:
        reason = "the resources describe different things, so each is a type with its own key"
        is_declared = all(e.declared.primary for thing in things for e in thing.own_keys)
        ceiling = 1 if is_declared else _TYPES_CONFIDENCE
        if any(thing.whole_rows for thing in things):
            ceiling = _OWN_KEYS_CONFIDENCE
        return "funnel", min(weakest, ceiling), reason
    if any(key.may_repeat for key in keys):
        reason = "identifiers repeat, so the rows that share one are one thing"
        return "funnel", weakest, reason + ("; the most trusted comes first" if keys[1:] else "")
    if keys and len(keys[0].extracts) == len(extracts):
        key = keys[0]
        return "natural" if len(key.parts) == 1 else "composite", key.confidence, key.reason
    if keys:
        ceiling = 1 if len(families(keys, extracts)) == 1 else _OWN_KEYS_CONFIDENCE
        reason = "no one key is in all resources, so each key has a branch"
        return "funnel", min(ceiling, weakest), reason
    if things[0].whole_rows:
        reason = "no key is shared, and a resource has none" if extracts[1:] else "it has no key"
        return "hash_fallback", _HASH_CONFIDENCE, reason
    return "funnel", _OWN_KEYS_CONFIDENCE, "no key is shared, so each resource keys itself"


def _warnings(thing: Thing) -> Iterator[str]:
    for extract in thing.extracts:
        yield from extract.notices
        if left_out := [name for name, c in extract.columns.items() if c not in thing.properties]:
            yield f"{extract.name}: left out, as they describe its events: {listing(left_out)}"
    for extract, rows in thing.unkeyed.items():
        yield f"{extract.name}: no vertex is made of {counted(rows, 'row')} without an identifier"
    groups = families(thing.keys, thing.extracts)
    if len(groups) > 1 and (thing.keys or thing.own_keys):
        names = listing(" + ".join(extract.name for extract in group) for group in groups)
        yield f"the records of {names} will not converge: a thing in two of them is two vertices"
    for extract, row in thing.whole_rows.items():
        if not any(extract in key.extracts for key in thing.keys):
            copies = f" ({row.copies:,} do now)" if row.copies else ""
            yield f"{extract.name} is keyed by a hash of each row; equal rows may collide{copies}"
    for key in thing.keys:
        yield from _key_warnings(key, thing)


def _key_warnings(key: ProvenKey, thing: Thing) -> Iterator[str]:
    name = thing.properties[key.columns_in(key.extracts[0])[0]]
    if junk := key.ignored:
        yield f"{name!r} ignores {listing(junk)} as junk; take a real value out of its 'ignore'"
    if key.busiest:
        yield (
            f"{name!r} has values on many devices, and {key.busiest!r} on most; each is taken for"
            " one person, so add any that is junk to its 'ignore'"
        )
    for extract in () if key.may_repeat else key.extracts:
        found = key.census.uniqueness[extract]
        subject = f"{extract.name}: {listing(column.name for column in key.columns_in(extract))}"
        own = listing(column.name for column in thing.own_keys.get(extract, ())) or "all its values"
        if found.blanks and extract in {*thing.own_keys, *thing.whole_rows}:
            yield f"{subject} is blank in {counted(found.blanks, 'row')}; each is keyed by {own}"
        if fused := found.duplicates - found.copies:
            yield f"{subject} repeats in {counted(fused, 'row')}; each joins the earlier one"
    pairs = (pair for candidate in key.candidates for pair in candidate.parts)
    derived = [each.column for part in key.parts for each in part.values() if each.calls]
    for view in dict.fromkeys(view for pair in pairs for view in (pair.left, pair.right)):
        if view.formats and len(view.shape.date_readings) > 1 and view.column in derived:
            yield (
                f"{view.column.resource}: day and month could be swapped in {view.column.name!r}; "
                f"it is read as {listing(view.formats)}, under which most dates match"
            )
