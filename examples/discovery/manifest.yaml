schema:
  metadata: {name: billing_crm}
  graph:
    vertex_config:
      vertices:
        - name: person
          properties: [id, customer_email, full_name, signup_country, billing_id, invoice_total]
          identity: [customer_email_key]
          stable_ids: true
ingestion_model:
  resources:
    - name: crm
      pipeline:
        - transform:
            call: {foo: normalized_key, input: [customer_email], output: [customer_email_key]}
        - vertex: person
          from:
            id: id
            customer_email: customer_email
            full_name: full_name
            signup_country: signup_country
            customer_email_key: customer_email_key
          extraction_scope: mapped_only
    - name: billing
      pipeline:
        - transform:
            call: {foo: normalized_key, input: [email_address], output: [customer_email_key]}
        - vertex: person
          from:
            billing_id: id
            customer_email: email_address
            signup_country: country
            invoice_total: invoice_total
            customer_email_key: customer_email_key
          extraction_scope: mapped_only
bindings:
  connectors:
    - {resource_name: crm, regex: ^crm\.csv$}
    - {resource_name: billing, regex: ^billing\.csv$}
