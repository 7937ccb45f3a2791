# yaml-language-server: $schema=../../docs/manifest.schema.json
schema:
  metadata: {name: shop}
  graph:
    vertex_config:
      vertices:
        - name: customer
          properties: [name, email, phone, card, city]
          identity_funnel:          # identifiers in order of trust
            branches:
              - {id: email, fields: [email]}
              - {id: phone, fields: [phone]}
              - {id: card, fields: [card]}
        - name: invoice
          properties: [number, {name: total, type: DOUBLE}]
          identity: [number]
    edge_config:
      edges:
        - {source: customer, target: invoice, relation: pays}
ingestion_model:
  resources:
    - name: crm
      pipeline:
        - call: {foo: normalized_key, input: email}
        - vertex: customer
    - name: billing
      pipeline:
        - call: {foo: normalized_key, input: Mail, output: email}
        - {vertex: customer, from: {phone: Tel, card: Card}}
        - {vertex: invoice, from: {number: Invoice}}
bindings:
  connectors:
    - {resource_name: crm, regex: '^crm\.csv$'}
    - {resource_name: billing, regex: '^billing\.csv$'}
