schema:
  metadata: {name: t}
  graph:
    vertex_config:
      vertices:
        - name: p
          properties: [email, phone]
          identity_funnel: {branches: [{id: email, fields: [email]}, {id: phone, fields: [phone]}]}
        - {name: n, identity: [email], properties: [phone]}
    edge_config: {edges: []}
ingestion_model: {resources: [{name: r, pipeline: [{vertex: p}, {vertex: n}]}]}
bindings: {connectors: [{resource_name: r, regex: '^r.csv'}]}
