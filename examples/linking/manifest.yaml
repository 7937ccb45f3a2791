schema:
  metadata: {name: library}
  graph:
    vertex_config:
      vertices:
        - name: reader
          properties: [email, phone, {name: name, keep: longest}, town]
          identity_funnel:
            branches:
              - {id: email, fields: [email]}
              - {id: phone, fields: [phone], link: true}
ingestion_model:
  resources:
    - {name: members, pipeline: [{vertex: reader}]}
    - {name: desk, pipeline: [{vertex: reader}]}
bindings:
  connectors:
    - {resource_name: members, regex: '^members\.csv$'}
    - {resource_name: desk, regex: '^desk\.csv$'}
