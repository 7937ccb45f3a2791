"""Keep a database equal to a graph: one sync, and the statements of each database."""
