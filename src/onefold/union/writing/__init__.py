"""Last, the result: its types, its pipelines written again and checked, and its bindings."""
