vertex_equivalences:
  - left: Asset
    right: Device
    into: Machine
    properties:
      - {right: sn, into: serial_number}
    identity:
      - name: serial_key
        sources:
          assets: {input: serial_number}
          devices: {input: sn, params: {strip_prefix: "SN:"}}
      - local_key:
          assets: {field: asset_no}
          devices: {field: device_id}
