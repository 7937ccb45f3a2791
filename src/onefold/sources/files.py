"""A file as a source, read by the reader of its format."""

from __future__ import annotations

from collections.abc import Collection
from typing import Self

from onefold.engine import Engine
from onefold.sources.contents import File
from onefold.sources.delimited import DelimitedReader
from onefold.sources.json_layout import has_record_per_line, sample_of
from onefold.sources.json_records import JsonReader
from onefold.sources.parquet import open_parquet
from onefold.sources.reader import Reader


class FileSource(File):
    def open(self, engine: Engine, wanted: Collection[str] = ()) -> Reader:
        if self.format in ("csv", "tsv"):
            return DelimitedReader(self, engine, wanted)
        if self.format == "parquet":
            return open_parquet(self, engine, wanted)
        if self.format == "excel":
            from onefold.sources.sheets import open_sheet  # it imports Arrow

            return open_sheet(self, engine, wanted)
        return JsonReader(self, engine, wanted)

    def appended(self, size: int, digest: str) -> Self | None:
        if self.format == "jsonl" and not has_record_per_line(self, sample_of(self)):
            return None
        return super().appended(size, digest)


class ScratchCopy(FileSource):
    """Records, a stream or a download in the scratch folder, which goes by its own name."""

    @property
    def label(self) -> str:
        return self.name
