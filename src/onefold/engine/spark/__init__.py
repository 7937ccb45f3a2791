"""The distributed engine. Its modules need the `spark` extra."""
