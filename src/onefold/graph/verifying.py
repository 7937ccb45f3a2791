"""Check a whole store: each file against its checksum, and the graph against a fresh fold."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from os import utime
from pathlib import Path

from onefold.engine import Engine
from onefold.errors import counted, listing
from onefold.files import pieces
from onefold.index import damaged_indexes
from onefold.revision import CommitProposal, revise
from onefold.store import FORMAT, Commit, Draft, Origin, Snapshot, StoredTable, feed, tiers, trial
from onefold.store.snapshots import checksum_read_again


@dataclass(frozen=True)
class DamagedFile:
    path: str
    holds: str
    needs_backup: bool
    """Whether nothing else can bring it back."""
    remedy: str


@dataclass(frozen=True)
class Verification:
    commit: int
    files: int
    damaged: list[DamagedFile]
    differences: list[str] | None
    """From a fresh fold. None if there was none: the store is damaged, or of an earlier format."""

    @property
    def is_sound(self) -> bool:
        return not self.damaged and not self.differences


def verified(engine: Engine, snapshot: Snapshot) -> Verification:
    commit = snapshot.commit
    files = sorted(commit.files)
    with ThreadPoolExecutor() as pool:
        is_sound = list(pool.map(lambda file: _is_sound(snapshot, file), files))
    damaged = [_damaged(snapshot, f) for f, sound in zip(files, is_sound, strict=True) if not sound]
    differences = None
    if not damaged and commit.format == FORMAT:  # an earlier format was folded by other rules
        with trial(snapshot) as draft:
            differences = list(_differences(engine, draft))
    damaged += map(_removed_index, damaged_indexes(snapshot))
    return Verification(commit.number, len(files), damaged, differences)


def _is_sound(snapshot: Snapshot, file: str) -> bool:
    path = snapshot.data / file
    with suppress(OSError):
        if checksum_read_again(path) == snapshot.commit.checksums[file]:
            return True
    # Other commands trust a file that looks untouched, so ingest would not rebuild this one.
    with suppress(OSError):
        for piece in pieces(path):
            utime(piece)
    return False


def _damaged(snapshot: Snapshot, file: str) -> DamagedFile:
    commit, path = snapshot.commit, str(snapshot.data / file)
    numbers = {number for part in commit.parts if part.file == file for number in part.origins}
    if origins := [origin for origin in commit.origins if origin.id in numbers]:
        holds = f"what {listing(origin.name for origin in origins)} said"
        if gone := [origin.name for origin in origins if _is_gone(commit, origin)]:
            remedy = f"restore a backup, or give {listing(gone)} to 'onefold ingest' again"
            return DamagedFile(path, holds, True, remedy)
        return DamagedFile(path, holds, False, "'onefold ingest' rebuilds it from the sources")
    for table in commit.tables:
        if file in table.files and all(file != tier.file for tier in table.tiers.get("ids", ())):
            if any(file == tier.file for tier in table.feed):
                remedy = "'onefold ingest' starts the change feed anew"
                return DamagedFile(path, f"the changes of {_label(table)}", False, remedy)
            remedy = "'onefold ingest' rebuilds it"
            return DamagedFile(path, f"the graph's {_label(table)}", False, remedy)
    holds = {commit.decisions: "decisions", commit.erased: "erasures"}.get(file, "ids' history")
    return DamagedFile(path, f"the {holds}", True, "no source can rebuild it; restore a backup")


def _is_gone(commit: Commit, origin: Origin) -> bool:
    """Tables and addresses are taken to be where they were."""
    is_local = origin.is_file and "://" not in origin.source
    return origin.is_frame or (is_local and not Path(commit.folder, origin.source).exists())


def _removed_index(folder: Path) -> DamagedFile:
    shutil.rmtree(folder, ignore_errors=True)
    remedy = "delete it" if folder.exists() else "it was removed"
    return DamagedFile(str(folder), "an index", False, f"{remedy}, and is built again when needed")


def _differences(engine: Engine, draft: Draft) -> Iterator[str]:
    proposal = replace(CommitProposal.unchanged("verify", draft.commit), afresh=True)
    for fresh in revise(engine, draft, proposal).after.tables:
        stored, label = draft.commit.table(fresh.key), _label(fresh)
        if stored is None:
            yield f"{label}: the store lacks it"
            continue
        was, now = (tiers.relation_of(draft, table) for table in (stored, fresh))
        key = tiers.key_of(fresh)
        changes = feed.differences(engine, was, now, key, stored.columns, fresh.columns)
        if rows := engine.count(changes):
            yield f"{label}: a fresh fold differs in {counted(rows, 'row')}"
        for name in sorted(stored.counts.keys() | fresh.counts.keys()):
            kept, found = (table.counts.get(name) or 0 for table in (stored, fresh))
            if kept != found:
                yield f"{label}: the count of {name} is {kept}, and a fresh fold has {found}"


def _label(table: StoredTable) -> str:
    if table.is_edge:
        return f"{table.type} -{table.relation or ''}-> {table.target_type}"
    return table.type
