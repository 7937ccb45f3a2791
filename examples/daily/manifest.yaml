# yaml-language-server: $schema=../../docs/manifest.schema.json
schema:
  metadata: {name: seed-shop}
  graph:
    vertex_config:
      vertices:
        - name: person
          stable_ids: true          # other systems store these ids
          properties: [account, name, town, {name: email, keep: all}, {name: cookie, keep: all}]
          identity_funnel:          # identifiers in order of trust
            branches:
              - {id: account, fields: [account]}
              - {id: email, fields: [email], link: true, limit: 3}
              - {id: cookie, fields: [cookie], link: true}
        - name: page
          identity: [path]
    edge_config:
      edges:
        - {source: person, target: page, relation: viewed}
ingestion_model:
  resources:
    - name: events
      pipeline:
        - call: {foo: normalized_email, input: email}
        - vertex: person
        - vertex: page
    - name: accounts
      primary_key: [account]
      pipeline:
        - call: {foo: normalized_email, input: email}
        - vertex: person
bindings:
  connectors:
    - {resource_name: events, sub_path: events, regex: '\.csv(\.gz)?$', rotated: true}
    - {resource_name: accounts, table_name: accounts, cursor: changed}
