"""Turn records from many sources into a graph with one vertex per real thing.

Each name is imported on first use, so that a program pays only for what it calls.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from onefold.errors import (
    AmbiguousError,
    ChangedError,
    ManifestError,
    OnefoldError,
    SourceError,
    StoreError,
)
from onefold.found import Found

if TYPE_CHECKING:
    from onefold.discovery import discover
    from onefold.entities import get_dataset
    from onefold.entities.graph_view import DatasetGraph
    from onefold.graph.graph import Graph
    from onefold.graph.inspection import inspect
    from onefold.graph.planning import plan
    from onefold.linking import link_entities
    from onefold.manifest import Manifest, dump_manifest, load_manifest
    from onefold.targets.databases.address import TargetError
    from onefold.union import merge3, merge_manifests

_HOMES = {
    "DatasetGraph": "entities.graph_view",
    "Graph": "graph.graph",
    "Manifest": "manifest",
    "TargetError": "targets.databases.address",
    "discover": "discovery",
    "dump_manifest": "manifest",
    "get_dataset": "entities",
    "inspect": "graph.inspection",
    "link_entities": "linking",
    "load_manifest": "manifest",
    "merge3": "union",
    "merge_manifests": "union",
    "plan": "graph.planning",
}

__all__ = [
    "AmbiguousError",
    "ChangedError",
    "DatasetGraph",
    "Found",
    "Graph",
    "Manifest",
    "ManifestError",
    "OnefoldError",
    "SourceError",
    "StoreError",
    "TargetError",
    "discover",
    "dump_manifest",
    "get_dataset",
    "inspect",
    "link_entities",
    "load_manifest",
    "merge3",
    "merge_manifests",
    "plan",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
