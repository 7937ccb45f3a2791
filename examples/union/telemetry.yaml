# Telemetry knows devices, and shares only the serial number with the workshop.
schema:
  metadata: {name: telemetry, version: 1.0.0}
  graph:
    vertex_config:
      vertices:
        - name: Device
          properties: [device_id, sn, firmware]
          identity: [device_id]
ingestion_model:
  resources:
    - name: devices
      pipeline:
        - vertex: Device
bindings:
  connectors:
    - {resource_name: devices, regex: ^devices\.csv$, sub_path: data}
