"""Find the values that would fuse many things, such as `test@test.com`.

A value's *witnesses* are the other branches that at least half of its records carry. Its *profile*
is its branch and how many distinct values of each witness they hold, as in `0:,7,5`. A list counts
as one value of its branch, and is a witness for the values in it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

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

MAY_HOLD_SUSPECTS = f"_records >= {SUSPECT_FROM} AND _variety >= 3"
"""A condition on folded vertices. Five values set fewer than three bits once in 15,000 times."""


def variety(records: Records) -> str:
    """An aggregate, cheap enough for every fold: at least so many values of some witness."""
    sketches = []
    for number, branch in enumerate(records.vertex.branches):
        if number or records.listed:
            texts = {field: column(field) for field in branch.fields}
            bit = f"CAST(1 AS BIGINT) << CAST(hash({', '.join(texts.values())}) % 62 AS INTEGER)"
            bits = f"bit_or({case([(keys.is_complete(branch.required, texts), bit)], '0')})"
            sketches.append(f"bit_count({bits})")
    return f"CAST(greatest({', '.join(['0', *sketches])}) AS INTEGER)"


def profiled(resolution: Resolution) -> str:
    """Each `_value` that keys a group or links in lists, with its `_profile` and `_records`."""
    records, branches = resolution.records, resolution.vertex.branches
    identifiers, witnesses = records.identifiers(), {}
    for number, (branch, each) in enumerate(zip(branches, identifiers, strict=True)):
        whole = (
            f"list_sort({each.values})" if each.values else ", ".join(map(column, branch.fields))
        )
        witnesses[f"witness_{number}"] = case([(each.has_value, f"hash({whole})")])
        if each.values:
            witnesses[f"in_list_{number}"] = f"len({each.values}) > 1"
    kept = ["_branch", "_own_key", *witnesses]
    lists = [each.values for each in identifiers if each.values]
    columns = {name: name for name in ("_branch", "_own_key", *lists)} | witnesses
    query = f"SELECT {select(columns)}\nFROM keyed WHERE _branch IS NOT NULL"
    steps = {"witnessed": with_steps({"keyed": records.keyed()}, query)}
    if lists:  # each of those reads it again
        steps["witnessed"] = (
            f"SELECT * FROM {records.engine.table('witnessed', steps['witnessed'])}"
        )
    subjects = [
        f"SELECT {', '.join(kept)}, _branch AS _identifier, _own_key AS _value FROM witnessed"
    ]
    if listed := [(number, each) for number, each in enumerate(identifiers) if each.values]:
        steps["items"] = records.carried("witnessed", kept, listed)
        links = f"_value NOT IN (SELECT _value FROM {resolution.refusals})"
        subjects.append(f"SELECT * FROM items WHERE _value <> _own_key AND {links}")
    steps["subjects"] = union_all(subjects)

    counts = []
    for number, each in enumerate(identifiers):
        is_other = f"_identifier <> {number}"
        if each.values:
            is_other = f"({is_other} OR in_list_{number})"
        witness = case([(is_other, f"witness_{number}")])
        held = case([(f"count({witness}) * 2 >= count(*)", f"count(DISTINCT {witness})")])
        counts.append(held if number or records.listed else "CAST(NULL AS BIGINT)")
    profile = "concat(_identifier, ':', " + ", ',', ".join(counts) + ")"
    doubted = all_of(
        f"NOT (_identifier = {number} AND {_is_genuine(branch)})"
        for number, branch in enumerate(branches)
        if branch.genuine
    )
    query = f"""
        SELECT _value, {profile} AS _profile, count(*) AS _records
        FROM subjects GROUP BY _identifier, _value HAVING {doubted}"""
    return with_steps(steps, query)


def _is_genuine(branch: Branch) -> str:
    """`genuine` lists a value's text, or for several fields their texts with spaces between."""
    texts = (f"json_extract_string(_value, {literals([_pointer(f)])})" for f in branch.fields)
    spelt = f"casefold(trim(concat_ws(' ', {', '.join(texts)}), ' '))"
    return f"{spelt} IN ({literals(case_folded(branch.genuine))})"


def _pointer(field: str) -> str:
    return "/" + field.replace("~", "~0").replace("/", "~1")


def profiles(resolution: Resolution) -> dict[str, int]:
    """How many values have each profile."""
    query = "SELECT _profile, count(*) FROM profiled GROUP BY _profile ORDER BY _profile"
    return dict(resolution.engine.rows(with_steps({"profiled": profiled(resolution)}, query)))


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
