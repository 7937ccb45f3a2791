"""Give entities and their references other ids, and merge those that then share one."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import compress, islice
from pathlib import Path
from typing import IO

import msgspec

from onefold.entities.aggregation import aggregated
from onefold.entities.fragments import Entity, to_text
from onefold.entities.lattice import schemata
from onefold.entities.lines import Chunk, reading
from onefold.entities.memory import Memory
from onefold.entities.merging import OnConflict
from onefold.entities.summary import Summary


def rename(
    entities: Path,
    changes: Path,
    output: IO[bytes],
    on_conflict: OnConflict,
    memory: str | int | None,
) -> Summary:
    """Write what `aggregate` wrote to `entities`, with other ids.

    `changes` has a line for each entity: `{}`, or a JSON object of the new id for each old one
    that it has or refers to. Entities whose own id is among those are merged, and come last.
    """
    summary, joined = Summary(), entities.with_suffix(".joined")
    with (
        reading(entities) as chunks,
        changes.open("rb") as changed,
        joined.open("wb") as to_merge,
        Memory(memory).workers(__name__) as workers,
    ):
        tasks = ((chunk, b"".join(islice(changed, len(chunk.numbers)))) for chunk in chunks)
        for alone, members in summary.gather(workers.map(_rename_batch, tasks)):
            output.write(alone)
            to_merge.write(members)
    output.writelines(aggregated(joined, on_conflict, memory, summary))
    return summary


def _rename_batch(task: tuple[Chunk, bytes]) -> tuple[tuple[bytes, bytes], Summary]:
    texts, changes, summary = task[0].split(), task[1].splitlines(), Summary()
    members = []
    for place in compress(range(len(texts)), map(b"{}".__ne__, changes)):
        entity, new_ids = map(msgspec.json.decode, (texts[place], changes[place]))
        is_member = entity["id"] in new_ids
        _rename(entity, new_ids, summary)
        texts[place] = b"" if is_member else to_text([entity])[:-1]
        if is_member:
            members.append(entity)
    alone = list(filter(None, texts))
    summary.written = len(alone)
    return (b"\n".join([*alone, b""]), to_text(members)), summary


def _rename(entity: Entity, new_ids: dict[str, str], summary: Summary) -> None:
    old_id = entity["id"]
    if old_id in new_ids:
        entity["id"] = new_ids[old_id]
        known: Iterable[str] = [old_id, *entity["referents"]]
        entity["referents"] = [other for other in known if other != entity["id"]]
    properties = entity["properties"]
    for name in schemata()[entity["schema"]].references.intersection(properties):
        targets = dict.fromkeys(map(new_ids.get, properties[name], properties[name]))
        if entity["id"] in targets:  # FollowTheMoney's tools stop at those
            del targets[entity["id"]]
            summary.note("reference", "dropped {} of an entity to itself", old_id)
        if targets:
            properties[name] = list(targets)
        else:
            del properties[name]
