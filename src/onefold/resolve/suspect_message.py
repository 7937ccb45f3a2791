"""Tell a newcomer which values are suspect, and the lines that settle them."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from onefold.engine.sql import column, literals, union_all, with_steps
from onefold.errors import counted, printable
from onefold.manifest import Branch, Vertex
from onefold.manifest.patterns import exact_pattern
from onefold.resolve import keys
from onefold.resolve.records import Records
from onefold.resolve.resolution import Resolution
from onefold.resolve.suspects import (
    SUSPECT_RATIO,
    possible_suspects,
    suspect_profiles,
    witnesses_of,
)

_MOST_DESCRIBED = 8
_MOST_PASTED = 200
_EXAMPLES = 3


def suspect_message(resolution: Resolution, counts: Mapping[str, int]) -> str:
    """`counts` are the type's profiles, some of which are suspect."""
    vertex = resolution.vertex
    suspects, norms = suspect_profiles(vertex, counts)
    query = f"""
        SELECT _value, _profile, _records FROM profiled WHERE _profile IN ({literals(suspects)})
        ORDER BY _records DESC, _value LIMIT {_MOST_PASTED}"""
    found = resolution.engine.rows(with_steps({"profiled": possible_suspects(resolution)}, query))
    total = sum(counts[profile] for profile in suspects)
    examples = _examples(resolution, [value for value, _, _ in found[:_MOST_DESCRIBED]])

    lines = [f"{counted(total, 'value')} may fuse different things into one {vertex.name!r}:"]
    for value, profile, records in found[:_MOST_DESCRIBED]:
        held = " and ".join(
            f"{count:,} values of {vertex.branches[pair[1]].id!r} (usual: up to {norms[pair]:,})"
            for pair, count in witnesses_of(profile).items()
        )
        lines.append(f"  {keys.readable_key(vertex, value)} has {records:,} records, with {held}")
        lines += [f"      {example}" for example in examples[value]]
    if total > _MOST_DESCRIBED:
        lines.append(f"  and {total - _MOST_DESCRIBED:,} more")
    lines += _higher_limit(vertex, counts, suspects)
    by_branch: dict[int, list[str]] = defaultdict(list)
    for value, profile, _ in found:
        by_branch[int(profile.partition(":")[0])].append(value)
    for number, values in sorted(by_branch.items()):
        lines += _lines_to_paste(resolution.records, vertex.branches[number], values)
    return "\n".join(map(printable, [*lines, "Nothing was changed. None of this needs --rekey."]))


def _examples(resolution: Resolution, values: list[str]) -> dict[str, list[str]]:
    """A few records of each value, with their identifiers."""
    records, fields = resolution.records, resolution.vertex.primary_fields
    kept = ["_seq", "_name", "_row", *map(column, fields)]
    steps = {
        "keyed": records.keyed(),
        "carried": records.carried("keyed", kept, enumerate(records.identifiers())),
        "ranked": f"""
            SELECT *, row_number() OVER (PARTITION BY _value ORDER BY _seq) AS place
            FROM carried WHERE _value IN ({literals(values)})""",
    }
    query = f"""
        SELECT _value, _name, _row, {keys.spelt(fields)} FROM ranked
        WHERE place <= {_EXAMPLES} ORDER BY _seq"""
    examples = defaultdict(list)
    for value, origin, row, spelt in resolution.engine.rows(with_steps(steps, query)):
        examples[value].append(f"{origin}, row {row}: {spelt}")
    return examples


def _higher_limit(vertex: Vertex, counts: Mapping[str, int], suspects: set[str]) -> Iterator[str]:
    """Where the suspects are the smooth tail of a common witness, one line is enough."""
    held = {p: {i: n for (_, i), n in witnesses_of(p).items()} for p in counts}
    for number in sorted(set.intersection(*(set(held[p]) for p in suspects)), reverse=True):
        sizes = sorted({each[number] for each in held.values() if number in each})
        if len(sizes) > SUSPECT_RATIO and all(b < a * SUSPECT_RATIO for a, b in pairwise(sizes)):
            yield (
                "These look like the busy end of sound data. If so, this line on the branch "
                f"{vertex.branches[number].id!r} settles them all:"
            )
            yield f"    limit: {10 ** (len(str(sizes[-1])) + 2)}"
            return


def _lines_to_paste(records: Records, branch: Branch, values: list[str]) -> Iterator[str]:
    texts = [[json.loads(value)[field] for field in branch.fields] for value in values]
    # Of several fields the rarest text is the junk: the phone number, and not its country.
    uses = _uses(records, branch, texts) if len(branch.fields) > 1 else Counter()
    rarest = (min(filter(None, each), key=uses.__getitem__) for each in texts)
    junk = [*branch.ignore, *map(exact_pattern, rarest)]
    real = [*branch.genuine, *(" ".join(each).strip() for each in texts)]
    yield f"If they stand for no value, put this line on the branch {branch.id!r}:"
    yield f"    ignore: {json.dumps(list(dict.fromkeys(junk)), ensure_ascii=False)}"
    yield "If each is one real thing, put this one:"
    yield f"    genuine: {json.dumps(real, ensure_ascii=False)}"


def _uses(records: Records, branch: Branch, texts: list[list[str]]) -> Counter[str]:
    """How often each of some texts is in a branch's fields."""
    cells = union_all(f"SELECT {column(field)} AS cell FROM keyed" for field in branch.fields)
    wanted = literals(text for each in texts for text in each)
    query = f"SELECT cell, count(*) FROM cells WHERE cell IN ({wanted}) GROUP BY cell"
    steps = {"keyed": records.keyed(), "cells": cells}
    return Counter(dict(records.engine.rows(with_steps(steps, query))))
