"""Compile a pipeline into fragment queries, and run them.

Others import these modules, each by itself, so that a question does not pay for the readers:

- `plan`: a resource's pipeline as data, made of `slots`, `pairs` and `fields`.
- `batches`: the `Mapper`, which runs a plan on sources, with the `user_functions` that are allowed.
- `functions`, `normalizers`: the built-in functions as SQL; `asking` applies a key's to one text.
- `placeholders`, `conversions`, `spellings`, `row_faults`: SQL for what a value is or is not.
- `headers.absent`: the words for a missing column.
"""
