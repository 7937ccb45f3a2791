"""The call that finds the duplicates which no exact rule can."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from onefold.engine.memory import available_bytes, memory_bytes
from onefold.errors import OnefoldError, listing, require, unknown

if TYPE_CHECKING:
    import pyarrow as pa

    from onefold.engine import Engine
    from onefold.store import Snapshot


class Matching(ABC):
    _memory: str | int | None

    @abstractmethod
    def _reading(self) -> AbstractContextManager[tuple[Engine, Snapshot]]: ...

    def match(
        self,
        type: str | None = None,
        *,
        fields: Sequence[str] = (),
        distinct: Collection[str] = (),
        progress: Callable[[str], object] | None = None,
    ) -> pa.Table:
        """Pairs of vertices that are probably one thing, best first. It changes nothing.

        The columns are the ids `left` and `right`, the `score`, the fields `for` and `against`, and
        `left_values` and `right_values`. Any of the rows can go to `accept`. `fields` are those to
        compare, by default all; `distinct` names resources that list no thing twice.
        """
        for module in ("rapidfuzz", "scipy", "sparse_dot_topn"):
            require(module, "match")
        from onefold import match
        from onefold.resolve import resolutions_of

        fields, distinct = ([n] if isinstance(n, str) else list(n) for n in (fields, distinct))
        memory = available_bytes() if self._memory is None else memory_bytes(self._memory)
        with self._reading() as (engine, snapshot):
            resolutions = resolutions_of(engine, snapshot)
            resolution = resolutions[chosen_type(type, resolutions)]
            records, known = match.read(resolution, fields, distinct, memory)
        return match.propose(records, known, distinct, progress or (lambda _: None))


def chosen_type(type: str | None, types: Collection[str]) -> str:
    """The vertex type that was named, or else the graph's only one."""
    if type is None and len(types) == 1:
        return next(iter(types))
    if type is None:
        raise OnefoldError(f"name the vertex type to match: {listing(types) or 'there is none'}")
    if type not in types:
        raise OnefoldError(unknown("vertex type", type, types))
    return type
