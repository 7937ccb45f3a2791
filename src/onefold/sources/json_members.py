"""Cut fields out of a JSON object's text, in SQL. No types are guessed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from onefold.engine.layers import Layers
from onefold.engine.sql import any_of, literal, literals
from onefold.engine.values import Value, first_value, json_value
from onefold.sources.names import folded
from onefold.sources.reader import Reader


def pointer(*path: str) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)


def members(
    layers: Layers,
    document: str,
    names: Iterable[str],
    reader: Reader,
    deeper: Collection[str] = (),
) -> dict[str, Value]:
    """Some fields of a JSON object, found with one parse unless it spells them in a new way.

    `deeper` are keys that the source is known to use further down, so it is usual to lack them.
    """
    spelt = {name: reader.spellings(name) for name in names}
    keys = list(dict.fromkeys(key for keys in spelt.values() for key in keys))
    if not keys:
        return {}
    found = layers.let(f"json_members({document}, [{literals(map(pointer, keys))}])", "members")
    # Where the manifest tells `id` from `ID`, so must the data.
    uses = Counter(map(folded, spelt))
    if usual := [known[-1] for name, known in spelt.items() if uses[folded(name)] == 1]:
        found = layers.let(
            _in_any_case(document, found, keys, usual, deeper), "members in any case"
        )
    values = {
        key: json_value(layers.let(f"{found}[{place}]", f"{key} json"))
        for place, key in enumerate(keys, 1)
    }
    if reader.source.options.null_values:
        values = {
            k: Value(reader.without_nulls(layers.let(v.text)), v.kind) for k, v in values.items()
        }
    return {name: first_value(values[key] for key in spelt[name]) for name in spelt}


def _in_any_case(
    document: str, found: str, keys: Sequence[str], usual: Sequence[str], deeper: Collection[str]
) -> str:
    """Fill the gaps in `found`, in the few records that have another spelling of a usual key."""
    gaps = []
    for place, key in enumerate(keys, 1):
        gap = f"{found}[{place}] IS NULL"
        if key in deeper:  # a search of every record for every spelling would be slow
            forms = dict.fromkeys((key.lower(), key.capitalize(), key.upper()))
            ends = (literal(f'{form}"') for form in forms if form != key)
            gap += f" AND {any_of(f'contains({document}, {end})' for end in ends)}"
        gaps += [gap] if key in usual else []
    loose = literals(key.strip().lower() if key in usual else None for key in keys)
    own = f"list_transform(json_keys({document}), lambda k: lower(strip(k)))"
    other = f"json_values({document})[nullif(list_position({own}, key), 0)]"
    return f"""CASE
        WHEN list_count({found}) = {len(keys)} THEN {found}
        WHEN NOT {any_of(gaps)} THEN {found}
        WHEN NOT regexp_matches({document}, {literal(_other_spellings(usual))}) THEN {found}
        ELSE list_transform([{loose}], lambda key, i: coalesce({found}[i], {other}))
        END"""


def _other_spellings(keys: Sequence[str]) -> str:
    """A pattern for the keys in another case or with other padding, but not as they are."""
    spellings = []
    for key in keys:
        bare = _quoted(key.strip())
        spellings += [rf"\s+(?i:{bare})\s*", rf"(?i:{bare})\s+"]
        spellings += [
            f"{_quoted(key[:at] + letter.swapcase())}(?i:{_quoted(key[at + 1 :])})"
            for at, letter in enumerate(key)
            if letter.swapcase() != letter
        ]
        if key != key.strip():
            spellings.append(f"(?i:{bare})")
        if not key.isascii():
            spellings.append(r'[^"]*\\u[^"]*')
    return rf'"(?:{"|".join(spellings)})"\s*:'


def _quoted(text: str) -> str:
    return "".join(c if c.isalnum() or c == "_" else rf"\x{{{ord(c):x}}}" for c in text)
