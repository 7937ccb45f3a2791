import csv
from pathlib import Path

import networkx
import pytest

import onefold


@pytest.fixture
def load():
    """Ingest lists of rows, one for each resource, as vertices that `rec` tells apart."""

    def load(identity=None, store=None, **resources):
        for name, rows in resources.items():
            with Path(f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
                writer = csv.DictWriter(file, list(rows[0]))
                writer.writeheader()
                writer.writerows(rows)
        vertex = {"name": "thing", "properties": list(rows[0])} | (
            identity or {"identity": ["rec"]}
        )
        graph = onefold.Graph(store)
        graph.ingest(
            {
                "schema": {
                    "metadata": {"name": "things"},
                    "graph": {"vertex_config": {"vertices": [vertex]}},
                },
                "ingestion_model": {
                    "resources": [{"name": n, "pipeline": [{"vertex": "thing"}]} for n in resources]
                },
            },
            {name: f"{name}.csv" for name in resources},
        )
        return graph

    return load


@pytest.fixture
def clusters():
    """The sets of ids that the proposals from a score up connect."""

    def clusters(proposals, least=0.5):
        accepted = [(p["left"], p["right"]) for p in proposals.to_pylist() if p["score"] >= least]
        return list(networkx.connected_components(networkx.Graph(accepted)))

    return clusters
