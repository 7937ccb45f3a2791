"""Learn how a changed manifest spells the forgotten, from the rows that it still reads them in.

The store has only digests of the old spelling. So the sources are mapped the old way once more,
and the records that those digests know are sealed as they are spelt now.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from onefold.engine.sql import all_of, column, literal, parquet, with_steps
from onefold.erasure.keeping_out import known_places
from onefold.erasure.sealing import Sealing, with_seals
from onefold.erasure.versions import versions
from onefold.errors import OnefoldError
from onefold.loading import Loaded
from onefold.manifest import Manifest
from onefold.mapping.batches import Mapped, Mapper
from onefold.mapping.fields import MappedField, SourceField, with_inputs
from onefold.mapping.plan import Plan, plan_resource
from onefold.mapping.user_functions import UserFunctions
from onefold.resolve import Fragments, Records
from onefold.sources import Source
from onefold.store import Draft


def relearnt(
    fresh: Fragments,
    draft: Draft,
    erased: str,
    old: Manifest,
    loaded: Loaded,
    functions: UserFunctions,
) -> tuple[str, list[str]]:
    """The file of erasures for a run's `fresh` fragments, and notices of what it may miss."""
    if old is fresh.manifest:
        return erased, []
    engine = fresh.engine
    query = f"SELECT DISTINCT type FROM {parquet([draft.path(erased)])}"
    types = {name for (name,) in engine.rows(query)} & {*old.vertices} & {*fresh.manifest.vertices}
    mapper = Mapper(engine, old, functions, draft.new_file, skip_bad_rows=True)
    gone: dict[str, list[str]] = {}
    notices = []
    for resource in sorted(old.resources.keys() & loaded.plans.keys()):
        was, now = plan_resource(old, old.resources[resource]), loaded.plans[resource]
        respelt = [name for name in types if _key_fields(was, name) != _key_fields(now, name)]
        sources = {
            origin.id: loaded.sources[origin.id]
            for origin in loaded.origins
            if origin.resource == resource and origin.id in loaded.sources
        }
        if not (respelt and sources):
            continue
        earlier = _as_before(mapper, was, fresh, sources)
        if len(earlier.origins) < len(sources):
            notices.append(
                f"resource {resource!r} fills keys in a new way, and could not be read the old "
                "way; if that changes their letters or digits, repeat the requests to forget"
            )
        places = known_places(earlier, draft, erased)
        for name in respelt:
            gone.setdefault(name, []).append(_same_records(earlier, fresh, was, now, name, places))

    whole, seals = _with_staying(fresh, draft, loaded), []
    for name, queries in gone.items():
        records = Records(whole, whole.manifest.vertices[name])
        is_gone = " OR ".join(f"_seq IN ({each})" for each in queries)
        theirs = versions(records, records.parts(), where=is_gone)
        seals += Sealing(records, theirs).queries()
    return with_seals(engine, draft, erased, seals) if seals else erased, notices


def _key_fields(plan: Plan, name: str) -> list[dict[str, MappedField]]:
    """How each step that makes a type fills its key fields."""
    return [
        {field: slot.fields[field] for field in slot.vertex.key_fields if field in slot.fields}
        for slot in plan.slots
        if slot.vertex.name == name
    ]


def _as_before(
    mapper: Mapper, plan: Plan, fresh: Fragments, sources: Mapping[int, Source]
) -> Fragments:
    """The old plan's fragments, of those sources that give it as many rows again."""
    origins = {origin.id: origin for origin in fresh.origins}
    try:
        mapped = mapper.map(plan, sources)
    except OnefoldError:  # as where a column was renamed
        mapped = Mapped()
    alike = [
        replace(origins[number], content=content, mapping="")
        for number, content in mapped.contents.items()
        if content.rows == origins[number].content.rows
    ]
    recipes, parts = {"": plan.recipes()}, tuple(mapped.parts)
    commit = replace(fresh.commit, origins=tuple(alike), recipes=recipes, parts=parts)
    return replace(fresh, manifest=mapper.manifest, commit=commit)


def _same_records(
    earlier: Fragments, fresh: Fragments, was: Plan, now: Plan, name: str, places: str
) -> str:
    """A query for the `_seq` of the fresh records that stood at some earlier `places`.

    A step must still read the columns that it made its key from, and say the same in all else.
    """
    old, new = ([s for s in plan.slots if s.vertex.name == name] for plan in (was, now))
    tests = ["FALSE"]
    for a, b in zip(old, new, strict=False):
        old_keys = _key_fields(was, name)[a.number].values()
        if _columns(old_keys) <= _columns(b.fields.values()):
            same = [column(field) for field, way in a.fields.items() if b.fields.get(field) == way]
            equal = [f"old.{each} IS NOT DISTINCT FROM new.{each}" for each in same]
            tests.append(all_of([f"_step = {a.number}", *equal]))
    steps = {}
    for side, fragments in (("old", earlier), ("new", fresh)):
        fields = fragments.manifest.vertices[name].fields
        stored = fragments.stored(fragments.of_vertex(name, "write"), fields)
        steps[side] = f"SELECT *, _at // _width AS _step FROM ({stored})"
    query = f"""
        SELECT new._seq FROM old JOIN new USING (_origin, _row, _step)
        JOIN {places} AS known
          ON known._origin = old._origin AND known._row = old._row AND known._at = old._at
        WHERE _type = {literal(name)} AND old._at % old._width = new._at % new._width
          AND ({" OR ".join(f"({test})" for test in tests)})"""
    return f"SELECT * FROM {fresh.engine.table('respelt', with_steps(steps, query))}"


def _columns(fields: Collection[MappedField]) -> set[str]:
    return {field.name for field in with_inputs(fields) if isinstance(field, SourceField)}


def _with_staying(fresh: Fragments, draft: Draft, loaded: Loaded) -> Fragments:
    """With the stored fragments that stay, since one of those may share an identifier."""
    staying = {origin.id for origin in loaded.origins} - loaded.replaced
    stored = [
        replace(part, origins=held, stale=part.rows)
        for part in draft.commit.parts
        if (held := tuple(number for number in part.origins if number in staying))
    ]
    return replace(fresh, commit=replace(fresh.commit, parts=(*stored, *fresh.commit.parts)))
