"""A file's content: its format, its fingerprints, and its bytes as UTF-8."""

from __future__ import annotations

import codecs
import hashlib
import io
import re
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, Self
from urllib.parse import unquote

from onefold.engine import Engine
from onefold.errors import SourceError
from onefold.sources import packing
from onefold.sources.reader import Source, option_needed, refusal

MAX_LINE = 64 * 2**20
BLOCK = 2**18

FORMATS = {
    ".csv": "csv",
    ".txt": "csv",
    ".psv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".parq": "parquet",
    ".pq": "parquet",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".xlsb": "excel",
    ".xls": "excel",
    ".ods": "excel",
}

_SIGNATURES = {
    b"\x1f\x8b": "it is compressed with gzip; add .gz to its name",
    b"PK\x03\x04": "it is a workbook or an archive; end its name in .xlsx, .ods or .zip",
    b"\xd0\xcf\x11\xe0": "it is an .xls workbook or has a password; save it as .xlsx without one",
    b"PAR1": "it is Parquet; end its name in .parquet",
    b"SQLite format 3": "it is an SQLite database; name a table of it in 'table_name'",
}
"""How files start that are often misnamed. Only messages use this."""

# Undecodable bytes become a byte that UTF-8 never holds, so that their line can be named.
codecs.register_error("onefold.mark", lambda error: ("\udcff", getattr(error, "end", 0)))


@dataclass(frozen=True, eq=False)
class File(Source):
    """What readers need of a file. `FileSource` adds the choice of a reader."""

    path: Path
    encoding_advice: str = (
        "set the connector's 'encoding', such as windows-1252 or utf-16-le, "
        "or save the file as UTF-8"
    )
    start: int = 0
    """The byte at which the rows to read begin, if not all are read."""

    @property
    def label(self) -> str:
        return str(self.path)

    @cached_property
    def partition(self) -> dict[str, str]:
        return partition_of(self.label)

    @cached_property
    def is_packed(self) -> bool:
        return _suffix(self.path.name) in packing.OPENERS

    @cached_property
    def format(self) -> str:
        name = self.path.name
        if self.is_packed:
            with self._unpacking():
                name = packing.unpacked_name(self.path)
        if found := self.options.format or FORMATS.get(_suffix(name)):
            return found
        advice = self.true_kind() or "set the connector's 'format'"
        raise option_needed(self, f"its name does not tell its format; {advice}")

    @cached_property
    def is_utf8_file(self) -> bool:
        """Whether the file's own bytes are its text in UTF-8."""
        with self.binary() as file:
            return not self.is_packed and self._encoding_of(file) == "utf-8"

    def stamp(self) -> str:
        status = self.path.stat()
        return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"

    def digest_and_size(self) -> tuple[str, int]:
        digest, size = self._new_digest(), 0
        with self.binary() as file:
            while block := file.read(BLOCK):
                digest.update(block)
                size += len(block)
        return digest.hexdigest(), size

    def digests_at(self, sizes: Collection[int]) -> dict[int, str]:
        digests, digest, read = {}, self._new_digest(), 0
        with self.binary() as file:
            for size in sorted(sizes):
                while read < size and (block := file.read(min(BLOCK, size - read))):
                    digest.update(block)
                    read += len(block)
                if read == size:
                    digests[size] = digest.hexdigest()
        return digests

    def size(self) -> int | None:
        return None if self.is_packed else self.path.stat().st_size

    def is_empty(self) -> bool:
        return not self.path.stat().st_size

    def mode(self) -> int:
        return stat.S_IMODE(self.path.stat().st_mode)

    def appended(self, size: int, digest: str) -> Self | None:
        has_lines = self.format in ("csv", "tsv", "jsonl") and not self.options.skip_footer
        if not has_lines or not self.is_utf8_file or not 0 < size < self.path.stat().st_size:
            return None
        with self.binary() as file:
            file.seek(size - 1)
            has_grown = file.read(1) == b"\n" and self.digests_at([size]).get(size) == digest
        return replace(self, start=size) if has_grown else None

    def binary(self) -> AbstractContextManager[Any]:
        """The content, unpacked."""
        return self._unpacked_stream() if self.is_packed else self.path.open("rb")

    def true_kind(self) -> str | None:
        """For a file that cannot be read: what its first bytes say it is, and what to do."""
        with self.binary() as file:
            start = file.read(16)
        return next((said for mark, said in _SIGNATURES.items() if start.startswith(mark)), None)

    def unpacked(self, engine: Engine) -> Path:
        """The file itself or, if it is compressed, a copy that is not."""
        if not self.is_packed:
            return self.path
        path = engine.scratch / engine.name("unpacked")
        with self.binary() as packed, path.open("wb") as copy:
            shutil.copyfileobj(packed, copy, BLOCK)
        return path

    def chunks(self, start: int = 0) -> Iterator[bytes]:
        """The text as UTF-8 without a byte-order mark, cut anywhere. Pass it through `decoded`."""
        with self.binary() as file:
            if (encoding := self._encoding_of(file)) == "utf-8":
                if start:
                    file.seek(start)
                yield file.read(BLOCK).removeprefix(codecs.BOM_UTF8)
                yield from iter(lambda: file.read(BLOCK), b"")
                return
            text = io.TextIOWrapper(file, encoding, "onefold.mark", newline="")
            try:
                while chunk := text.read(BLOCK):
                    yield chunk.encode(errors="surrogateescape").removeprefix(codecs.BOM_UTF8)
            except UnicodeError as error:
                raise option_needed(self, f"{error}; {self.encoding_advice}") from error

    def blocks(self, start: int = 0) -> Iterator[bytes]:
        """The `chunks`, cut at the ends of lines."""
        begun: list[bytes] = []
        for place, chunk in enumerate(self.chunks(start)):
            # A last \r may be the first half of a line end.
            if end := chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1:
                yield b"".join([*begun, memoryview(chunk)[:end]])
                begun.clear()
            begun.append(chunk[end:])
            if len(begun) * BLOCK > MAX_LINE:
                above = sum(each.count(b"\n") for each in islice(self.chunks(start), place))
                line = self.line_at(start) + above
                raise refusal(self, "this line is longer than the limit of 64 MiB", line)
        if last := b"".join(begun):
            yield last

    def lines(self, start: int = 0) -> Iterator[str]:
        """Each line with its ending."""
        number = self.line_at(start)
        for block in self.blocks(start):
            for line in block.splitlines(keepends=True):
                yield self.decoded(line, number)
                number += 1

    def line_at(self, byte: int) -> int:
        """The number of the line that starts at a byte of a plain file."""
        if not byte:
            return 1
        with self.binary() as file:
            sizes = (min(BLOCK, byte - at) for at in range(0, byte, BLOCK))
            return 1 + sum(file.read(size).count(b"\n") for size in sizes)

    def decoded(self, block: bytes, first_line: int) -> str:
        if first_line == 1 and b"\0" in block[:4]:  # UTF-16 without a mark
            raise self._undecodable(1)
        try:
            return block.decode()
        except UnicodeDecodeError as error:
            raise self._undecodable(first_line + block.count(b"\n", 0, error.start)) from None

    def _encoding_of(self, file: Any) -> str:
        if self.options.encoding:
            return codecs.lookup(self.options.encoding).name.removesuffix("-sig")
        is_marked = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return "utf-16" if is_marked else "utf-8"

    def _new_digest(self) -> Any:
        """The same bytes in another partition are other rows."""
        return hashlib.sha256(repr(self.partition).encode() if self.partition else b"")

    def _undecodable(self, line: int) -> SourceError:
        if kind := self.true_kind():
            return refusal(self, f"is not text: {kind}")
        return option_needed(
            self,
            f"these bytes are not {self.options.encoding or 'UTF-8'}; {self.encoding_advice}",
            line,
        )

    @contextmanager
    def _unpacked_stream(self) -> Iterator[Any]:
        with self._unpacking(), packing.OPENERS[_suffix(self.path.name)](self.path) as file:
            yield file

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except packing.DAMAGE as error:
            if getattr(error, "errno", None):  # the system's, as a full disk
                raise
            raise refusal(self, f"cannot be unpacked ({error})") from error


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()


def partition_of(path: str) -> dict[str, str]:
    """The columns that the folders right above a file name, as Spark and pandas write them."""
    found: dict[str, str] = {}
    for folder in reversed(PurePath(path).parts[:-1] if "=" in path else ()):
        if not (named := re.fullmatch("([^=]+)=(.*)", folder)):
            break
        value = "" if named[2] == "__HIVE_DEFAULT_PARTITION__" else unquote(named[2]).strip()
        found = {unquote(named[1]): value} | found
    return found
