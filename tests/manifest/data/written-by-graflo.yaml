# A manifest with each default spelt out, as GraFlo 1.24 writes it back.
schema:
  metadata:
    name: kits
    version: 1.0.0
    description: null
    semantics: null
    provenance:
      content_hash: null
      canon: null
      parents: []
      commit: null
      merge_recipe: null
    naming: {vertex_case: pascal, relation_case: camel, property_case: camel, singular_vertex_names: true}
  core_schema:
    vertex_config:
      vertices:
      - name: kit
        properties:
        - {name: id, type: null, item_type: null, description: null, semantics: null}
        - {name: tags, type: LIST, item_type: STRING, description: null, semantics: null, merge: union}
        - {name: code, type: null, item_type: null, description: null, semantics: null}
        identity: [id]
        filters: []
        description: null
        semantics: null
        blank: false
        assigned: false
        hash_identity_properties: []
        identity_funnel: null
        secondary_identities:
        - name: secondary_0
          fields: [id, code]
      - name: part
        properties:
        - {name: sku, type: null, item_type: null, description: null, semantics: null}
        - {name: n, type: null, item_type: null, description: null, semantics: null}
        - {name: id, type: null, item_type: null, description: null, semantics: null}
        identity: [id]
        filters:
        - kind: leaf
          cmp_operator: '>'
          value: [0]
          field: n
          unary_op: __gt__
          operator: null
          deps: []
        description: null
        semantics: null
        blank: false
        assigned: false
        hash_identity_properties: []
        identity_funnel:
          digest: sha256
          include_branch_id: true
          branches:
          - id: sku
            fields: [sku]
            when_all_present: null
        secondary_identities: []
      force_types: {}
      identity_from_all_properties: true
    edge_config:
      edges:
      - source: kit
        target: part
        relation: has
        description: null
        semantics: null
        directed: true
        identities: []
        properties: []
        type: direct
        by: null
      inverses: []
      symmetric: []
  db_profile:
    db_flavor: arango
    target_namespace: null
    vertex_storage_names: {}
    vertex_property_names: {}
    vertex_indexes:
      kit:
      - name: null
        fields: [id, code]
        unique: false
        type: persistent
        deduplicate: true
        sparse: false
        exclude_edge_endpoints: false
    edge_specs: []
    default_property_values: null
    native_inverses: []
ingestion_model:
  edges_on_duplicate: ignore
  endpoints_on_ambiguous: all
  resources:
  - name: kits
    pipeline:
    - type: transform
      when: null
      rename: null
      call:
        use: fold
        module: null
        foo: null
        params: {}
        input: null
        output: null
        input_groups: null
        output_groups: null
        target: null
        keys: null
        strategy: null
        dress: null
    - {from: null, keep_fields: null, extraction_scope: full, role: null, type: vertex, vertex: kit, lookup_only: false,
      find: null, identity_optional: false}
    - type: descend
      key: parts
      any_key: false
      apply:
      - {from: null, keep_fields: null, extraction_scope: full, role: sort, type: vertex_router, type_field: sort,
        type_map: null, vertex_from_map: null, type_map_only: false, vertex_types: null, lookup_only: false,
        find: null}
    - source_match: null
      target_match: null
      on_ambiguous: null
      type: edge
      from: kit
      to: part
      source_type_field: null
      target_type_field: null
      source_role: null
      target_role: null
      links: null
      relation_map: null
      relation_map_only: false
      emit_inverse: false
      strict_edge_types: false
      relation: null
      relation_from_key: false
      description: null
      relation_field: null
      match_source: null
      match_target: null
      exclude_source: null
      exclude_target: null
      match: null
      properties: []
      vertex_weights: []
    - source_match: null
      target_match: null
      on_ambiguous: null
      type: edge
      from: null
      to: null
      source_type_field: null
      target_type_field: null
      source_role: null
      target_role: null
      links:
      - {source_match: null, target_match: null, on_ambiguous: null, from: kit, to: part, source_type_field: null,
        target_type_field: null, source_role: null, target_role: null, relation: has, relation_field: null,
        match_source: null, match_target: null, emit_inverse: false}
      relation_map: null
      relation_map_only: false
      emit_inverse: false
      strict_edge_types: false
      relation: null
      relation_from_key: false
      description: null
      relation_field: null
      match_source: null
      match_target: null
      exclude_source: null
      exclude_target: null
      match: null
      properties: []
      vertex_weights: []
    encoding: utf-8
    merge_collections: []
    extra_weights: []
    types: {}
    infer_edges: true
    infer_edge_only: []
    infer_edge_except: []
    drop_trivial_input_fields: false
    fail_fast: false
    tolerate_transform_errors: true
  transforms:
  - name: fold
    module: graflo.util.transform
    params: {strip_prefix: x}
    foo: normalized_key
    input: [sku]
    output: [sku]
    input_groups: []
    output_groups: []
    dress: null
    target: values
    keys:
      mode: all
      names: []
bindings:
  connector_templates: []
  conn_proxy: null
  connectors:
  - name: null
    resource_name: kits
    row_annotations: {}
    regex: kits
    sub_path: .
    time_filter: null
  - name: t
    resource_name: null
    row_annotations: {}
    table_name: kits
    schema_name: null
    database: null
    time_filter: null
    filters: []
    joins: []
    base_alias: base
    select_columns: null
    view: null
  resource_connector:
  - {resource: kits, connector: t}
  connector_connection:
  - {connector: t, conn_proxy: shop}
  staging_proxy: []
metadata: {name: kits, gstl: '1.0', description: null, provenance: null}
