"""Work out the next commit. `ingest` and `drop` then make it; `plan` and `inspect` only look."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from onefold.engine import Engine
from onefold.engine.sql import literal, union_all
from onefold.errors import StoreError, counted, listing
from onefold.fold.graph import fold_graph, records_of
from onefold.graph import stored
from onefold.graph.loading import Loaded, Loader, Progress, Reading
from onefold.graph.summary import Summary, summarise
from onefold.identity.linking import has_links
from onefold.identity.moves import moved_ids, moves
from onefold.identity.records import Records
from onefold.manifest import Manifest
from onefold.manifest.changes import rekey_reason
from onefold.mapping.fields import digest
from onefold.store import Commit, Draft, Origin

REMAPPED = "its key fields are filled in another way"


class Revision:
    def __init__(
        self,
        engine: Engine,
        draft: Draft,
        manifest: Manifest | None,
        fresh: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self.engine = engine
        self.draft = draft
        self.before = Commit() if fresh else draft.commit
        self.old = stored.stored_manifest(self.before)
        self.manifest = manifest or self.old
        self.progress = progress or (lambda message: None)
        self.loaded = Loaded()
        self.removed: list[Origin] = []
        self.after = self.before
        self.records: dict[str, Records] = {}
        self.moves: dict[str, str] = {}
        """For each type whose ids may have moved, a table that follows them."""
        self.moved = 0

    def refuse_other_schema(self) -> None:
        if self.before.id and self.old.name != self.manifest.name:
            raise StoreError(
                f"the store holds the schema {self.old.name!r}, and this manifest is for "
                f"{self.manifest.name!r}; give it its own folder with --store, or replace all "
                "that is stored with --fresh"
            )

    def rekeyed_types(self) -> dict[str, str]:
        """The stored types whose identity the manifest changes, and how."""
        was, held = self.old.vertices, {part.shape.source.type for part in self.before.parts}
        return {
            name: reason
            for name, vertex in self.manifest.vertices.items()
            if name in was and name in held and (reason := rekey_reason(was[name], vertex))
        }

    def load(self, reading: Reading, prune: bool = False, remap_only: bool = False) -> None:
        loader = Loader(self.engine, self.manifest, reading, self.draft, self.before)
        self.loaded = loader.load(self.progress, remap_only)
        absent = [o for o in self.before.origins if o.id not in self.loaded.origins]
        if prune:
            self.removed = absent
            return
        stored.require_key_fields(self.before, absent, loader.plans, self.old, self.manifest)
        if absent:
            self.loaded.notices.append(
                f"kept {counted(len(absent), 'origin')} whose source or resource is gone: "
                f"{listing((origin.name for origin in absent), 5)}; --prune removes such origins"
            )

    def fold(self) -> None:
        before, loaded, draft = self.before, self.loaded, self.draft
        removed = {origin.id for origin in self.removed}
        origins = {o.id: o for o in before.origins if o.id not in removed} | loaded.origins
        kept = stored.parts_without(self.engine, draft, before.parts, removed | set(loaded.read))
        manifest = stored.with_leftover_types(self.manifest, self.old, origins.values(), kept)
        mappings = {origin.mapping for origin in origins.values()}
        after = Commit(
            manifest=manifest.to_data(),
            origins=tuple(origins.values()),
            recipes={m: r for m, r in (before.recipes | loaded.recipes).items() if m in mappings},
            parts=(*kept, *loaded.parts),
        )
        stored.require_lookup_keys(kept, origins, self.old, manifest)
        for part in kept:
            draft.path(part.file)  # refuses a damaged file that nothing replaced
        self.records = records_of(self.engine, manifest, after, draft.path)
        for records in list(self.records.values())[:1]:
            stored.check_stored_values(records.fragments, kept, self.old, manifest)
        whole = [t for t in before.tables if all(map(draft.is_whole, (t.file, *t.extras.values())))]
        tables = fold_graph(self.engine, manifest, self.records, draft, whole, self.progress)
        self.after = replace(after, id=digest([table.file for table in tables]), tables=tables)
        self._follow_ids()

    def remapped_keys(self) -> list[str]:
        """The types whose key fields a resource now fills in another way."""
        earlier = {origin.id: self.before.recipes[origin.mapping] for origin in self.before.origins}
        changed = {
            (name, field)
            for number in self.loaded.read
            for name, now in self.loaded.recipes[self.loaded.origins[number].mapping].items()
            if (was := earlier.get(number, {}).get(name))
            for field in (*was, *now)
            if was.get(field) != now.get(field)
        }
        readings = {origin.id: origin.reading for origin in self.before.origins}
        read_otherwise = {
            name
            for number, now in self.loaded.origins.items()
            if readings.get(number, now.reading) != now.reading
            for name in earlier[number]
        }
        return [
            name
            for name, vertex in self.manifest.vertices.items()
            if name in read_otherwise or any((name, f) in changed for f in vertex.primary_fields)
        ]

    def _follow_ids(self) -> None:
        before, draft = self.before, self.draft
        suspects = {*self.rekeyed_types(), *self.remapped_keys()}
        suspects |= {name for name, each in self.records.items() if has_links(each.vertex)}
        refolded = [
            t.source for t in self.after.tables if t.target is None and t not in before.tables
        ]
        types = [name for name in refolded if name in suspects and name in self.old.vertices]
        id_map = before.id_map if before.id_map and draft.is_whole(before.id_map) else None
        if types and all(map(draft.is_whole, before.files)):
            self.progress("Following ids")
            old = records_of(self.engine, self.old, before, draft.path)
            for name in types:
                with self.engine.expecting(old[name].cells):
                    self.moves[name] = moves(old[name], self.records[name], self._same_rows())
            rows = union_all(
                f"SELECT {literal(name)} AS type, * FROM ({moved_ids(table)})"
                for name, table in self.moves.items()
            )
            self.moved = self.engine.count(f"(SELECT DISTINCT type, old_id FROM ({rows}))")
            if self.moved:
                self.engine.write(rows, path := draft.new_file())
                id_map = path.name
        self.after = replace(self.after, id_map=id_map)

    def _same_rows(self) -> Collection[int]:
        """The origins whose rows stand where they stood."""
        now = {origin.id: origin for origin in self.after.origins}
        return {
            old.id
            for old in self.before.origins
            if (new := now.get(old.id))
            and (new.digest, new.content.rows) == (old.digest, old.content.rows)
            and (old.digest or old.id not in self.loaded.read)
        }

    def refuse_rekey(self, reasons: dict[str, str]) -> None:
        if reasons:
            changes = "".join(f"\n  {name}: {reason}" for name, reason in reasons.items())
            raise StoreError(
                f"this manifest changes an identity, so stored ids can move:{changes}\n"
                "'onefold plan' shows the effect, and 'ingest --rekey' makes the change."
            )

    def moved_by_mapping(self) -> dict[str, str]:
        """The types whose ids did move because their keys are now computed another way."""
        return {
            name: REMAPPED
            for name in self.remapped_keys()
            if name in self.moves and self.engine.count(f"({moved_ids(self.moves[name])})")
        }

    def summary(self) -> Summary:
        loaded = self.loaded
        read = [loaded.origins[number].name for number in loaded.read]
        removed = [origin.name for origin in self.removed]
        return summarise(self.after, read, removed, self.moved, loaded.bad_rows, loaded.notices)
