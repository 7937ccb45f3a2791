"""FollowTheMoney: aggregate, store, mappings.

Others may use the names below, and two modules that load the engine: `graph_view` and `relation`.
"""

from onefold.entities.aggregation import aggregate, aggregated, merged_entities, sorted_aggregate
from onefold.entities.fragments import Entity, FragmentError
from onefold.entities.ids import unsigned
from onefold.entities.lattice import EntityProperty, EntitySchema, schemata
from onefold.entities.lines import File, Source, paths_in
from onefold.entities.mapping.running import map_csv, map_sources
from onefold.entities.merging import OnConflict
from onefold.entities.output import writing
from onefold.entities.renaming import rename
from onefold.entities.store.bulk import BulkWriter
from onefold.entities.store.catalog import Store, aggregate_in_store, get_dataset
from onefold.entities.store.dataset import Dataset
from onefold.entities.summary import ConflictError, Summary

__all__ = [
    "BulkWriter",
    "ConflictError",
    "Dataset",
    "Entity",
    "EntityProperty",
    "EntitySchema",
    "File",
    "FragmentError",
    "OnConflict",
    "Source",
    "Store",
    "Summary",
    "aggregate",
    "aggregate_in_store",
    "aggregated",
    "get_dataset",
    "map_csv",
    "map_sources",
    "merged_entities",
    "paths_in",
    "rename",
    "schemata",
    "sorted_aggregate",
    "unsigned",
    "writing",
]
