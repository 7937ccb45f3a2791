"""Compile a pipeline into fragment queries, and run them."""
