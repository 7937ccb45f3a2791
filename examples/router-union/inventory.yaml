# One table holds the whole inventory; its `kind` column decides each row's type.
schema:
  metadata: {name: inventory}
  graph:
    vertex_config:
      vertices:
        - {name: Pump, properties: [item_no, serial, label], identity: [item_no]}
        - {name: Valve, properties: [item_no, label], identity: [item_no]}
        - {name: Room, properties: [item_no, label], identity: [item_no]}
ingestion_model:
  resources:
    - name: items
      pipeline:
        - vertex_router:
            type_field: kind
            type_map: {pump: Pump, valve: Valve, room: Room}
bindings:
  connectors:
    - {resource_name: items, regex: ^items\.csv$, sub_path: data}
