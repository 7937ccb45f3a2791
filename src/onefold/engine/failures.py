"""DuckDB's failures as onefold's, told apart by their types."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

import duckdb

from onefold.errors import OnefoldError

_ABOUT_INPUT = (
    duckdb.IOException,
    duckdb.InvalidInputException,
    duckdb.DataError,
    duckdb.NotImplementedException,  # as for CSV that its threads cannot divide
)
_STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class QueryError(OnefoldError):
    """The engine could not read a query's input, or write its output."""


class OutOfMemory(OnefoldError):
    """A query needs more memory, or room to spill, than there is."""


@contextmanager
def explained(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Around a call into DuckDB."""
    try:
        with _heeding_signals(connection):
            yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException as error:
        advice = "raise --memory, or free some disk"
        raise OutOfMemory(f"out of memory or spill space; {advice} ({_gist(error)})") from error
    except (*_ABOUT_INPUT, OSError) as error:  # a stream of batches has OSError for every kind
        raise QueryError(_gist(error)) from error
    except duckdb.Error as error:
        if type(error) is not duckdb.Error:  # a mistake in our own SQL
            raise
        raise QueryError(_gist(error)) from error  # as for a damaged page of Parquet


def _gist(error: Exception) -> str:
    return str(error).partition("\n")[0].partition("Error: ")[2] or str(error)


@contextmanager
def _heeding_signals(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Raise what a signal's handler raised, which DuckDB would report as the query's failure."""
    handlers: dict[int, Callable[[int, FrameType | None], object]] = {}
    raised: list[BaseException] = []

    def handle(number: int, frame: FrameType | None) -> None:
        try:
            handlers[number](number, frame)
        except BaseException as error:
            raised.append(error)
            connection.interrupt()  # or it would wait for its other threads to finish
            raise

    try:
        if threading.current_thread() is threading.main_thread():  # no other runs handlers
            for number in _STOPS:
                if callable(handler := signal.getsignal(number)):
                    handlers[number] = handler
                    signal.signal(number, handle)
        yield
    finally:
        for stop, earlier in handlers.items():
            signal.signal(stop, earlier)
        if raised:
            raise raised[0] from None
