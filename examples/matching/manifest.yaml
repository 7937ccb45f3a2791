schema:
  metadata: {name: customers}
  graph:
    vertex_config:
      vertices:
        - name: customer
          properties: [number, first_name, surname, born, street, town]
          identity: [number]
ingestion_model:
  resources:
    - {name: customers, pipeline: [{vertex: customer}]}
bindings:
  connectors:
    - {resource_name: customers, regex: '^customers\.csv$'}
