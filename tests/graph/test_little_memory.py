"""Working in portions and on files changes no result."""

import io

import pytest

import onefold
from benchmarks import inputs
from onefold.engine import Engine


def exported(graph):
    graph.export(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    "generate",
    [
        lambda folder: inputs.parties(folder, 300, link=True, accent="ø"),
        lambda folder: inputs.orders(folder, 100),
    ],
    ids=["linked parties", "orders"],
)
def test_a_graph_folded_in_portions_is_the_same(generate, tmp_path, monkeypatch):
    generate(tmp_path)
    whole, portioned = onefold.Graph("whole"), onefold.Graph("portioned")
    expected = whole.ingest("manifest.yaml")
    monkeypatch.setattr(Engine, "room", 15_000)

    assert portioned.ingest("manifest.yaml") == expected
    assert exported(portioned) == exported(whole)
    assert any(path.is_dir() for path in (tmp_path / "portioned/data").iterdir())


def test_a_rekey_in_portions_moves_the_same_ids(tmp_path, monkeypatch):
    inputs.parties(tmp_path, 200, link=True)
    inputs.party_manifest(tmp_path, ["phone", "email", "weak"], name="swapped.yaml")
    maps = []
    for room in (None, 15_000):
        monkeypatch.setattr(Engine, "room", room)
        graph = onefold.Graph(f"store-{room}")
        graph.ingest("manifest.yaml")
        graph.ingest("swapped.yaml", rekey=True)
        maps.append(graph.id_map().to_pylist())

    assert maps[0] == maps[1] != []
