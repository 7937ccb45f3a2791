"""Stage 5: the vertex types, identities and edges that the keys amount to."""
