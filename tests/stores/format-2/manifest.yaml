schema:
  metadata: {name: garage}
  graph:
    vertex_config:
      vertices:
        - name: owner
          properties: [email, phone, {name: Full Name, keep: longest}]
          identity_funnel:
            branches:
              - {id: email, fields: [email]}
              - {id: phone, fields: [phone], link: true}
        - name: car
          properties: [vin, plate, {name: seats, type: INT}, extras, state]
          identity: [vin]
          stable_ids: true
          secondary_identities: [{name: by_plate, fields: [plate]}]
    edge_config:
      edges:
        - {source: owner, target: car, relation: drives, properties: [since]}
ingestion_model:
  resources:
    - {name: cars, pipeline: [{vertex: car}]}
    - {name: checks, pipeline: [{vertex: car, find: by_plate}]}
    - name: owners
      pipeline:
        - {vertex: owner}
        - {vertex: car, lookup_only: true}
        - {from: owner, to: car, target_match: by_plate}
bindings:
  connectors:
    - {resource_name: cars, regex: '^cars'}
    - {resource_name: checks, regex: '^checks'}
    - {resource_name: owners, regex: '^owners'}
