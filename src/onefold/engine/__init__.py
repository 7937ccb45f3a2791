"""Run queries. Nothing here knows what a vertex is."""

from onefold.engine.duck import Engine, QueryError

__all__ = ["Engine", "QueryError"]
