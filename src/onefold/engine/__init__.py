"""Run queries. Nothing here knows what a vertex is."""

from onefold.engine.duck import Engine
from onefold.engine.failures import QueryError

__all__ = ["Engine", "QueryError"]
