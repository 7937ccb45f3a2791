"""Find files, tables and frames, and offer each as a relation. Others may use only these names."""

from onefold.sources.database import TableSource
from onefold.sources.files import FileSource, ScratchCopy
from onefold.sources.finding import (
    Connections,
    Input,
    as_source,
    connection_for,
    find_sources,
    would_find,
)
from onefold.sources.folders import data_files, relative_name
from onefold.sources.frames import FrameSource
from onefold.sources.json_members import members, pointer
from onefold.sources.loading import load, load_text
from onefold.sources.names import folded, matching
from onefold.sources.python_values import to_json
from onefold.sources.reader import (
    MOST_FAULTS,
    OptionNeeded,
    Reader,
    Scan,
    Source,
    bad_rows_error,
    refusal,
)
from onefold.sources.remote import is_remote
from onefold.sources.sql_tables import DeclaredKeys

__all__ = [
    "MOST_FAULTS",
    "Connections",
    "DeclaredKeys",
    "FileSource",
    "FrameSource",
    "Input",
    "OptionNeeded",
    "Reader",
    "Scan",
    "ScratchCopy",
    "Source",
    "TableSource",
    "as_source",
    "bad_rows_error",
    "connection_for",
    "data_files",
    "find_sources",
    "folded",
    "is_remote",
    "load",
    "load_text",
    "matching",
    "members",
    "pointer",
    "refusal",
    "relative_name",
    "to_json",
    "would_find",
]
