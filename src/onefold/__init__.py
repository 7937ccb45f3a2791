"""Turn records from many sources into a graph with one vertex per real thing."""
