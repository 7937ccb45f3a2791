"""A vertex type's `filters`, in each of the forms that the format has for them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from onefold.manifest.document import Located, plain
from onefold.manifest.model import Model
from onefold.manifest.values import LISTED, Before, Name

_LOGICAL = ("AND", "OR", "NOT", "IF_THEN")
_PYTHON_NAMES = {"eq": "==", "ne": "!=", "gt": ">", "ge": ">=", "lt": "<", "le": "<="}


def _operator(written: Any) -> Any:
    if not isinstance(written, str):
        return written
    return _PYTHON_NAMES.get(written.strip("_"), written.upper())


Operator = Literal[
    "==", "!=", ">", ">=", "<", "<=", "IN", "ANY_IN", "IS_NULL", "IS_NOT_NULL",
    "AND", "OR", "NOT", "IF_THEN",
]  # fmt: skip


class Filter(Model):
    """A comparison of a property with a value, or a combination of other filters, its `deps`."""

    spellings: ClassVar = {"cmp_operator": "operator", "foo": "operator", "unary_op": "operator"}

    operator: Annotated[Operator, Before(_operator)]
    field: Name | None = None
    value: Annotated[tuple[Any, ...], Before(plain), LISTED] = ()
    deps: Annotated[tuple[Filter, ...], LISTED] = ()

    @classmethod
    def expand(cls, data: Any) -> Any:
        if isinstance(data, list) and data and _operator(data[0]) in _LOGICAL:
            return dict(zip(("operator", "deps"), data, strict=False))
        if isinstance(data, list):
            return dict(zip(("operator", "value", "field"), data, strict=False))
        if not isinstance(data, dict):
            return data
        given = {key: value for key, value in data.items() if value is not None}
        if len(given) == 1 and _operator(key := next(iter(given))) in _LOGICAL:
            given = {"operator": key, "deps": given[key]}
        if "unary_op" in given and _operator(given["unary_op"]) == given.get("cmp_operator"):
            del given["unary_op"]  # GraFlo writes one comparison both ways
        return data.like(given) if isinstance(data, Located) else given

    def check(self) -> None:
        if self.is_logical:
            wanted = {"NOT": 1, "IF_THEN": 2}.get(self.operator)
            if not self.deps or len(self.deps) != (wanted or len(self.deps)):
                raise ValueError(f"{self.operator} takes {wanted or 'one or more'} of them")
        elif not self.field or self.deps:
            raise ValueError(f"{self.operator} takes a 'field', and no 'deps'")
        elif not self.operator.startswith("IS_"):
            is_plain = all(isinstance(value, str | int | float) for value in self.value)
            is_one = len(self.value) == 1 or (self.value and self.operator.endswith("IN"))
            if not (is_plain and is_one):
                raise ValueError(f"{self.operator} takes a 'value': a text, number or truth value")

    @property
    def is_logical(self) -> bool:
        return self.operator in _LOGICAL

    def fields(self) -> Iterator[str]:
        """The properties that it compares."""
        if self.field:
            yield self.field
        for part in self.deps:
            yield from part.fields()
