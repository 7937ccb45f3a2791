"""Find files, tables and frames, and offer each as a relation."""

from onefold.sources.finding import Connections, Input, as_source, find_sources
from onefold.sources.reader import Reader, Scan, Source, load, load_text

__all__ = [
    "Connections",
    "Input",
    "Reader",
    "Scan",
    "Source",
    "as_source",
    "find_sources",
    "load",
    "load_text",
]
