"""Refuse the names and values that a format or a database would not keep as they are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from onefold.engine import Engine
from onefold.engine.sql import case, column, literal
from onefold.errors import OnefoldError
from onefold.targets.text import is_list, item_type
from onefold.targets.view import Elements

NUL_IN_TEXT = ("VARCHAR", "contains({}, chr(0))", "the character NUL")
GAP_IN_LIST = ("[]", "list_count({0}) < len({0})", "a list with an empty item")
PAST_INT64 = ("UBIGINT", f"{{}} > {2**63 - 1}", "an integer above 2^63 - 1")


@dataclass(frozen=True)
class Limits:
    """What a format or a database cannot hold."""

    holder: str
    names: Mapping[str, Callable[[str], object]] = field(default_factory=dict)
    """A test for each kind of name, by what it finds."""
    reserved: tuple[str, ...] = ()
    """Property names that are taken."""
    fold: Callable[[str], str] = str
    """Two names are the same to it if this makes them so."""
    values: tuple[tuple[str, str, str], ...] = ()
    """A type or `[]` for any list, a condition on such a value, and what that finds."""
    ids: Mapping[str, str] = field(default_factory=dict)
    """A condition on a vertex's `_id`, by what it finds."""
    tables: Mapping[str, Callable[[str], object]] = field(default_factory=dict)
    """Like `names`, for the names of types and relations alone."""

    def check_names(self, kinds: Iterable[Elements]) -> None:
        kinds = list(kinds)
        self._check([kind.name for kind in kinds], "", {**self.names, **self.tables})
        for kind in kinds:
            self._check([*self.reserved, *kind.properties], f" in {kind.name!r}", self.names)

    def _check(
        self, names: list[str], place: str, tests: Mapping[str, Callable[[str], object]]
    ) -> None:
        seen: dict[str, str] = {}
        for name in names:
            faults = [what for what, finds in tests.items() if finds(name)]
            if (other := seen.get(self.fold(name))) is not None:
                is_kept = other in self.reserved
                faults.append("it is reserved" if is_kept else f"it would be taken for {other!r}")
            if faults:
                raise OnefoldError(
                    f"{self.holder} cannot hold the name {name!r}{place}: {faults[0]}; "
                    "rename it in the manifest"
                )
            seen[self.fold(name)] = name

    def check_values(self, engine: Engine, kind: Elements, rows: str) -> None:
        columns = [(name, name, "VARCHAR") for name in kind.ids]
        columns += [(name, column(name), type) for name, type in kind.properties.items()]
        tests = [
            (condition, literal(f"{what}, which is in {name!r}"))
            for name, value, engine_type in columns
            for limited, test, what in self.values
            if (condition := _condition(value, engine_type, limited, test))
        ]
        if not kind.is_edge:
            tests += [
                (test, literal(f"{what}, which is in '_id'")) for what, test in self.ids.items()
            ]
        faults = engine.rows(f"""
            WITH judged AS (SELECT {case(tests)} AS fault, {kind.ids[0]} AS id FROM {rows})
            SELECT fault, left(id, 200) FROM judged WHERE fault IS NOT NULL LIMIT 1""")
        for fault, id in faults:
            raise OnefoldError(
                f"{self.holder} cannot hold {fault} of {kind.name!r} at {id!r}; "
                "correct the source, or change the property in the manifest"
            )


def _condition(value: str, engine_type: str, limited: str, test: str) -> str | None:
    if limited == engine_type or (limited == "[]" and is_list(engine_type)):
        return test.format(value)
    if limited == item_type(engine_type):
        return f"len(list_filter({value}, lambda item: {test.format('item')})) > 0"
    return None
