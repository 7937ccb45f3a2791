"""Questions about one commit: which vertex has an identifier, and why it is what it is.

Every ingest loads `questions`, so nothing is imported here. Other packages may use these modules:

- `questions`: the calls of a `Graph`
- `selecting`: `StoredGraph`, which leads from a `Selector` to `Hit`s
- `vertex`, `pair`, `refusals`, `neighbours`, `citing`, `lineage`: the answers and their classes
- `tracing`: where each record and each edge went
"""
