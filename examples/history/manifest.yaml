schema:
  metadata: {name: club}
  graph:
    vertex_config:
      vertices:
        - name: member
          properties: [name, email, phone]
          identity_funnel:
            branches:
              - {id: email, fields: [email]}
              - {id: phone, fields: [phone], link: true}
ingestion_model:
  resources:
    - name: crm
      primary_key: [number]
      deleted_when: {field: status, in: [left]}
      pipeline: [{vertex: member}]
bindings:
  connectors:
    - {resource_name: crm, sub_path: crm, regex: '\.csv$'}
