"""Stage 4: count each key on all rows, spelt as ingest will spell it."""
