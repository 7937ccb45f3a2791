schema:
  metadata: {name: warranty}
  graph:
    vertex_config:
      vertices:
        - {name: Unit, properties: [contract, serial, expires], identity: [contract]}
ingestion_model:
  resources:
    - name: units
      pipeline:
        - vertex: Unit
bindings:
  connectors:
    - {resource_name: units, regex: ^units\.csv$, sub_path: data}
