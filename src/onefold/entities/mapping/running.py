"""Run a mapping: `map` and `map-csv`."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from onefold.entities.lines import File
from onefold.entities.memory import Memory
from onefold.entities.output import writing
from onefold.entities.summary import Summary
from onefold.entities.workers import collector_paused
from onefold.files import StrPath, refuse_to_replace


def map_sources(
    mapping: StrPath,
    output: File,
    *,
    dataset: str | None = None,
    sign: bool = True,
    encoding: str | None = None,
    memory: str | int | None = None,
) -> Summary:
    """Write the fragments that a mapping makes of the files and tables that it names."""
    return _run(Path(mapping), None, output, dataset, sign, encoding, memory)


def map_csv(
    mapping: StrPath,
    rows: File,
    output: File,
    *,
    dataset: str | None = None,
    sign: bool = True,
    encoding: str | None = None,
    memory: str | int | None = None,
) -> Summary:
    """Offer each row of a CSV file to every query of a mapping, and write the fragments."""
    return _run(Path(mapping), rows, output, dataset, sign, encoding, memory)


def _is_large(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > 2**20


def _run(
    mapping: Path,
    rows: File | None,
    output: File,
    dataset: str | None,
    sign: bool,
    encoding: str | None,
    memory: str | int | None,
) -> Summary:
    summary = Summary()
    workers, for_engine = Memory(memory).beside_engine("onefold.entities.mapping.mapper")
    with workers, writing(output) as file:
        if isinstance(rows, str | PathLike) and _is_large(Path(rows)):
            workers.start()
        # These take as long to load as the workers take to start, and `aggregate` needs none.
        with collector_paused():
            from onefold.engine import Engine
            from onefold.entities.mapping import collisions, tables
            from onefold.entities.mapping.mapper import RowMapper
            from onefold.entities.mapping.model import read_with_includes
            from onefold.entities.mapping.planning import plan_queries
            from onefold.manifest.schema import FUNNEL_PLACEHOLDERS

        document, mapping_files = read_with_includes(mapping)
        queries = plan_queries(document, mapping, dataset, needs_source=rows is None)
        named = (file for query, _ in queries for file in tables.local_files(query))
        refuse_to_replace(output, [*mapping_files, rows, *named])
        watched = collisions.may_collide(plan for _, plan in queries)
        with Engine(for_engine) as engine:
            keys = engine.scratch / "keys.jsonl"
            with keys.open("wb") as key_file:
                for job in [[query] for query in queries] if rows is None else [queries]:
                    plans = [plan for _, plan in job]
                    names = list(dict.fromkeys(name for plan in plans for name in plan.columns))
                    source = job[0][0] if rows is None else rows
                    mapper = RowMapper(plans, names, sign, watched, FUNNEL_PLACEHOLDERS)
                    with engine.temporary():
                        for table in tables.load_tables(engine, source, names, encoding):
                            batches = tables.row_batches(engine, table, len(names))
                            for lines, listed in summary.gather(workers.map(mapper, batches)):
                                file.write(lines)
                                key_file.write(listed)
            if keys.stat().st_size:
                collisions.report_collisions(engine, keys, summary)
    return summary
