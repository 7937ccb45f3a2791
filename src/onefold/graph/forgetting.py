"""The call that erases vertices."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING

from onefold.errors import OnefoldError
from onefold.graph.summary import Summary, summarise

if TYPE_CHECKING:
    from onefold.engine import Engine
    from onefold.explain.selecting import Selector
    from onefold.revision import Revision
    from onefold.store import Draft


class Forgetting(ABC):
    @abstractmethod
    def _correcting(self) -> AbstractContextManager[tuple[Engine, Draft]]: ...

    @abstractmethod
    def _commit(self, draft: Draft, revision: Revision) -> Summary: ...

    def forget(self, type: str | None, /, *selectors: Selector, dry_run: bool = False) -> Summary:
        """Erase the vertex that each selector names, in one commit, and keep its records out."""
        from onefold.erasure import forgotten, requested

        if not selectors:
            raise OnefoldError("name a vertex to forget")
        with self._correcting() as (engine, draft):
            revision = forgotten(engine, draft, requested(engine, draft, type, selectors))
            if dry_run:
                return replace(summarise(revision.after, revision), is_dry_run=True)
            return self._commit(draft, revision)
