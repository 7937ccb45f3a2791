"""Find the values that would fuse many things, such as `test@test.com`.

A value's *witnesses* are the other branches that at least half of its records carry. Its *profile*
is its branch and how many distinct values of each witness they hold, as in `0:,7,5`. A list counts
as one value of its branch, and is a witness for the values in it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from onefold.engine import Engine
from onefold.engine.portions import grouped_table
from onefold.engine.sql import all_of, case, column, literals, select, union_all, with_steps
from onefold.manifest import Branch, Vertex
from onefold.manifest.patterns import case_folded
from onefold.resolve import keys
from onefold.resolve.outliers import MOST_OUTLIERS, standing_out
from onefold.resolve.records import Records
from onefold.resolve.resolution import Resolution

SUSPECT_FROM = 5
SUSPECT_RATIO = 5
CROWDED_FROM = 20
CROWDED_RATIO = 10

_DISTINCT = "count(DISTINCT {0})"
_DISTINCT_OF_TWO = "CASE WHEN min({0}) < max({0}) THEN 2 ELSE 1 END"
"""Most values have one or two records, and for those this takes a quarter of the time."""


def may_hold_suspects(vertex: Vertex) -> str:
    """A condition on folded vertices. Five values seem under three once in three million."""
    witnesses = vertex.branches if vertex.list_fields else vertex.branches[1:]
    least_limit = min((branch.limit for branch in witnesses), default=0)
    return f"_records >= {max(SUSPECT_FROM, least_limit + 1)} AND _variety >= 3"


def variety(records: Records) -> str:
    """An aggregate, cheap enough for every fold: at least so many values of some witness."""
    counts = ["0"]
    for number, branch in enumerate(records.vertex.branches):
        if number or records.listed:
            texts = {field: column(field) for field in branch.fields}
            counts.append(_least_distinct(texts.values(), keys.is_complete(branch.required, texts)))
    return f"CAST(greatest({', '.join(counts)}) AS INTEGER)"


def _least_distinct(texts: Iterable[str], is_counted: str) -> str:
    """Each value sets a bit in each half of a word, so five bits prove three values."""
    hashed = f"hash({', '.join(texts)})"
    low = f"CAST(1 AS BIGINT) << CAST({hashed} & 31 AS INTEGER)"
    high = f"CAST({2**31} AS BIGINT) << CAST({hashed} >> 59 AS INTEGER)"
    # Not a CASE, in which DuckDB would hash twice.
    bits = f"bit_or((({low}) | ({high})) * CAST({is_counted} AS BIGINT))"
    return f"(bit_count({bits}) + 1) // 2"


def profiles(resolution: Resolution, only_if_needed: bool = False) -> dict[str, int]:
    """How many values have each profile. `only_if_needed`: none, unless one is a candidate."""
    engine, vertex = resolution.engine, resolution.vertex
    subjects = _subjects(resolution)
    with engine.temporary():
        sizes = _sizes(engine, subjects)

        def counted(condition: str, distinct: str) -> Counter[str]:
            rows = f"SELECT * FROM {subjects} WHERE {condition}"
            steps = {"profiled": _profiled(resolution, "portion", distinct)}
            query = with_steps(steps, "SELECT _profile, count(*) AS size FROM profiled GROUP BY 1")
            cells = engine.count(f"({rows})") * (len(vertex.branches) + 2)
            table = grouped_table(engine, "profiles", rows, ["_value"], cells, query)
            query = f"SELECT _profile, CAST(sum(size) AS BIGINT) FROM {table} GROUP BY _profile"
            return Counter(dict(engine.rows(query)))

        found = counted(_has_size(sizes, f">= {SUSPECT_FROM}"), _DISTINCT)
        if only_if_needed and not candidates(vertex, found):
            found.clear()
        else:
            found += counted(_has_size(sizes, f"< {SUSPECT_FROM}"), _DISTINCT)
            found += counted(f"NOT {_has_size(sizes, '> 0')}", _DISTINCT_OF_TWO)
    engine.drop(subjects)
    return dict(sorted(found.items()))


def possible_suspects(resolution: Resolution) -> str:
    """Each `_value` with enough `_records` to be suspect, and its `_profile`."""
    subjects = _subjects(resolution)
    is_large = _has_size(_sizes(resolution.engine, subjects), f">= {SUSPECT_FROM}")
    steps = {"large": f"SELECT * FROM {subjects} WHERE {is_large}"}
    return with_steps(steps, _profiled(resolution, "large", _DISTINCT))


def _subjects(resolution: Resolution) -> str:
    """A table of each record's witnesses, beside each `_value` that keys it or links it in a list.

    A list is no witness for its own branch unless it has other values.
    """
    records, branches = resolution.records, resolution.vertex.branches
    identifiers = list(enumerate(records.identifiers()))
    columns = {"_identifier": "_identifier", "_value": "_value"}
    kept = ["_own_key"]
    for number, each in identifiers:
        counts, whole = f"_identifier <> {number}", list(map(column, branches[number].fields))
        kept += [each.values] if each.values else whole
        if each.values:
            counts, whole = f"({counts} OR len({each.values}) > 1)", [f"list_sort({each.values})"]
        witness = case([(f"{counts} AND {each.has_value}", f"hash({', '.join(whole)})")])
        columns[f"witness_{number}"] = witness
    kept = list(dict.fromkeys([*kept, *(["_unshared"] if records.taken_out else [])]))
    steps = {"keyed": records.keyed()}
    found = [f"SELECT {', '.join(kept)}, _branch AS _identifier, _own_key AS _value FROM keyed"]
    if listed := [(number, each) for number, each in identifiers if each.values]:
        steps["items"] = records.carried("keyed", kept, listed)
        links = f"_value NOT IN (SELECT _value FROM {resolution.refusals})"
        found.append(f"SELECT * FROM items WHERE _value <> _own_key AND {links}")
    steps["subjects"] = union_all(found)
    query = f"SELECT {select(columns)}\nFROM subjects WHERE _identifier IS NOT NULL"
    return records.engine.table("subjects", with_steps(steps, query))


def _sizes(engine: Engine, subjects: str) -> str:
    """A table of the hashes that over two records have. A shared hash only overstates a `size`."""
    query = f"SELECT hash(_value) AS hashed, count(*) AS size FROM {subjects} GROUP BY 1"
    return engine.table("sizes", f"{query} HAVING count(*) > 2")


def _has_size(sizes: str, test: str) -> str:
    return f"hash(_value) IN (SELECT hashed FROM {sizes} WHERE size {test})"


def _profiled(resolution: Resolution, subjects: str, distinct: str) -> str:
    """Each `_value` that is not genuine, with its `_profile` and `_records`."""
    branches, counts = resolution.vertex.branches, []
    for number in range(len(branches)):
        witness = f"witness_{number}"
        held = case([(f"count({witness}) * 2 >= count(*)", distinct.format(witness))])
        counts.append(held if number or resolution.records.listed else "CAST(NULL AS BIGINT)")
    profile = "concat(_identifier, ':', " + ", ',', ".join(counts) + ")"
    doubted = all_of(
        f"NOT (_identifier = {number} AND {_is_genuine(branch)})"
        for number, branch in enumerate(branches)
        if branch.genuine
    )
    return f"""
        SELECT _value, {profile} AS _profile, count(*) AS _records
        FROM {subjects} GROUP BY _identifier, _value HAVING {doubted}"""


def _is_genuine(branch: Branch) -> str:
    """`genuine` lists a value's text, or for several fields their texts with spaces between."""
    texts = (f"json_extract_string(_value, {literals([_pointer(f)])})" for f in branch.fields)
    spelt = f"casefold(trim(concat_ws(' ', {', '.join(texts)}), ' '))"
    return f"{spelt} IN ({literals(case_folded(branch.genuine))})"


def _pointer(field: str) -> str:
    return "/" + field.replace("~", "~0").replace("/", "~1")


def witnesses_of(profile: str) -> dict[tuple[int, int], int]:
    """The distinct values that a profile holds, by its own branch and the witness."""
    branch, _, counts = profile.partition(":")
    return {(int(branch), i): int(count) for i, count in enumerate(counts.split(",")) if count}


def candidates(vertex: Vertex, counted: Mapping[str, int]) -> set[str]:
    """The profiles that hold too many values of every witness, whatever is usual."""
    return {
        profile
        for profile in counted
        if (held := witnesses_of(profile))
        and all(n >= SUSPECT_FROM and n > vertex.branches[i].limit for (_, i), n in held.items())
    }


def suspect_profiles(vertex: Vertex, counted: Mapping[str, int]) -> tuple[set[str], dict[Any, int]]:
    """The profiles of the suspect values, and what the other groups hold of each witness."""
    measures = {profile: witnesses_of(profile) for profile in counted}
    return standing_out(counted, measures, candidates(vertex, counted), SUSPECT_RATIO)


def crowded_from(sizes: Mapping[str, int]) -> int | None:
    """From how many records a vertex stands out, if a few do; `sizes` is their histogram."""
    large = {size for size in sizes if int(size) >= CROWDED_FROM}
    if large == sizes.keys():
        return None
    measures = {size: {"records": int(size)} for size in sizes}
    found, norms = standing_out(sizes, measures, large, CROWDED_RATIO)
    if not 0 < sum(sizes[size] for size in found) <= MOST_OUTLIERS:
        return None
    return max(CROWDED_FROM, CROWDED_RATIO * norms["records"])


def crowded(records: Records, least: int) -> dict[str, int]:
    """The keys with at least so many records, of which no witness can tell if they are junk."""
    conditions = [f"count(*) >= {least}"]
    for number, each in enumerate(records.identifiers()[1:], 1):
        conditions.append(f"count_if(_branch < {number} AND {each.has_value}) * 2 < count(*)")
    query = f"""
        SELECT _own_key, count(*) AS size FROM keyed WHERE _branch IS NOT NULL
        GROUP BY _own_key HAVING {all_of(conditions)} ORDER BY size DESC, _own_key"""
    found = records.engine.rows(with_steps({"keyed": records.keyed()}, query))
    return {keys.readable_key(records.vertex, key): size for key, size in found}
