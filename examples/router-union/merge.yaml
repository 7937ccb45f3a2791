canonical_maps:
  left:
    vertices: {Pump: Equipment, Valve: Equipment}
    allow_merges: true
vertex_equivalences:
  - left: Pump
    right: Unit
    identity:
      - name: serial_key
        sources:
          items: {Pump: {input: serial}}
          units: {input: serial}
      - local_key:
          items: {Pump: {field: item_no}}
          units: {field: contract}
