"""Values that stand in for no value, and would fuse the things that have them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from onefold.discovery.profiling.overlap import CROWD, most_crowded
from onefold.discovery.proving.census import Census, take_census
from onefold.discovery.proving.keys import ProvenKey
from onefold.engine import Engine
from onefold.engine.sql import all_of, case, literal, with_steps

_MOST_IGNORED = 100
_WORDS = (
    "nan|nil|none|null|unknown|undefined|missing|empty|blank|tb[acd]|test|dummy|fake|invalid|asdf"
    "|guest|anon|anonymous|nobody|deleted|redacted|x+|do.?not.?reply"
    "|not?.?(set|assigned|available|applicable|provided|given|known|e?mail|phone|reply)"
)
_RUNS = "|".join(f"1?{digit}{{7,}}" for digit in range(10))
_JUNK = rf"(?i)({_WORDS})(@.*)?|\(\D*\)|<.*>|\[.*\]|[^\pL\pN]+|-1|[01]?1234567890?|{_RUNS}"
_ODD = "(?i)0+|[^0-9@]*|(info|admin|sales|support|office|contact|hello|service|shop|store)@.*"
_LOOKS_LIKE_JUNK = f"regexp_full_match(key, {literal(_JUNK)})"


def junk_in_unique(engine: Engine, census: Census) -> list[str]:
    """Of a column that may be a key: the values that crowd it, or repeat and look like junk."""
    found: dict[str, None] = {}
    for extract, counted in census.uniqueness.items():
        if counted.duplicates == counted.copies:
            continue
        query = f"""
            SELECT key, {_LOOKS_LIKE_JUNK} AS looks_like_junk FROM repeating GROUP BY key
            HAVING count(DISTINCT cells) >= CASE WHEN looks_like_junk THEN 2 ELSE {CROWD} END
            ORDER BY looks_like_junk DESC, key LIMIT {_MOST_IGNORED}"""
        values = engine.rows(with_steps({"repeating": census.repeating(extract)}, query))
        crowds = sum(not looks_like_junk for _, looks_like_junk in values)
        are_few = crowds <= most_crowded(counted.distinct)
        found |= {key: None for key, looks_like_junk in values if looks_like_junk or are_few}
    return list(found)


def settled(engine: Engine, funnel: Sequence[ProvenKey]) -> tuple[list[ProvenKey], int]:
    """A funnel that ingest finds nothing suspect in: junk is ignored, and the busy have room.

    Also gives the `limit` that a last branch needs which tells the rows apart.
    """
    keys, row_limit = list(funnel), 1
    for place, key in enumerate(funnel):
        if not key.may_repeat:
            continue
        if junk := _junk(engine, keys, place):
            census = take_census(engine, key.parts, junk, may_repeat=True)
            keys[place] = replace(key, census=census, ignored=junk)
        busiest, rows, devices = _busiest(engine, keys, place)
        row_limit = max(row_limit, _room_for(rows))
        for other, most in devices.items():
            keys[other] = replace(keys[other], limit=max(keys[other].limit, _room_for(most)))
        if max(map(_room_for, devices.values()), default=1) > 1:
            keys[place] = replace(keys[place], busiest=busiest)
    return keys, row_limit


def _room_for(most: int | None) -> int:
    """A round limit, with room to grow."""
    return 10 ** math.ceil(math.log10(2 * most)) if most and most >= CROWD else 1


def _witnessed(keys: Sequence[ProvenKey], place: int, only_keyed: bool) -> dict[str, str]:
    """Steps up to `witnessed`, with a row for each `key` of one branch.

    It counts the values of each other branch that half of its `rows` carry. `personal` is the least
    of those counts for the branches of which a person has one value, and `fewest` for all.
    """
    others = [other for other in range(len(keys)) if other != place]
    steps, joins = {}, []
    for number, key in enumerate(keys):
        # The sides of a census are its own, so rows meet by their resource's name.
        sides = enumerate(key.extracts)
        resource = case((f"side = {side}", literal(extract.name)) for side, extract in sides)
        steps[f"branch_{number}"] = f"""
            SELECT {resource} AS resource, row, key AS key_{number}
            FROM {key.census.keyed} WHERE key IS NOT NULL"""
        if number != place:
            joins.append(f"LEFT JOIN branch_{number} USING (resource, row)")
    counts = [
        f", CASE WHEN 2 * count(key_{n}) >= count(*) THEN count(DISTINCT key_{n}) END AS held_{n}"
        for n in others
    ]
    steps["carried"] = f"SELECT * FROM branch_{place} {' '.join(joins)}"
    steps["counted"] = f"""
        SELECT key_{place} AS key, count(*) AS rows {"".join(counts)}
        FROM carried
        WHERE {all_of(f"key_{n} IS NULL" for n in range(place) if only_keyed)} GROUP BY key"""
    personal = "".join(f", held_{n}" for n in others if not keys[n].is_device)
    steps["witnessed"] = f"""
        SELECT *, least(NULL::BIGINT {personal}) AS personal,
          least(NULL::BIGINT {"".join(f", held_{n}" for n in others)}) AS fewest
        FROM counted"""
    return steps


def _junk(engine: Engine, keys: Sequence[ProvenKey], place: int) -> list[str]:
    """Values that look like junk, or that many people have, or that are both odd and busy."""
    steps = _witnessed(keys, place, only_keyed=False)
    is_odd = f"regexp_full_match(key, {literal(_ODD)})"
    steps["usual"] = f"""
        SELECT coalesce(median(personal), 1) AS usual_personal,
          coalesce(median(fewest), 1) AS usual_fewest, avg({is_odd}::INT) AS odd_share
        FROM witnessed"""
    junk = f"""
        SELECT key FROM witnessed, usual
        WHERE rows > 1 AND (
          {_LOOKS_LIKE_JUNK}
          OR personal >= {CROWD} * usual_personal
          OR fewest >= {CROWD} * usual_fewest AND odd_share < 0.2 AND {is_odd})
        ORDER BY rows DESC, key LIMIT {_MOST_IGNORED}"""
    found = engine.rows(with_steps(steps, junk))
    for device in range(place + 1, len(keys)):
        if keys[device].is_device and not keys[place].is_device:
            found += engine.rows(_on_others_devices(steps, f"key_{place}", f"key_{device}"))
    return list(dict.fromkeys(key for (key,) in found))


def _on_others_devices(steps: dict[str, str], key: str, device: str) -> str:
    """The values that turn up on the devices of many people, who otherwise have them alone."""
    shared = f"""
        SELECT min({key}) AS one, max({key}) AS other FROM carried WHERE {device} IS NOT NULL
        GROUP BY {device} HAVING count(DISTINCT {key}) = 2"""
    met = "SELECT one, other FROM shared UNION SELECT other, one FROM shared"
    earlier = {name: sql for name, sql in steps.items() if name.startswith(("branch", "carried"))}
    many = f"""
        SELECT one FROM met GROUP BY one HAVING count(*) >= {2 * CROWD}
        ORDER BY one LIMIT {_MOST_IGNORED}"""
    return with_steps(earlier | {"shared": shared, "met": met}, many)


def _busiest(
    engine: Engine, keys: Sequence[ProvenKey], place: int
) -> tuple[str | None, int | None, dict[int, int | None]]:
    """Of the keys that only devices speak for: the busiest, and the most rows and devices."""
    devices = [n for n, key in enumerate(keys) if key.is_device and n != place]
    most = "".join(f", max(held_{n})" for n in devices)
    query = f"""
        SELECT arg_max(key, (coalesce(fewest, 0), key)), max(rows) {most}
        FROM witnessed WHERE personal IS NULL"""
    busiest, rows, *held = engine.row(with_steps(_witnessed(keys, place, only_keyed=True), query))
    return busiest, rows, dict(zip(devices, held, strict=True))
