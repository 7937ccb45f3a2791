import pyarrow.parquet as pq

from onefold import Graph

MANIFEST = """
schema:
  metadata: {name: shop}
  graph:
    vertex_config:
      vertices:
        - {name: person, properties: [email, name], identity: [email]}
        - {name: item, properties: [sku], identity: [sku]}
    edge_config:
      edges: [{source: person, target: item}]
ingestion_model:
  resources:
    - name: r
      primary_key: [login]
      pipeline: [{vertex: person}, {vertex: item}]
"""
ROWS = "login,email,name,sku\nmira1,mira@old.org,Mira,a\nmira1,mira@x.org,Mira,a\nb,bo@x.org,Bo,b\n"


def stored_text(store):
    files = [file for file in store.rglob("*") if file.is_file()]
    return "".join(
        str(pq.read_table(file).to_pylist() if data.startswith(b"PAR1") else data)
        for file in files
        for data in [file.read_bytes()]
    ).lower()


def test_earlier_versions_edges_and_primary_keys_go_and_stay_out(tmp_path):
    manifest, rows, store = tmp_path / "m.yaml", tmp_path / "r.csv", tmp_path / "store"
    manifest.write_text(MANIFEST)
    rows.write_text(ROWS)
    graph = Graph(store)
    graph.ingest(manifest, {"r": rows})
    graph.forget("person", {"email": "mira@x.org"}, dry_run=True)
    assert "mira" in stored_text(store)

    forgot = graph.forget("person", {"email": "mira@x.org"})
    assert "mira" not in stored_text(store)
    again = graph.ingest(manifest, {"r": rows}, fresh=True)
    assert "mira" not in stored_text(store)
    assert again.kept_out == 2
    for summary in (forgot, again):
        assert [summary.vertices[name].vertices for name in ("person", "item")] == [1, 2]
        assert [edge.edges for edge in summary.edges] == [1]
