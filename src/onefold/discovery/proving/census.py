"""Count a key over every row: its blanks, its duplicates, and the values that resources share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from onefold.discovery.findings import Duplicate, Uniqueness
from onefold.discovery.profiling.odds import tolerated
from onefold.discovery.proving.normalisation import KeyPart
from onefold.discovery.reading.extracts import Extract
from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import case, literals, union_all, with_steps
from onefold.resolve import keys

_LISTED = 10


@dataclass(frozen=True)
class Census:
    uniqueness: dict[Extract, Uniqueness]
    shared: int
    """The values that more than one resource holds."""
    keyed: str
    """A table with each `row`'s `key`. Its `side` is its resource's place in `uniqueness`."""

    @property
    def faults(self) -> dict[Extract, str]:
        """The resources in which these columns are not unique."""
        return {
            extract: f"not unique in {extract.name}: {found.distinct:,} values in"
            f" {found.rows - found.blanks:,} rows"
            for extract, found in self.uniqueness.items()
            if not _is_unique(found)
        }

    @property
    def coverage(self) -> float:
        """The share of rows that have the key, in the resource where fewest do."""
        return min(1 - found.blanks / max(found.rows, 1) for found in self.uniqueness.values())

    def rows(self, extract: Extract) -> str:
        """A query for the `row` and the `key` of each of a resource's rows."""
        side = list(self.uniqueness).index(extract)
        return f"SELECT row, key FROM {self.keyed} WHERE side = {side}"

    def repeating(self, extract: Extract) -> str:
        """A query for the rows whose key another row has too, with their `cells`."""
        steps = {
            "keyed": self.rows(extract),
            "repeated": "SELECT key FROM keyed GROUP BY key HAVING count(*) > 1",
        }
        rows = f"""
            SELECT row, key, [{", ".join(c.sql for c in extract.columns.values())}] AS cells
            FROM keyed JOIN repeated USING (key) JOIN {extract.table} AS t ON t.rowid = row"""
        return with_steps(steps, rows)


def _is_unique(found: Uniqueness) -> bool:
    filled = found.rows - found.blanks
    # A row that was exported twice is one thing, unless such rows are all there is to the table.
    copies = found.copies if found.distinct >= 0.8 * filled else 0
    return found.duplicates - copies <= tolerated(filled)


def take_census(
    engine: Engine, parts: Sequence[KeyPart], ignored: Sequence[str] = (), may_repeat: bool = False
) -> Census:
    """The `ignored` keys count as blanks. Duplicates are listed, unless the key `may_repeat`."""
    extracts = list(parts[0])
    keyed = engine.table(
        "keyed", union_all(_keyed(parts, each, side, ignored) for side, each in enumerate(extracts))
    )
    filled_by_side = dict(engine.rows(f"SELECT side, count(key) FROM {keyed} GROUP BY side"))
    holders = f"SELECT bit_or(1 << side) AS sides FROM {keyed} WHERE key IS NOT NULL GROUP BY key"
    by_holders = "SELECT sides, count(*) FROM holders GROUP BY sides"
    values = engine.rows(with_steps({"holders": holders}, by_holders))
    shared = sum(count for sides, count in values if sides.bit_count() > 1)
    census = Census(dict.fromkeys(extracts, Uniqueness()), shared, keyed)
    for side, extract in enumerate(extracts):
        filled = filled_by_side.get(side, 0)
        distinct = sum(count for sides, count in values if sides >> side & 1)
        counted = Uniqueness(extract.rows, distinct, extract.rows - filled, filled - distinct)
        if not may_repeat:
            counted = _listed(engine, census, extract, counted)
        census.uniqueness[extract] = counted
    return census


def _keyed(parts: Sequence[KeyPart], extract: Extract, side: int, ignored: Sequence[str]) -> str:
    q = Layers(f"SELECT rowid AS row, * FROM {extract.table}")
    texts = {str(place): part[extract].text(q) for place, part in enumerate(parts)}
    key = keys.natural_key(list(texts), texts)
    if ignored:
        key = case([(f"{key} NOT IN ({literals(ignored)})", key)])
    return q.query({"side": str(side), "row": "row", "key": key})


def _listed(engine: Engine, census: Census, extract: Extract, counted: Uniqueness) -> Uniqueness:
    """Add the first blanks and duplicates, and count the duplicates that are copies."""
    if counted.blanks:
        blank = f"{census.rows(extract)} AND key IS NULL ORDER BY row LIMIT {_LISTED}"
        counted = replace(counted, blank_rows=[row + 1 for row, _ in engine.rows(blank)])
    if not counted.duplicates:
        return counted
    first = f"""
        SELECT key, min(row + 1, {_LISTED}) AS rows, sum(count(*) - count(DISTINCT cells)) OVER ()
        FROM repeating GROUP BY key ORDER BY rows LIMIT {_LISTED}"""
    found = engine.rows(with_steps({"repeating": census.repeating(extract)}, first))
    duplicates = [Duplicate(value, rows) for value, rows, _ in found]
    return replace(counted, copies=found[0][2], duplicate_values=duplicates)
