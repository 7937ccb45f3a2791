"""Join the funnel's groups where their records share a value, within the branches' limits.

Values are numbered first, so that all the rest works on integers. A group goes by the number of
the value that keys it, its `node`; groups that are joined form a `cluster`.
"""

from __future__ import annotations

from dataclasses import dataclass

from onefold.engine import Engine
from onefold.engine.portions import write_grouped
from onefold.engine.sql import all_of, case, coalesce, column, parquet, select, union_all
from onefold.identity.components import components
from onefold.identity.keys import branch_key, id_of, is_complete
from onefold.manifest import Branch, Vertex


@dataclass(frozen=True)
class Links:
    joins: str
    """A query for each `_own_key` and its `_from_branch` that joined the vertex of `_key`."""
    refusals: str
    """A query for each shared value that links nothing: its `_branch` and `_value`, how many
    `_groups` share it, and the more trusted branch `_against` it, of which `_held` values would
    meet. `_set` is NULL if the value is contested, and else names its refused set."""


def link(engine: Engine, vertex: Vertex, records: str, size: int) -> Links:
    """`records` is a relation of `size` rows with `_seq`, `_branch` and each field's key text."""
    linker = _Linker(engine, vertex, records, size)
    for number, branch in enumerate(vertex.branches):
        if branch.link and number:  # the first branch's values are its groups already
            linker.follow(number)
    return linker.result()


def has_links(vertex: Vertex) -> bool:
    return any(branch.link for branch in vertex.branches[1:])


def _carried(members: str, number: int) -> str:
    """Each `cluster` with each `value` of a branch that its records carry, repeats included."""
    return f"SELECT cluster, v{number} AS value FROM {members} WHERE v{number} IS NOT NULL"


class _Linker:
    def __init__(self, engine: Engine, vertex: Vertex, records: str, size: int) -> None:
        self.engine = engine
        self.vertex = vertex
        last = max(number for number, branch in enumerate(vertex.branches) if branch.link)
        self.branches = vertex.branches[: last + 1]
        self.texts = {field: column(field) for branch in self.branches for field in branch.fields}
        self.records = records
        self.size = size
        self.numbered = engine.table("numbered", self._numbered())
        self.clusters: str | None = None
        self.refusals: list[str] = []

    def _numbered(self) -> str:
        """Each record's `node`, and for each branch a number `v0`, `v1`… for its value.

        A number is that of the first record with the value, and tells the branch too.
        """
        joins, numbers = [], []
        for i, branch in enumerate(self.branches):
            complete = is_complete(branch.required, self.texts)
            joins.append(self._first_with_value(branch, complete, f"first{i}"))
            number = f"coalesce(first{i}, _seq) * {len(self.branches)} + {i}"
            numbers.append(f"{case([(complete, number)])} AS v{i}")
        rows = f"SELECT {', '.join(numbers)} FROM {self.records} {' '.join(joins)}"
        rows += f" WHERE _branch < {len(self.branches)}"
        node = coalesce(f"v{i}" for i in range(len(self.branches)))
        return f"SELECT {node} AS node, * FROM ({rows})"

    def _first_with_value(self, branch: Branch, complete: str, first: str) -> str:
        """A join that gives records with a repeated value the `first` record that has it."""
        cells = {
            f"{first}_{place}": column(f) if f in branch.required else f"coalesce({column(f)}, '')"
            for place, f in enumerate(branch.fields)
        }
        names, size = ", ".join(cells), self.size * len(cells)
        values = f"SELECT _seq, {select(cells)} FROM {self.records} WHERE {complete}"

        def firsts(rows: str) -> str:
            grouped = f"FROM ({rows}) GROUP BY {names} HAVING count(*) > 1"
            return f"(SELECT {names}, min(_seq) AS {first} {grouped}) AS {first}s"

        def repeats(rows: str) -> str:
            joined = f"({rows}) JOIN {firsts(rows)} USING ({names})"
            return f"SELECT _seq, {first} FROM {joined} WHERE _seq > {first}"

        if self.engine.portions(self.size * len(self.texts)) <= 1:
            same = all_of(f"{cell} = {name}" for name, cell in cells.items())
            return f"LEFT JOIN {firsts(values)} ON {same}"
        # Joins on text are dear once they spill, so match by number instead.
        path = self.engine.scratch / self.engine.name("repeats")
        write_grouped(self.engine, values, list(cells), size, repeats, path)
        return f"LEFT JOIN {parquet([path])} AS {first}s USING (_seq)"

    def follow(self, number: int) -> None:
        table = self.engine.table
        members = f"(SELECT node AS cluster, * FROM {self.numbered})"
        if self.clusters:
            values = ", ".join(f"v{i}" for i in range(number + 1))
            members = table(
                "members",
                f"SELECT coalesce(cluster, node) AS cluster, {values}"
                f" FROM {self.numbered} LEFT JOIN {self.clusters} USING (node)",
            )
        carried = _carried(members, number)
        shared = table(
            "shared",
            f"SELECT value, min(cluster) AS hub FROM ({carried})"
            " GROUP BY value HAVING min(cluster) < max(cluster)",
        )
        touches = table(
            "touches",
            f"SELECT DISTINCT value, hub, cluster FROM ({carried}) JOIN {shared} USING (value)",
        )
        involved = table(
            "involved", f"SELECT * FROM {members} WHERE cluster IN (SELECT cluster FROM {touches})"
        )
        held = [
            table("held", f"SELECT DISTINCT * FROM ({_carried(involved, i)})")
            for i in range(number)
        ]
        contested = self._over_limit(f"SELECT value AS part_of, cluster FROM {touches}", held)
        free = f"SELECT * FROM {touches} WHERE value NOT IN (SELECT part_of FROM {contested})"
        sets = components(self.engine, f"SELECT hub AS a, cluster AS b FROM ({free})")
        refused = self._over_limit(
            f"SELECT component AS part_of, node AS cluster FROM {sets}", held
        )
        causes = union_all(
            [
                f"SELECT value, CAST(NULL AS BIGINT) AS _set, against, held"
                f" FROM {touches} JOIN {contested} ON part_of = value",
                f"SELECT value, part_of, against, held FROM ({free})"
                f" JOIN {sets} ON node = hub JOIN {refused} ON part_of = component",
            ]
        )
        self.refusals.append(
            table(
                "refusals",
                f"SELECT value, _set, against, held, count(*) AS _groups FROM ({causes})"
                " GROUP BY value, _set, against, held",
            )
        )
        allowed = (
            f"SELECT node, component AS cluster FROM {sets}"
            f" WHERE component NOT IN (SELECT part_of FROM {refused})"
        )
        if self.clusters:
            allowed = (
                "SELECT coalesce(x.node, y.node) AS node, coalesce(y.cluster, x.cluster) AS cluster"
                f" FROM {self.clusters} x FULL JOIN ({allowed}) y ON y.node = x.cluster"
            )
        self.clusters = table("clusters", allowed)
        self.engine.drop(shared, touches, involved, contested, sets, refused, *held)

    def _over_limit(self, members: str, held: list[str]) -> str:
        """A table of the sets of clusters that may not be joined, and the first branch against it.

        Only a set whose parts hold too many values together is counted exactly, and its largest
        part is probed, not listed, so that one large cluster in many sets stays cheap.
        """
        findings = []
        for trusted, values in enumerate(held):
            sizes = f"SELECT cluster, count(*) AS size FROM {values} GROUP BY cluster"
            allowance = f"greatest(max(size), {self.branches[trusted].limit})"
            suspects = self.engine.table(
                "suspects",
                f"SELECT part_of, arg_max(cluster, size) AS largest, max(size) AS size,"
                f" {allowance} AS allowance FROM ({members}) JOIN ({sizes}) USING (cluster)"
                f" GROUP BY part_of HAVING sum(size) > {allowance}",
            )
            findings.append(
                f"SELECT part_of, {trusted} AS against, size + count(DISTINCT others.value) AS held"
                f" FROM {suspects} JOIN ({members}) AS parts USING (part_of)"
                f" JOIN {values} AS others ON others.cluster = parts.cluster"
                f" LEFT JOIN {values} AS own ON own.cluster = largest AND own.value = others.value"
                " WHERE parts.cluster <> largest AND own.value IS NULL"
                " GROUP BY part_of, size, allowance"
                " HAVING size + count(DISTINCT others.value) > allowance"
            )
        return self.engine.table(
            "over_limit",
            "SELECT part_of, min(against) AS against, arg_min(held, against) AS held"
            f" FROM ({union_all(findings)}) GROUP BY part_of",
        )

    def _spelt(self, relation: str, number: str) -> str:
        """A relation with the `_branch` and the `_text`, as a key, of a value's number."""
        count = len(self.branches)
        keys = (branch_key(self.vertex, branch, self.texts) for branch in self.branches)
        text = case((f"{number} % {count} = {i}", key) for i, key in enumerate(keys))
        return (
            f"SELECT numbers.*, {number} % {count} AS _branch, {text} AS _text"
            f" FROM {relation} AS numbers JOIN {self.records} ON _seq = {number} // {count}"
        )

    def result(self) -> Links:
        assert self.clusters
        joined = self.engine.table("joined", self._spelt(self.clusters, "node"))
        sizes = f"SELECT cluster, _branch, count(*) AS size FROM {joined} GROUP BY cluster, _branch"
        best = (
            "SELECT cluster, min(_branch) AS _branch, arg_min(size, _branch) > 1 AS tied"
            f" FROM ({sizes}) GROUP BY cluster"
        )
        rivals = f"SELECT * FROM {joined} JOIN ({best}) USING (cluster, _branch)"
        # A digest is needed only where a cluster has several groups of its best branch.
        digest = case([("tied", id_of(self.vertex, "_text"))], "''")
        roots = f"SELECT cluster, arg_min(_text, {digest}) AS _key FROM ({rivals}) GROUP BY cluster"
        refused = "(" + union_all(f"SELECT * FROM {table}" for table in self.refusals) + ")"
        return Links(
            f"SELECT _text AS _own_key, _branch AS _from_branch, _key FROM {joined}"
            f" JOIN ({roots}) USING (cluster)"
            " WHERE _text <> _key",
            "SELECT _branch, _text AS _value, _groups, against AS _against, held AS _held, _set"
            f" FROM ({self._spelt(refused, 'value')})",
        )
