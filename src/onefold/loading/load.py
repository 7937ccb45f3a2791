"""Decide which sources to read, and map them into origins."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from onefold.engine import Engine
from onefold.errors import Fault, OnefoldError, SourceError, counted, listing, unknown
from onefold.loading.reading import Reading
from onefold.manifest import Manifest
from onefold.mapping.batches import Mapper
from onefold.mapping.fields import digest
from onefold.mapping.headers import absent
from onefold.mapping.plan import Plan, plan_resource
from onefold.mapping.user_functions import UserFunctions
from onefold.sources import Source, find_sources
from onefold.sources.finding import would_find
from onefold.sources.frames import FrameSource
from onefold.store import Commit, Draft, Origin, Part

Progress = Callable[[str], object]

_MANY_SOURCES = 200
_LOCATING = {"name", "resource_name", "regex", "sub_path", "description", "semantics"}


@dataclass(frozen=True)
class Loaded:
    """The origins of the next commit, and the fragments that it gains."""

    origins: tuple[Origin, ...]
    replaced: frozenset[int]
    """Origins that were read whole: any stored fragments of theirs give way to the new ones."""
    grown: frozenset[int]
    """Origins whose stored fragments stay, and gain more."""
    removed: tuple[Origin, ...]
    absent: tuple[Origin, ...]
    """Origins that are kept although their source is not at hand."""
    parts: tuple[Part, ...]
    """The new ones only."""
    recipes: Mapping[str, dict[str, dict[str, str]]]
    """For each mapping that `origins` use, how it fills each type's properties."""
    plans: Mapping[str, Plan]
    rows_read: Mapping[int, int]
    bad_rows: tuple[Fault, ...]
    notices: tuple[str, ...]
    mode: int | None
    """The permission bits that all the files read have in common."""


def load(
    engine: Engine,
    manifest: Manifest,
    reading: Reading,
    draft: Draft,
    progress: Progress,
    remap_only: bool = False,
) -> Loaded:
    """Read what is new or changed; with `remap_only`, only what is now mapped another way."""
    before = draft.commit
    loader = _Loader(engine, manifest, reading, draft, before)
    found = loader.load(progress, remap_only)
    gone = tuple(o for o in before.origins if o.id not in found.origins)
    removed, kept = (gone, ()) if reading.prune or reading.fresh else ((), gone)
    if kept:
        found.notices.append(
            f"kept {counted(len(kept), 'origin')} whose source or resource is gone: "
            f"{listing((origin.name for origin in kept), 5)}; --prune removes such origins"
        )
    origins = tuple(sorted((*found.origins.values(), *kept), key=lambda origin: origin.id))
    recipes = before.recipes | found.recipes
    return Loaded(
        origins=origins,
        replaced=frozenset(found.read),
        grown=frozenset(),
        removed=removed,
        absent=kept,
        parts=tuple(found.parts),
        recipes={origin.mapping: recipes[origin.mapping] for origin in origins},
        plans=loader.plans,
        rows_read={number: found.origins[number].content.rows for number in found.read},
        bad_rows=tuple(found.bad_rows),
        notices=tuple(found.notices),
        mode=None,
    )


@dataclass
class _Found:
    origins: dict[int, Origin] = field(default_factory=dict)
    """Those whose source is at hand."""
    read: list[int] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    recipes: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    bad_rows: list[Fault] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class _Loader:
    def __init__(
        self, engine: Engine, manifest: Manifest, reading: Reading, draft: Draft, before: Commit
    ) -> None:
        for name in reading.inputs:
            if name not in manifest.resources:
                raise OnefoldError(unknown("resource", name, manifest.resources))
        self.manifest = manifest
        self.reading = reading
        self.functions = UserFunctions(reading.allow_modules, manifest.folder)
        self.plans = {name: plan_resource(manifest, r) for name, r in manifest.resources.items()}
        self.mapper = Mapper(
            engine, manifest, self.functions, draft.new_file, reading.skip_bad_rows
        )
        self.stored: dict[str, dict[str, Origin]] = {name: {} for name in self.plans}
        for origin in before.origins:
            self.stored.setdefault(origin.resource, {})[origin.source] = origin
        self.damaged = {
            o for part in before.parts if not draft.is_whole(part.file) for o in part.origins
        }
        self.numbers = itertools.count(max((origin.id for origin in before.origins), default=0) + 1)
        self.loaded = _Found()

    def load(self, progress: Progress, remap_only: bool = False) -> _Found:
        """Read what is new or changed; with `remap_only`, only what is now mapped another way."""
        code = {
            name: [self.functions.fingerprint(module) for module in sorted(plan.modules)]
            for name, plan in self.plans.items()
        }
        for name, sources in self._sources(remap_only).items():
            plan, pending = self.plans[name], {}
            mappings: dict[int, str] = {}
            for source in sources:
                if id(source.options) not in mappings:
                    options = source.options.model_dump(exclude=_LOCATING, exclude_defaults=True)
                    mappings[id(source.options)] = (
                        f"{plan.fingerprint}:{digest((code[name], options))}"
                    )
                mapping, old = mappings[id(source.options)], self.stored[name].get(source.name)
                is_usable = (
                    old
                    and not self.reading.fresh
                    and old.mapping == mapping
                    and old.id not in self.damaged
                )
                if old and is_usable and (same := old if remap_only else _unchanged(old, source)):
                    self.loaded.origins[old.id] = same
                elif old or not remap_only:
                    pending[old.id if old else next(self.numbers)] = (source, mapping)
            if pending:
                progress(f"Reading {name}")
                self._read(plan, pending)
        return self.loaded

    def _sources(self, is_lenient: bool) -> dict[str, list[Source]]:
        found, faults = {}, []
        for name, plan in self.plans.items():
            given = self.reading.inputs.get(name)
            result = find_sources(self.manifest, plan.resource, given, self.reading.connections)
            found[name] = list(result.sources.values())
            faults += [
                Fault(message)
                for connector, message in result.unmatched
                if not any(
                    would_find(connector, source, self.manifest.folder)
                    for source in self.stored[name]
                )
            ]
            if not result.sources and not result.unmatched and not self.stored[name]:
                self.loaded.notices.append(f"resource {name!r} has no connector and no --input")
        if faults and not is_lenient:
            raise SourceError(faults)
        if not any(found.values()) and not any(self.stored.values()) and not is_lenient:
            raise OnefoldError(
                "there is nothing to read; add 'bindings' to the manifest, "
                "or pass --input RESOURCE=FILE"
            )
        return found

    def _read(self, plan: Plan, pending: Mapping[int, tuple[Source, str]]) -> None:
        sources = {number: source for number, (source, _) in pending.items()}
        stamps = {number: source.stamp() for number, source in sources.items()}
        with ThreadPoolExecutor(1) as pool:
            digests = pool.submit(lambda: {n: source.digest() for n, source in sources.items()})
            if len(sources) > _MANY_SOURCES:  # two threads that open files would only take turns
                digests.result()
            mapped = self.mapper.map(plan, sources)
        loaded, name, recipes = self.loaded, plan.resource.name, plan.recipes()
        for number, (source, mapping) in pending.items():
            if source.stamp() != stamps[number]:
                raise SourceError([Fault("changed while it was read; run again", source.label)])
            loaded.origins[number] = Origin(
                number,
                name,
                source.name,
                stamps[number],
                digests.result()[number],
                mapping,
                mapped.contents[number],
                is_frame=isinstance(source, FrameSource),
            )
            loaded.recipes[mapping] = recipes
            if not mapped.contents[number].rows:
                self._note_empty(name, source)
        loaded.read += pending
        loaded.parts += mapped.parts
        loaded.bad_rows += mapped.bad_rows
        loaded.notices += mapped.notices
        self._check_named_fields(plan, mapped.header)

    def _note_empty(self, resource: str, source: Source) -> None:
        old = self.stored[resource].get(source.name)
        # No bytes at all are more often a failed export than a wish to forget everything.
        if (
            old
            and not self.reading.accept_losses
            and old.content.rows
            and (source.stamp() or "").startswith("0:")
        ):
            message = f"is empty; to remove its rows, run 'onefold drop {old.name}'"
            raise SourceError([Fault(message, source.label)])
        self.loaded.notices.append(f"{source.label} has no rows")

    def _check_named_fields(self, plan: Plan, header: Collection[str]) -> None:
        """What a call reads must be in some source of the resource; other names earn a notice."""
        name = plan.resource.name
        origins = {origin.id: origin for origin in self.stored[name].values()} | self.loaded.origins
        verdicts = [origin.content.has for origin in origins.values() if origin.resource == name]
        missing = [
            named
            for named in plan.expected
            if {has[named.recipe] for has in verdicts if named.recipe in has} == {False}
        ]
        if required := [plan.expected[named] for named in missing if named in plan.required]:
            message = f"resource {name!r}: a step reads a column that no source has: "
            raise SourceError([Fault(message + absent(required, header))])
        if missing:
            columns = absent((plan.expected[named] for named in missing), header)
            self.loaded.notices.append(f"resource {name!r}: no source has {columns}")


def _unchanged(origin: Origin, source: Source) -> Origin | None:
    stamp = source.stamp()
    if stamp and (stamp == origin.stamp or source.digest() == origin.digest):
        return replace(origin, stamp=stamp)
    return None
