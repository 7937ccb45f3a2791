"""Vertex steps and routers, written again so that each fills what it did and its new keys."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from onefold.manifest import RouterStep, TransformStep, VertexStep
from onefold.manifest.pipeline import NO_FIELD, When
from onefold.union.draft import NewType, OldStep, Recipe, unused


@dataclass(eq=False)
class NewPart:
    """What one new step does for one type: the work of one old step, or of a router's members."""

    uses: list[OldStep]
    computed: dict[str, str] = field(default_factory=dict)
    """The field that holds each derived key."""

    @property
    def group(self) -> NewType:
        return self.uses[0].member.group

    @property
    def fills(self) -> dict[str, str]:
        return {name: c for use in self.uses for name, c in use.fills.items()} | self.computed


@dataclass(eq=False)
class NewStep:
    written: VertexStep | RouterStep
    role: str | None
    parts: dict[NewType, NewPart] = field(default_factory=dict)


def _mapping(use: OldStep) -> dict[str, str]:
    """What a step's `from` must hold, before any derived key."""
    mapped = use.member.renamed(tuple(use.step.from_))
    return {name: c for name, c in use.fills.items() if name != c or name in mapped}


def _is_changed(use: OldStep) -> bool:
    member = use.member
    return len(member.group.members) > 1 or any(a != b for a, b in member.properties.items())


def arrange(uses: Sequence[OldStep], may_share: bool) -> list[NewStep]:
    """The steps that one level needs. A router splits where its members cannot share a part."""
    arranged: dict[int, list[NewStep]] = defaultdict(list)
    for use in uses:
        group, steps = use.member.group, arranged[id(use.written)]
        for step in steps:
            part = step.parts.get(group)
            if not part or (may_share and all(_can_share(use, u, uses) for u in part.uses)):
                break
        else:
            steps.append(step := NewStep(use.written, use.written.role))
        step.parts.setdefault(group, NewPart([])).uses.append(use)
    return [step for steps in arranged.values() for step in steps]


def _can_share(one: OldStep, other: OldStep, level: Sequence[OldStep]) -> bool:
    def manner(use: OldStep) -> object:
        gated = {name: recipe for name, recipe in use.derived.items() if recipe.when}
        replaced = use.derived.keys() & {*one.fills, *other.fills}
        return _mapping(use), use.step.lookup_only, use.find, gated, replaced

    # A column that only one of them takes is hidden from the other's rows, so nothing else
    # may need it there.
    hidden = one.fills.keys() ^ other.fills.keys()
    needed = {*_mapping(one).values(), *(getattr(u.written, "type_field", "") for u in level)}
    needed.update(c for u in level if u.written is not one.written for c in u.columns.values())
    heads = {column.partition(".")[0] for column in needed}
    return manner(one) == manner(other) and not hidden & (needed | heads)


class LevelWriter:
    """Writes the vertex steps of one level, and the transforms that they need."""

    def __init__(
        self, steps: Sequence[NewStep], outputs: Collection[str], stays_open: bool
    ) -> None:
        self.outputs, self.stays_open = outputs, stays_open
        self.makers = Counter(group for step in steps for group in step.parts)
        parts = [(step, part) for step in steps for part in step.parts.values()]
        self.taken = {*outputs, *(c for _, p in parts for u in p.uses for c in u.columns.values())}
        self.transforms = [t for step, part in parts for t in self.derivations(step, part)]
        self.transforms += [t for step, part in parts for t in self.masks(step, part)]

    def derivations(self, step: NewStep, part: NewPart) -> Iterator[TransformStep]:
        # Each part has fields of its own: a transform's output fills every property of its name,
        # and a call that does not run leaves a source's column of that name in place.
        calls: list[tuple[str, Recipe, list[str]]] = []
        for use in part.uses:
            for name, recipe in use.derived.items():
                if name not in part.computed:
                    part.computed[name] = unused(f"{part.group.name}__{name}", self.taken)
                same = (values for n, r, values in calls if (n, r) == (name, recipe))
                if (values := next(same, None)) is None:
                    calls.append((name, recipe, values := []))
                values += use.values
        for name, recipe, values in calls:
            call = recipe.call.but(output=(part.computed[name],))
            yield TransformStep(call=call, when=recipe.when or _guard(step, values))

    def masks(self, step: NewStep, part: NewPart) -> Iterator[TransformStep]:
        """Hide from each member's rows the columns that only its fellows in the part take."""
        for use in part.uses:
            fills = use.fills
            hidden = [
                name for name in part.fills if name not in fills and name not in part.computed
            ]
            if hidden:
                rename = {name: unused(f"unused__{name}", self.taken) for name in hidden}
                yield TransformStep(rename=rename, when=_guard(step, use.values))

    def write(self, step: NewStep) -> VertexStep | RouterStep:
        written, parts = step.written, list(step.parts.values())
        if isinstance(written, VertexStep):
            (use,) = parts[0].uses
            written = written.but(vertex=parts[0].group.name, role=step.role, find=use.find)
            if not _is_changed(use):
                return written
            (mapping,), keep = self.extraction(parts, may_limit=True)
            return written.but(from_=mapping, keep_fields=keep, extraction_scope="full")
        may_limit = written.type_map_only or not self.stays_open
        mappings, keep = self.extraction(parts, may_limit)
        is_common = all(mapping == mappings[0] for mapping in mappings)
        by_type = {p.group.name: m for p, m in zip(parts, mappings, strict=True) if m}
        lookups = tuple(part.group.name for part in parts if part.uses[0].step.lookup_only)
        return written.but(
            role=step.role,
            type_map={v: p.group.name for p in parts for use in p.uses for v in use.values},
            type_map_only=True,
            vertex_types=None,
            from_=mappings[0] if is_common else {},
            vertex_from_map={} if is_common else by_type,
            keep_fields=keep,
            extraction_scope="full",
            lookup_only=written.lookup_only is True or lookups or False,
            find={p.group.name: p.uses[0].find for p in parts if p.uses[0].find},
        )

    def extraction(
        self, parts: Sequence[NewPart], may_limit: bool
    ) -> tuple[list[dict[str, str]], tuple[str, ...] | None]:
        """Each part's `from`, and their common `keep_fields`, that fill just what they should."""
        mappings = [_mapping(part.uses[0]) | part.computed for part in parts]
        strays = [[n for n in part.group.vertex.fields if n not in part.fills] for part in parts]
        keep = None
        if any(self.makers[part.group] > 1 for part in parts) or (may_limit and any(strays)):
            named = (n for p, m in zip(parts, mappings, strict=True) for n in p.fills if n not in m)
            keep = tuple(dict.fromkeys(named))
        reached = {*self.outputs, *(keep or ())}
        for mapping, names in zip(mappings, strays, strict=True):
            mapping.update({n: NO_FIELD for n in names if keep is None or n in reached})
        return mappings, keep


def _guard(step: NewStep, values: Collection[str]) -> When | None:
    if not isinstance(step.written, RouterStep):
        return None
    return When(field=step.written.type_field, in_=tuple(sorted(values)))
