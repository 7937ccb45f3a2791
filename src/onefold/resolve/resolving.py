"""From fragments and rules to a `Resolution`: keys, then each linking branch, then `same`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from onefold.engine import Engine
from onefold.engine.sql import case, literal, parquet, union_all, with_steps
from onefold.manifest import Branch, Vertex
from onefold.resolve import decided, keys
from onefold.resolve.fragments import Fragments
from onefold.resolve.linking import link_branch
from onefold.resolve.nodes import nodes, spelt_values, value_column
from onefold.resolve.records import Records
from onefold.resolve.relinking import relinked
from onefold.resolve.resolution import Resolution
from onefold.resolve.verdicts import Verdicts
from onefold.store import Snapshot, StoredTable, Tier, tiers

_NO_ROWS = {
    "joins": "'' AS _own_key, 0 AS _from_branch, '' AS _key",
    "takeouts": "CAST(0 AS BIGINT) AS number, '' AS _value",
    "refusals": "0 AS _branch, '' AS _value, CAST(0 AS BIGINT) AS _groups, 0 AS _against,"
    " CAST(0 AS BIGINT) AS _held, '' AS _set",
}


@dataclass(frozen=True)
class Rules:
    """All that decides, beside the fragments, which records of a type are one."""

    vertex: Vertex
    on_ambiguous: str
    decisions: str | None = None
    """A relation of the decisions about this type."""


def rules_of(fragments: Fragments, name: str, path: Callable[[str], Path]) -> Rules:
    """A type's rules in the fragments' commit, whose files `path` finds."""
    manifest, file, decisions = fragments.manifest, fragments.commit.decisions, None
    if file:
        decisions = f"(SELECT * FROM {parquet([path(file)])} WHERE type = {literal(name)})"
        if not fragments.engine.count(decisions):
            decisions = None
    return Rules(
        manifest.vertices[name], manifest.ingestion_model.endpoints_on_ambiguous, decisions
    )


def resolve(fragments: Fragments, rules: Rules, new_file: Callable[[], Path]) -> Resolution:
    """Work out which records are one. The relations that say so are written to new files."""
    engine, records = fragments.engine, Records(fragments, rules.vertex)
    files: dict[str, Tier] = {}
    relations: dict[str, str] = {}

    def keep(name: str, query: str) -> None:
        path = new_file()
        files[name] = Tier(path.name, engine.write(query, path, compact=True))
        relations[name] = parquet([path])

    verdicts, table, fits = Verdicts(engine), None, None
    if rules.decisions:
        records, table, fits = _decided(records, rules.decisions, keep)
        verdicts = Verdicts.among(engine, fits, rules.decisions, table)
    linking = _linking_branches(records)
    if linking and not table:
        table = engine.table("nodes", nodes(records, max(linking) + 1))
    if not table:
        return Resolution(records, rules.on_ambiguous)

    with engine.temporary():
        apart = verdicts.sides_apart()
        clusters, refusals = _linked(engine, table, linking, apart)
        if rules.decisions and fits and clusters and decided.has_scattered_side(engine, fits):
            verdicts = Verdicts.among(engine, fits, rules.decisions, table, clusters)
        if verdicts.same:
            joined = verdicts.joined(table, clusters)
            if verdicts.apart:
                keep("overruled", joined.overruled)
            clusters, refusals = relinked(engine, table, linking, apart, joined, refusals)
        keep("joins", _joins(records, table, clusters) if clusters else _no_rows("joins"))
        keep("refusals", _refusals(records, table, refusals) if refusals else _no_rows("refusals"))
    counts = {"keyed": _keyed_by_branch(engine, table), **_link_counts(engine, files, relations)}
    engine.drop(table)
    return Resolution(records, rules.on_ambiguous, relations, files, counts)


def stored_resolution(
    fragments: Fragments, rules: Rules, snapshot: Snapshot, table: StoredTable
) -> Resolution:
    """What `resolve` gave for a stored table, applied to all its fragments or to any of them."""
    records = Records(fragments, rules.vertex)
    relations = {
        name: tiers.relation_of(snapshot, table, name) for name in table.tiers if name != "rows"
    }
    if rules.decisions and any(tier.rows for tier in table.tiers.get("takeouts", ())):
        records = decided.with_takeouts(records, rules.decisions, relations["takeouts"])
    return Resolution(records, rules.on_ambiguous, relations)


def _linking_branches(records: Records) -> dict[int, Sequence[Branch]]:
    """The branches up to each that links. The first's values are its groups, unless in lists."""
    identifiers, branches = records.identifiers(), records.vertex.branches
    return {
        number: branches[: number + 1]
        for number, branch in enumerate(branches)
        if branch.link and (number or identifiers[0].values)
    }


def _decided(
    undecided: Records, decisions: str, keep: Callable[[str, str], object]
) -> tuple[Records, str, str]:
    """The records once `apart` has taken some out, their table of `nodes`, and the anchors' fits.

    A record that falls to its next identifier may meet there another that it is apart from.
    """
    engine, records = undecided.engine, undecided
    taken: list[str] = []
    while True:
        table = engine.table("nodes", nodes(records))
        fits = decided.anchored(records, decisions, table)
        if not taken:
            keep("holds", f"SELECT DISTINCT number, side, _own_key FROM {fits}")
        values = decided.takeouts(records, decisions, fits)
        if not values:
            keep("takeouts", union_all(taken) or _no_rows("takeouts"))
            return records, table, fits
        taken.append(f"SELECT * FROM {values}")
        records = decided.with_takeouts(undecided, decisions, f"({union_all(taken)})")
        engine.drop(table)


def _linked(
    engine: Engine, nodes: str, linking: dict[int, Sequence[Branch]], apart: str | None
) -> tuple[str | None, dict[int, str]]:
    """The clusters that the linking branches make, and the refusals of each that has any."""
    clusters, refusals = None, {}
    for number, branches in linking.items():
        linked = link_branch(engine, nodes, branches, clusters, apart)
        clusters = linked.clusters
        if linked.refusals and engine.count(linked.refusals):
            refusals[number] = linked.refusals
    return clusters, refusals


def _joins(records: Records, nodes: str, clusters: str) -> str:
    """Each joined group's `_own_key` with its vertex's `_key`: the least of the best branch."""
    firsts = f"""
        SELECT cluster, min(_branch) AS _branch, min(_seq) AS _seq
        FROM {nodes} JOIN {clusters} USING (node) GROUP BY node, cluster"""
    firsts = records.engine.table("first_records", with_steps({}, firsts))
    query = f"""
        SELECT cluster, firsts._branch, _own_key
        FROM {nodes} AS nodes JOIN {firsts} AS firsts USING (_seq)
        WHERE nodes._branch IS NOT NULL"""
    groups = records.engine.table("joined", with_steps({}, query))
    # A digest is needed only where a cluster has several groups of its best branch.
    digest = case([("is_tied", keys.id_of(records.vertex, "_own_key"))], "''")
    sizes = f"SELECT cluster, _branch, count(*) AS size FROM {firsts} GROUP BY cluster, _branch"
    best = """
        SELECT cluster, min(_branch) AS _branch, arg_min(size, _branch) > 1 AS is_tied
        FROM sizes GROUP BY cluster"""
    best = records.engine.table("best_branches", with_steps({"sizes": sizes}, best))
    roots = f"""
        SELECT cluster, arg_min(_own_key, {digest}) AS _key
        FROM {groups} JOIN {best} USING (cluster, _branch) GROUP BY cluster"""
    roots = records.engine.table("roots", with_steps({}, roots))
    return (
        "SELECT _own_key, _branch AS _from_branch, _key\n"
        f"FROM {groups} JOIN {roots} USING (cluster) WHERE _own_key <> _key"
    )


def _refusals(records: Records, nodes: str, by_branch: dict[int, str]) -> str:
    """The refusals with their values spelt. A refused set goes by the least of its values."""
    carriers = union_all(
        f"SELECT min(_seq) AS _seq FROM {nodes}"
        f" JOIN {table} ON value = {value_column(number)} GROUP BY value"
        for number, table in by_branch.items()
    )
    steps = {
        "refused": union_all(
            f"SELECT {number} AS _branch, * FROM {table}" for number, table in by_branch.items()
        ),
        "spelt": spelt_values(records, list(by_branch), records.engine.table("carriers", carriers)),
    }
    query = """
        SELECT _branch, _value, groups AS _groups, against AS _against, amount AS _held,
          CASE WHEN refused_set IS NOT NULL
            THEN min(_value) OVER (PARTITION BY _branch, refused_set) END AS _set
        FROM refused JOIN spelt USING (_branch, value)"""
    return with_steps(steps, query)


def _no_rows(name: str) -> str:
    return f"SELECT {_NO_ROWS[name]} WHERE FALSE"


def _keyed_by_branch(engine: Engine, nodes: str) -> dict[int, int]:
    query = f"SELECT _branch, count(*) FROM {nodes} WHERE _branch IS NOT NULL GROUP BY _branch"
    return dict(engine.rows(query))


def _link_counts(
    engine: Engine, files: dict[str, Tier], relations: dict[str, str]
) -> dict[str, int]:
    found: Sequence[int] = (0, 0, 0, 0)
    if files["refusals"].rows:
        found = engine.row(
            "SELECT count(*) - count(_set), count(DISTINCT _set), count_if(_against >= 0),"
            f" count_if(_against < 0) FROM {relations['refusals']}"
        )
    counts = dict(
        zip(("contested", "refused_sets", "over_limit", "kept_apart"), found, strict=True)
    )
    overruled = files["overruled"].rows if "overruled" in files else 0
    return counts | {"joins": files["joins"].rows, "overruled": overruled}
