"""Read a catalog of format 1 as today's. Its files stay as they are until the first write."""

from __future__ import annotations

from typing import Any


def upgraded(entries: dict[str, Any]) -> dict[str, Any]:
    """The entries of a format 1 catalog, as commit number 1."""
    entries = dict(entries)
    id_map = entries.pop("id_map")
    manifest = dict(entries["manifest"])
    if entries["id"]:  # the default that its edges were made under
        model = {"endpoints_on_ambiguous": "all"} | manifest.get("ingestion_model", {})
        manifest["ingestion_model"] = model
    return entries | {
        "format": 1,
        "number": 1 if entries["id"] else 0,
        "store_id": entries["id"],
        "manifest": manifest,
        "tables": [_table(table, manifest) for table in entries["tables"]],
        "retired": [{"file": id_map, "rows": 0}] if id_map else [],
        "moved_at": 1 if id_map else 0,
        "feed_since": 1,
    }


def _table(table: dict[str, Any], manifest: dict[str, Any]) -> dict[str, Any]:
    counts = dict(table["counts"])
    rows = counts.get("vertices", counts.get("edges"))
    tiers = {name: [{"file": file, "rows": 0}] for name, file in table["extras"].items()}
    if table["target"]:
        counts["relations"] = {relation or "": count for relation, count in counts["relations"]}
    return {
        "type": table["source"],
        "target_type": table["target"],
        "relation": table["relation"],
        "tiers": {"rows": [{"file": table["file"], "rows": rows}], **tiers},
        "columns": table["columns"],
        "counts": counts,
        "identity": _identity(table, manifest) if table["target"] else [],
        "based_at": 1,
    }


def _identity(table: dict[str, Any], manifest: dict[str, Any]) -> list[str]:
    ends = ("source", "target", "relation")
    for edge in manifest["schema"]["graph"]["edge_config"]["edges"]:
        if all(edge.get(name) == table[name] for name in ends) and edge.get("identities"):
            return [name for name in edge["identities"][0] if name not in ends]
    return []
