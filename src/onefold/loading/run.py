"""One run of loading: find the sources, read what changed, and check what would be lost."""

from __future__ import annotations

import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import msgspec

from onefold.engine import Engine
from onefold.errors import Fault
from onefold.loading import guards
from onefold.loading.absence import Absences, as_declared, is_left_alone, settle
from onefold.loading.edits import Edit, edits
from onefold.loading.loaded import Loaded
from onefold.loading.named_fields import check_named_fields
from onefold.loading.pairing import Pairing, pair
from onefold.loading.reading import Reading
from onefold.loading.sightings import Sighting, find_all, sight
from onefold.loading.updates import Agenda, Update, read
from onefold.manifest import Manifest
from onefold.mapping.batches import Mapped, Mapper
from onefold.mapping.plan import Plan, plan_resource
from onefold.mapping.user_functions import UserFunctions
from onefold.store import Commit, Draft, Origin, Part

Progress = Callable[[str], object]


class _ResourceRun(msgspec.Struct):
    """One resource's share of a run."""

    plan: Plan
    stored: list[Origin]
    pairings: list[Pairing] = msgspec.field(default_factory=list)
    updates: list[Update] = msgspec.field(default_factory=list)
    mapped: list[Mapped] = msgspec.field(default_factory=list)
    absent: list[Origin] = msgspec.field(default_factory=list)
    edits: list[Edit] = msgspec.field(default_factory=list)

    @property
    def parts(self) -> list[Part]:
        return [part for mapped in self.mapped for part in mapped.parts]

    @property
    def header(self) -> list[str]:
        return [name for mapped in self.mapped for name in mapped.header]


def load(
    engine: Engine, manifest: Manifest, reading: Reading, draft: Draft, progress: Progress
) -> Loaded:
    """Read what is new or changed since `draft.commit`. Only new files of the draft are written."""
    origins = [as_declared(origin, manifest) for origin in draft.commit.origins]
    stored: dict[str, list[Origin]] = defaultdict(list)
    for origin in origins:
        stored[origin.resource].append(origin)
    runs = {
        name: _ResourceRun(plan_resource(manifest, resource), stored[name])
        for name, resource in manifest.resources.items()
    }
    functions = UserFunctions(reading.allow_modules, manifest.folder)
    for name, sources in find_all(manifest, reading, {} if reading.fresh else stored).items():
        sightings = sight(sources, runs[name].plan, functions, reading.inputs.get(name))
        runs[name].pairings = _paired(sightings, stored[name], manifest, reading)

    pairings = [pairing for run in runs.values() for pairing in run.pairings]
    paired = {pairing.old.id for pairing in pairings if pairing.old}
    missed = [origin for origin in origins if origin.id not in paired]
    absences = settle(missed, [pairing.sighting for pairing in pairings], manifest, reading)
    for name, run in runs.items():
        run.absent = [origin for origin in absences.kept if origin.resource == name]

    mapper = Mapper(engine, manifest, functions, draft.new_file, reading.skip_bad_rows)
    _read_changes(runs.values(), mapper, draft, _stale(draft, manifest, reading), progress)
    for run in runs.values():
        _follow_edits(engine, draft, run, missed)
    absences = absences.without({edit.old.id for run in runs.values() for edit in run.edits})

    losses = list(guards.irreplaceable(absences.removed))
    if not (reading.fresh and _holds_other_schema(draft.commit, manifest)):
        for run in runs.values():
            losses += _losses(engine, manifest, reading, draft, run, absences.removed)
    notices = guards.refuse_or_note(losses, reading.accept_losses)
    for run in runs.values():
        notices += _notices(run)
    return _gathered(runs, absences, draft.commit, notices)


def _paired(
    sightings: Sequence[Sighting], stored: Sequence[Origin], manifest: Manifest, reading: Reading
) -> list[Pairing]:
    """An origin whose file is still there, unread, has not been renamed to a copy of it."""
    found = {sighting.source.name for sighting in sightings}
    candidates = [o for o in stored if o.source in found or not is_left_alone(o, manifest, reading)]
    return pair(sightings, candidates)


def _read_changes(
    runs: Iterable[_ResourceRun], mapper: Mapper, draft: Draft, stale: set[int], progress: Progress
) -> None:
    numbers = itertools.count(max((origin.id for origin in draft.commit.origins), default=0) + 1)
    for run in runs:
        agenda = Agenda(run.plan)
        for pairing in run.pairings:
            number = pairing.old.id if pairing.old else next(numbers)
            agenda.add(number, pairing, is_reusable=number not in stale)
        if agenda.to_read:
            progress(f"Reading {run.plan.resource.name}")
            run.updates, run.mapped = read(mapper, draft, agenda, run.absent)
        run.updates += agenda.unchanged


def _follow_edits(
    engine: Engine, draft: Draft, run: _ResourceRun, missed: Sequence[Origin]
) -> None:
    """An edited file replaces its origin after all."""
    run.edits = list(edits(engine, draft, missed, run.updates, run.parts))
    edited = {edit.update.new.id: edit.old for edit in run.edits}
    run.updates = [replace(u, old=edited.get(u.new.id, u.old)) for u in run.updates]
    replaced = {origin.id for origin in edited.values()}
    run.absent = [origin for origin in run.absent if origin.id not in replaced]


def _stale(draft: Draft, manifest: Manifest, reading: Reading) -> set[int]:
    """The origins whose stored fragments cannot be used."""
    if reading.fresh:
        return {origin.id for origin in draft.commit.origins}
    damaged = (part for part in draft.commit.parts if not draft.is_whole(part.file))
    stale = {number for part in damaged for number in part.origins}
    with_bad_rows = {origin.id for origin in draft.commit.origins if origin.content.skipped}
    if with_bad_rows and draft.commit.manifest.get("schema") != manifest.to_data().get("schema"):
        return stale | with_bad_rows  # another schema may take those rows
    return stale


def _holds_other_schema(commit: Commit, manifest: Manifest) -> bool:
    return bool(commit.manifest) and Manifest.from_data(commit.manifest).name != manifest.name


def _losses(
    engine: Engine,
    manifest: Manifest,
    reading: Reading,
    draft: Draft,
    run: _ResourceRun,
    removed: Sequence[Origin],
) -> Iterator[Fault]:
    plan, updates, stored = run.plan, run.updates, run.stored
    yield from guards.shrunken(updates, stored, plan, run.header)
    yield from guards.overwritten(run.edits)
    yield from guards.filtered_out(updates, stored, manifest.folder)
    yield from guards.vanished_folders(removed, stored, updates, manifest)
    yield from guards.without_key_columns(updates, stored, plan, run.header, manifest.folder)
    if plan.resource.primary_key and not plan.resource.sequence and not reading.fresh:
        yield from guards.out_of_order(engine, draft, updates, run.absent, run.parts)


def _notices(run: _ResourceRun) -> list[str]:
    origins = [*(update.new for update in run.updates), *run.absent]
    if not origins and not run.stored:
        return [f"resource {run.plan.resource.name!r} has no connector and no --input"]
    if not run.mapped:
        return []
    empty = [u.source.label for u in run.updates if u.is_replaced and not u.new.content.rows]
    return [
        *(f"{label} has no rows" for label in empty),
        *dict.fromkeys(notice for mapped in run.mapped for notice in mapped.notices),
        *check_named_fields(run.plan, origins, dict.fromkeys(run.header)),
    ]


def _gathered(
    runs: dict[str, _ResourceRun], absences: Absences, before: Commit, notices: Sequence[str]
) -> Loaded:
    updates = [update for run in runs.values() for update in run.updates]
    rows_read = {u.new.id: u.rows_read for u in updates if u.rows_read is not None}
    origins = sorted((*(u.new for u in updates), *absences.kept), key=lambda origin: origin.id)
    recipes = dict(before.recipes)
    for run in runs.values():
        mappings = {u.new.mapping for u in run.updates if u.new.id in rows_read}
        recipes |= {mapping: run.plan.recipes() for mapping in mappings}
    mapped = [each for run in runs.values() for each in run.mapped]
    return Loaded(
        origins=tuple(origins),
        replaced=frozenset(update.new.id for update in updates if update.is_replaced),
        grown=frozenset(update.new.id for update in updates if update.has_grown),
        removed=tuple(absences.removed),
        absent=tuple(absences.kept),
        parts=tuple(part for each in mapped for part in each.parts),
        recipes={origin.mapping: recipes[origin.mapping] for origin in origins},
        plans={name: run.plan for name, run in runs.items()},
        rows_read=rows_read,
        sources={update.new.id: update.source for update in updates if update.is_replaced},
        bad_rows=tuple(fault for each in mapped for fault in each.bad_rows),
        notices=(*notices, *absences.notices()),
        mode=_common_bits(u.source.mode() for u in updates if u.new.id in rows_read),
    )


def _common_bits(modes: Iterable[int | None]) -> int | None:
    known = [mode for mode in modes if mode is not None]
    return functools.reduce(operator.and_, known) if known else None
