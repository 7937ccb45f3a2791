# The workshop knows assets by its own number, and books work orders against them.
schema:
  metadata: {name: workshop, version: 1.2.0}
  graph:
    vertex_config:
      vertices:
        - name: Asset
          properties: [asset_no, serial_number, label]
          identity: [asset_no]
        - name: WorkOrder
          properties: [order_no, task]
          identity: [order_no]
    edge_config:
      edges:
        - {source: WorkOrder, target: Asset, relation: services}
ingestion_model:
  resources:
    - name: assets
      pipeline:
        - vertex: Asset
    - name: orders
      pipeline:
        - vertex: WorkOrder
        - {vertex: Asset, lookup_only: true}
        - edge: {from: WorkOrder, to: Asset}
bindings:
  connectors:
    - {resource_name: assets, regex: ^assets\.csv$, sub_path: data}
    - {resource_name: orders, regex: ^orders\.csv$, sub_path: data}
