"""A commit's resolution of each type, and the crosswalk from records to ids."""

from __future__ import annotations

from collections.abc import Mapping

from onefold.engine import Engine
from onefold.engine.sql import NO_TEXT, literal, select, union_all, with_steps
from onefold.manifest import Manifest
from onefold.resolve.fragments import Fragments
from onefold.resolve.resolution import Resolution
from onefold.resolve.resolving import rules_of, stored_resolution
from onefold.store import Snapshot

_CROSSWALK = {
    "type": NO_TEXT,
    "id": "_id",
    "resource": "_resource",
    "origin": "_name",
    "row": "CAST(_row AS BIGINT)",
    "key": "_record_key",
}


def resolutions_of(engine: Engine, snapshot: Snapshot) -> dict[str, Resolution]:
    commit = snapshot.commit
    fragments = Fragments(engine, Manifest.from_data(commit.manifest), commit, snapshot.path)
    return {
        table.type: stored_resolution(
            fragments, rules_of(fragments, table.type, snapshot.path), snapshot, table
        )
        for table in commit.tables
        if not table.is_edge
    }


def crosswalk(resolutions: Mapping[str, Resolution]) -> str:
    """Each record's `type`, `id`, `resource`, `origin`, `row` and primary `key`, in order.

    `id` is NULL for a record that was dropped, or a `find` row that reached no vertex.
    """
    queries = []
    for name, resolution in resolutions.items():
        fragments, place = resolution.records.fragments, "_seq, _origin, _name, _resource, _row"
        steps = {"identified": resolution.with_ids(resolution.members())}
        found = [f"SELECT {place}, _id FROM identified"]
        for number, (end, parts) in enumerate(resolution.finders.items()):
            steps[f"finding_{number}"] = fragments.select(parts, ())
            matches = resolution.matches(end)
            found.append(
                f"SELECT {place}, _id FROM finding_{number} LEFT JOIN {matches} USING (_seq)"
            )
        steps |= {"records": union_all(found), "primary_keys": fragments.primary_keys()}
        columns = select({"_seq": "_seq"} | _CROSSWALK | {"type": literal(name)})
        query = f"SELECT {columns}\nFROM records LEFT JOIN primary_keys USING (_origin, _row)"
        queries.append(with_steps(steps, query))
    nothing = select(dict.fromkeys(["_seq", *_CROSSWALK], NO_TEXT))
    steps = {"crosswalk": union_all(queries) or f"SELECT {nothing} WHERE FALSE"}
    return with_steps(
        steps, f"SELECT {', '.join(_CROSSWALK)} FROM crosswalk ORDER BY type, _seq, id"
    )
