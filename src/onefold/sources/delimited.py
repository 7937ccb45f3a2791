"""CSV and TSV, read as text."""

from __future__ import annotations

import csv
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import islice
from typing import Self

from onefold.engine import Engine, QueryError
from onefold.engine.layers import Layers
from onefold.engine.sql import any_of, literal, paths
from onefold.engine.values import Value
from onefold.errors import Fault, counted
from onefold.sources.bundles import bundle
from onefold.sources.delimited_header import find_header
from onefold.sources.files import FileSource
from onefold.sources.names import trimmed_header
from onefold.sources.outlines import BUFFER, USUAL_ROW, outline
from onefold.sources.reader import Reader, Scan, refusal
from onefold.sources.records import UNCLOSED, Record, records


class DelimitedReader(Reader):
    trims = True

    def __init__(self, file: FileSource, engine: Engine, wanted: Collection[str]) -> None:
        header = find_header(file, wanted)
        super().__init__(file, engine, header.names)
        self.file = self.scanned = file
        """The source, and what the engine reads: that too, or a copy."""
        self.delimiter, self.lines_above = header.delimiter, header.last_line
        self.longest = USUAL_ROW
        self.is_mended = False
        if header.is_odd or not header.names or not self.delimiter.isascii():
            self.mend()
        else:
            self.scanned = file.in_utf8(engine)

    def layout(self) -> Hashable:
        reading = (self.delimiter, self.lines_above, self.scanned.is_gzipped, self.is_mended)
        return (self.header, reading, self.file.options.null_values)

    def scan(self, batch: Sequence[Self], names: Collection[str]) -> Scan:
        cells = [f"c{i}" for i in range(len(self.header) or 1)]
        columns = dict.fromkeys(cells, "'VARCHAR'")
        files, bundled, skip, rows = [reader.scanned for reader in batch], None, 0, None
        options = {"delim": literal(self.delimiter)}
        if self.is_mended:
            options = {"delim": "','", "new_line": r"'\r\n'"}
        elif bundled := bundle(self.engine, files, self.lines_above, self.delimiter):
            files, columns = [bundled], {"place": "'INTEGER'"} | columns
            options["new_line"] = r"'\n'"
        else:
            skip = self.lines_above
        if not self.is_mended:
            rows = self._rows_to_expect(files, skip)
        options |= {
            "skip": str(skip),
            "parallel": str(rows is not None).lower(),
            "null_padding": str(rows is None).lower(),
            "columns": "{" + ", ".join(f"{c}: {kind}" for c, kind in columns.items()) + "}",
            "compression": "'gzip'" if files[0].is_gzipped else "'none'",
            "max_line_size": str(longest := max(reader.longest for reader in batch)),
            "buffer_size": str(max(BUFFER, 2 * longest)),
        }
        reading = (
            f"read_csv({paths(file.path for file in files)}, auto_detect = false,"
            " header = false, quote = '\"', escape = '\"', hive_partitioning = false, "
            + ", ".join(f"{option} = {value}" for option, value in options.items())
            + ")"
        )
        file = "place" if bundled else "CAST(file_index AS INTEGER)"
        is_filled = self._is_filled(cells, is_bundled=bool(bundled))
        layers = Layers(f"SELECT {file} AS _file, * FROM {reading} WHERE {is_filled}")
        values = {
            name: Value(layers.let(self.without_nulls(layers.let(f"strip(c{place})")), name))
            for name, place in self.positions(names).items()
        }
        return Scan(layers, values, rows)

    def _rows_to_expect(self, files: Sequence[FileSource], lines_above: int) -> int | None:
        """The count that proves several threads to have read it all; None if there is none."""
        outlines = [outline(file, self.delimiter) for file in files]
        if not all(each.is_readable for each in outlines):
            raise QueryError("it has a stray quote, or the engine could misread its last row")
        lines = [each.lines for each in outlines if each.lines is not None]
        if self.is_careful or len(lines) < len(files):
            return None
        return sum(max(0, count - lines_above) for count in lines)

    def _is_filled(self, cells: Sequence[str], is_bundled: bool) -> str:
        """Whether a row is filled. It fails on a row that the engine may have misread."""
        # Most rows are told by a cell that starts with a visible ASCII character.
        plainly = any_of(f"{cell} >= '!' AND {cell} < '~'" for cell in cells[:4])
        kept = f"CASE WHEN {plainly} THEN TRUE ELSE strip(concat({', '.join(cells)})) <> '' END"
        if self.is_mended:
            return kept
        # The engine takes a quote after padding for text.
        doubts = [
            f"({cell} < '!' OR {cell} >= '\x80') AND contains({cell}, '\"')"
            f" AND starts_with(strip({cell}), '\"')"
            for cell in cells
        ]
        if self.header[1:]:
            first, second = map(literal, self.header[:2])
            doubts.append(f"c1 = {second} AND contains(c0, {first})")
        if is_bundled:  # stray quotes can hide from a bundle that a cell has several lines
            doubts += [f"contains({cell}, chr(10))" for cell in cells]
        return f"CASE WHEN {any_of(doubts)} THEN error('mend it') ELSE {kept} END"

    def mend(self) -> bool:
        if self.is_mended:
            return False
        self.is_mended, self.scanned = True, self.file.empty_copy(self.engine)
        width = len(self.header)
        with self.scanned.path.open("w", encoding="utf-8", newline="") as copy:
            write = csv.writer(copy, quoting=csv.QUOTE_ALL).writerow
            for record in self._rows(self.bad_rows):
                cells = record.cells
                write(cells if len(cells) == width else (cells + [""] * width)[:width])
                self.longest = max(self.longest, 4 * (len("".join(cells)) + width))
        return True

    def faults(self, messages: dict[int, str]) -> list[Fault]:
        rows = islice(enumerate(self._rows([]), 1), max(messages))
        return [Fault(messages[n], self.file.label, r.line) for n, r in rows if n in messages]

    def _rows(self, bad_rows: list[Fault]) -> Iterator[Record]:
        """The rows that count: neither empty nor bad."""
        width = len(self.header)
        lines = islice(self.file.lines(), self.lines_above, None)
        for record in records(lines, self.delimiter, self.lines_above + 1):
            fault = record.fault
            if fault == UNCLOSED:  # it may have swallowed good rows, so it cannot be skipped
                raise refusal(self.file, fault, record.line)
            if not fault and len(record.cells) > width and "".join(record.cells[width:]).strip():
                fault = (
                    f"this row has {counted(len(record.cells), 'cell')}, and the header has "
                    f"{width}; quote a cell that holds {self.delimiter!r}"
                )
            if fault:
                bad_rows.append(Fault(fault, self.file.label, record.line))
            elif not record.is_empty and not self._is_header(record.cells):
                yield record

    def _is_header(self, cells: list[str]) -> bool:
        """Files that were joined end to end repeat their header."""
        if len(self.header) < 2 or len(cells) < 2 or cells[1] != self.header[1]:
            return False
        return (
            tuple(trimmed_header([cells[0].lstrip("\ufeff").strip('"'), *cells[1:]])) == self.header
        )
