"""Run queries. Nothing here knows what a vertex is.

Other packages may use the names below, and these modules:

- `sql`: quoting, and `with_steps`, which lays out a query as named steps
- `layers`, `values`: build the columns of a query; `macros` lists the functions that it may call
- `portions`: group more rows than memory holds
- `memory`: read a limit; `choosing`: open DuckDB or Spark
"""

from onefold.engine.connecting import connect_ahead
from onefold.engine.duck import Engine
from onefold.engine.failures import OutOfMemory, QueryError
from onefold.engine.file_scan import FileScan

__all__ = ["Engine", "FileScan", "OutOfMemory", "QueryError", "connect_ahead"]
