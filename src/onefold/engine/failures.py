"""DuckDB's failures as onefold's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from onefold.errors import OnefoldError

# By their words, because a stream of Arrow batches reports every kind as an OSError.
_CTRL_C = ("Query interrupted", "INTERRUPT Error")
_ABOUT_INPUT = (
    "IO Error",
    "Invalid Input Error",
    "Conversion Error",
    "Out of Range Error",
    "Not implemented Error",  # as for CSV that its threads cannot divide
)
_INPUT_ERRORS = (duckdb.IOException, duckdb.InvalidInputException, duckdb.DataError)
_FULL_DISK = ("No space left", "quota exceeded", "File too large", "not enough space")


class QueryError(OnefoldError):
    """The engine could not read a query's input."""


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, OSError, RuntimeError) as error:
        text = str(error)
        gist = text.partition("\n")[0].partition("Error: ")[2] or text
        if text.startswith(_CTRL_C) or gist.endswith("UDF: KeyboardInterrupt"):
            raise KeyboardInterrupt from None
        if text.startswith("Out of Memory Error"):
            raise OnefoldError(
                f"out of memory or spill space; raise --memory, or free some disk ({gist})"
            ) from error
        if not text.startswith(_ABOUT_INPUT) and not isinstance(error, _INPUT_ERRORS):
            raise
        if any(words in gist for words in _FULL_DISK):
            raise OnefoldError(f"the disk is full ({gist})") from error
        raise QueryError(gist) from error
