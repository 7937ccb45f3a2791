"""The keys of GraFlo's format that onefold's models do not have, by the name of the model."""

from __future__ import annotations

import msgspec

WITHOUT_EFFECT: dict[str, tuple[str, ...]] = {
    "Metadata": ("provenance", "naming"),
    "VertexConfig": ("force_types", "identity_from_all_properties"),
    "Property": ("reserved",),
    "Filter": ("kind",),
    "Resource": ("tolerate_transform_errors",),
    "VertexStep": ("identity_optional",),
    "Bindings": ("staging_proxy",),
    "Connector": ("hash", "database", "base_alias"),
}
"""Any value of these gives the same graph here, so they are read and dropped."""


class Unsupported(msgspec.Struct, frozen=True):
    instead: str
    default: object = None
    """The value that asks for nothing, as an empty one does."""
    is_decisive: bool = False
    """Whether it makes the model another kind of thing, whose other keys mean nothing here."""


_IN_A_VIEW = Unsupported("make a view in the database, and name it in 'table_name'")

UNSUPPORTED: dict[str, dict[str, Unsupported]] = {
    "Vertex": {
        "blank": Unsupported(
            "random ids would change with each run; name what tells these vertices apart in "
            "'hash_identity_properties'",
            default=False,
        ),
    },
    "Edge": {
        "type": Unsupported("declare an edge for each end of the vertex between", "direct"),
        "by": Unsupported("declare an edge for each end of the vertex between"),
    },
    "Resource": {
        "merge_collections": Unsupported("remove it; records with one key are always merged"),
        "fail_fast": Unsupported("leave such records out with 'where'", default=False),
    },
    "Bindings": {
        "connector_templates": Unsupported("share a connector's keys through a YAML anchor"),
    },
    "Connector": {
        "row_annotations": Unsupported("add those columns to the source"),
        "filters": Unsupported("use the resource's 'where', or a view in the database"),
        "time_filter": Unsupported("use the resource's 'where', or a view in the database"),
        "joins": _IN_A_VIEW,
        "view": _IN_A_VIEW,
        "select_columns": Unsupported("remove it; only the columns that steps name are read"),
        "path": Unsupported("save the API's records as JSON Lines", is_decisive=True),
        "rdf_class": Unsupported("save a SPARQL query's result as CSV", is_decisive=True),
        "topics": Unsupported("write the topic's messages to JSON Lines files", is_decisive=True),
        "kind": Unsupported("pass the records to Graph.ingest as 'inputs'", is_decisive=True),
    },
}
