"""Map a resource's sources to fragment files, reading those of one layout together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import accumulate
from pathlib import Path

import msgspec

from onefold.engine import Engine
from onefold.errors import Fault, SourceError
from onefold.manifest import Manifest
from onefold.mapping.fragments import FragmentQueries
from onefold.mapping.headers import header_faults, obtainable
from onefold.mapping.plan import ROOT, Plan, plan_resource
from onefold.mapping.respelling import Earlier, Respelling
from onefold.mapping.staging import Stage
from onefold.mapping.survey import bad_rows, filtered_vertices, survey, unrouted
from onefold.mapping.user_functions import UserFunctions
from onefold.sources import MOST_FAULTS, Reader, Source, bad_rows_error
from onefold.store import Content, Part, Shape

MOST_LISTED = 10_000
"""Bad rows are all counted, and this many of a batch are listed."""


class Mapped(msgspec.Struct):
    contents: dict[int, Content] = msgspec.field(default_factory=dict)
    """By origin."""
    parts: list[Part] = msgspec.field(default_factory=list)
    bad_rows: list[Fault] = msgspec.field(default_factory=list)
    notices: list[str] = msgspec.field(default_factory=list)
    header: dict[str, None] = msgspec.field(default_factory=dict)


class Mapper(msgspec.Struct, frozen=True):
    engine: Engine
    manifest: Manifest
    functions: UserFunctions
    new_file: Callable[[], Path]
    skip_bad_rows: bool = False

    def map(
        self, plan: Plan, sources: Mapping[int, Source], earlier: Earlier = lambda source: ()
    ) -> Mapped:
        """Map sources, given by the number of their origin."""
        mapped, wanted = Mapped(), plan.columns()
        batches: dict[Hashable, dict[int, Reader]] = defaultdict(dict)
        for origin, source in sources.items():
            reader = source.open(self.engine, wanted)
            batches[type(reader), reader.layout(), id(source.options)][origin] = reader
            mapped.header |= dict.fromkeys(reader.header)
        respelling = Respelling(plan, [list(batch.values()) for batch in batches.values()], earlier)
        for batch in batches.values():
            with self.engine.temporary():
                stage = Stage(list(batch.values()), self.functions)
                self._map_batch(stage, respelling, list(batch), mapped)
        return mapped

    def _map_batch(
        self, stage: Stage, respelling: Respelling, origins: Sequence[int], mapped: Mapped
    ) -> None:
        plan = respelling.plan
        stage.load(plan)
        mapped.notices += [notice for reader in stage.batch for notice in reader.notices]
        respelling.apply_stated(stage)
        first = found = survey(stage, plan)
        able_with = cache(partial(obtainable, plan))
        ables = [able_with(frozenset(seen.found)) for seen in first.files]
        surveyed = zip(stage.batch, first.files, ables, strict=True)
        if faults := [fault for each in surveyed for fault in header_faults(plan, *each)]:
            raise SourceError([*stage.batch[0].bad_rows[:1], *faults[:MOST_FAULTS]])
        spread = plan
        if first.lists:
            spread = plan_resource(self.manifest, plan.resource, first.lists)
            stage.load(spread)
            found = survey(stage, spread)
        before = [0, *accumulate(seen.rows.get(ROOT, 0) for seen in first.files)]
        may_have_faults = respelling.apply_found(stage, spread, found.has_faults)
        bad_table = bad_rows(stage, spread) if may_have_faults else None
        skipped = self._set_aside(stage, bad_table, before, mapped)
        mapped.notices += unrouted(stage, spread) + filtered_vertices(stage, spread)

        queries = FragmentQueries(
            stage, spread, dict(zip(origins, before, strict=False)), bad_table
        )

        def write(shaped: tuple[Shape, str]) -> Part:
            (shape, query), path = shaped, self.new_file()
            return Part(
                path.name, shape, tuple(origins), self.engine.write(query, path, compact=True)
            )

        cells = sum(sum(seen.rows.values()) for seen in found.files) * len(stage.values)
        mapped.parts += [part for part in self.engine.each(write, queries, cells) if part.rows]
        each_file = zip(origins, stage.batch, first.files, ables, skipped, strict=True)
        for origin, reader, seen, able, count in each_file:
            judged = [f for f in plan.expected if f in able or seen.mapped(f.level)]
            named = [name for own, name in plan.source_names.items() if own in seen.found]
            mapped.contents[origin] = Content(
                rows=seen.rows.get(ROOT, 0),
                skipped=count,
                width=queries.width,
                stride=queries.stride,
                has={f.recipe: f in able for f in judged},
                respelt=sorted(stage.respelt),
                faulty=count - len(reader.bad_rows),
                has_header=reader.has_header,
                decimals=respelling.decimals[reader.source],
                filtered=seen.filtered,
                columns=list(dict.fromkeys(named)),
            )

    def _set_aside(
        self, stage: Stage, table: str | None, before: list[int], mapped: Mapped
    ) -> list[int]:
        """Refuse the bad rows of a table and of the readers, or note them and count each file's."""
        faults = [fault for reader in stage.batch for fault in reader.bad_rows]
        counts = [len(reader.bad_rows) for reader in stage.batch]
        if table:
            for file, count in self.engine.rows(f"SELECT _file, count(*) FROM {table} GROUP BY 1"):
                counts[file] += count
            faults += self._placed(stage, table, before)
        faults.sort(key=lambda fault: (fault.file if fault.line else "", fault.line or 0))
        if any(counts) and not self.skip_bad_rows:
            raise bad_rows_error(faults, sum(counts), "--skip-bad-rows sets such rows aside.")
        mapped.bad_rows += faults[:MOST_LISTED]
        return counts

    def _placed(self, stage: Stage, table: str, before: list[int]) -> Iterator[Fault]:
        most = MOST_LISTED if self.skip_bad_rows else MOST_FAULTS
        messages: dict[int, dict[int, str]] = defaultdict(dict)
        for file, row, fault in self.engine.rows(
            f"SELECT * FROM {table} ORDER BY _row LIMIT {most}"
        ):
            messages[file][row - before[file] + 1] = fault
        for file, by_row in messages.items():
            yield from stage.batch[file].faults(by_row)
