"""A file as a source: its format, its fingerprint and its lines."""

from __future__ import annotations

import codecs
import gzip
import hashlib
import shutil
import zlib
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

from onefold.engine import Engine
from onefold.sources.reader import Reader, Source, refusal

MAX_LINE = 64 * 2**20
_BLOCK = 2**16

FORMATS = {
    ".csv": "csv",
    ".txt": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".xls": "excel",
    ".ods": "excel",
}

# Undecodable bytes leave a mark that no text holds, so that their line can be named.
_UNDECODABLE = "\udcff"
codecs.register_error("onefold.mark", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


@dataclass(frozen=True, eq=False)
class FileSource(Source):
    path: Path
    encoding_advice: str = "set the connector's 'encoding'"

    @property
    def label(self) -> str:
        return str(self.path)

    @cached_property
    def is_gzipped(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @cached_property
    def format(self) -> str:
        suffix = Path(self.path.stem if self.is_gzipped else self.path.name).suffix.lower()
        if found := self.options.format or FORMATS.get(suffix):
            return found
        raise refusal(self, "its name does not tell its format; set the connector's 'format'")

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.options.encoding or "utf-8").name in ("utf-8", "utf-8-sig")

    def stamp(self) -> str:
        status = self.path.stat()
        return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"

    def digest(self) -> str:
        # Unzipping also tests the checksum, which the engine does not.
        with self.binary() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def tail(self) -> bytes:
        """The last bytes of the content."""
        with self.binary() as file:
            if not self.is_gzipped:
                file.seek(max(0, self.path.stat().st_size - _BLOCK))
            return b"".join(deque(iter(lambda: file.read(_BLOCK), b""), maxlen=2))

    @contextmanager
    def binary(self) -> Iterator[Any]:
        """The content, unzipped."""
        with self.unzipping(), (gzip.open if self.is_gzipped else open)(self.path, "rb") as file:
            yield file

    def open(self, engine: Engine, wanted: Collection[str] = ()) -> Reader:
        # The readers import this module.
        from onefold.sources import delimited, excel, json_records, typed

        if self.format in ("csv", "tsv"):
            return delimited.DelimitedReader(self, engine, wanted)
        if self.format == "parquet":
            return typed.ParquetReader(self, engine, wanted)
        if self.format == "excel":
            return excel.open_sheet(self, engine, wanted)
        return json_records.JsonReader(self, engine, wanted)

    @contextmanager
    def unzipping(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise refusal(self, f"is not a whole gzip file ({error})") from error

    @contextmanager
    def text(self, newline: str = "") -> Iterator[TextIO]:
        """The decoded content. Pass what is read from it through `checked`."""
        encoding = "utf-8-sig" if self.is_utf8 else self.options.encoding
        opener = gzip.open if self.is_gzipped else open
        try:
            with (
                self.unzipping(),
                opener(
                    self.path, "rt", encoding=encoding, errors="onefold.mark", newline=newline
                ) as file,
            ):
                yield file
        except UnicodeError as error:
            raise refusal(self, f"{error}; {self.encoding_advice}") from error

    def empty_copy(self, engine: Engine) -> FileSource:
        """A place in the scratch folder for this file's text, as plain UTF-8."""
        options = self.options.but(format=self.format, encoding=None)
        return ScratchCopy(self.label, options, engine.scratch / engine.name("copy"))

    def in_utf8(self, engine: Engine) -> FileSource:
        """This file, or a copy if the engine cannot read its encoding."""
        if self.is_utf8:
            return self
        copy = self.empty_copy(engine)
        with self.text() as text, copy.path.open("w", encoding="utf-8", newline="") as out:
            try:
                shutil.copyfileobj(text, out, 2**20)
            except UnicodeEncodeError:  # the mark of undecodable bytes, whose line this names
                deque(self.lines(), maxlen=0)
                raise
        return copy

    def checked(self, text: str, first_line: int = 1) -> str:
        if first_line == 1 and "\0" in text[:4]:  # UTF-16 without a mark
            text = _UNDECODABLE
        if not text.isascii() and _UNDECODABLE in text:
            raise refusal(
                self,
                f"these bytes are not {self.options.encoding or 'UTF-8'}; {self.encoding_advice}, "
                "such as windows-1252 or utf-16, or save the file as UTF-8",
                first_line + text.count("\n", 0, text.index(_UNDECODABLE)),
            )
        return text

    def lines(self) -> Iterator[str]:
        """Each line with its ending."""
        with self.text() as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                if len(line) >= MAX_LINE:
                    raise refusal(self, "this line is longer than the limit of 64 MiB", number)
                yield line if line.isascii() and number > 1 else self.checked(line, number)


class ScratchCopy(FileSource):
    """Records, a stream or a download in the scratch folder, which goes by its own name."""

    @property
    def label(self) -> str:
        return self.name
