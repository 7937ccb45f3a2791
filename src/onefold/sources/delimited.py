"""CSV and TSV, read as text."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import islice
from typing import Self

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import any_of, literal, paths
from onefold.engine.values import Value
from onefold.errors import Fault, counted
from onefold.sources.files import FileSource
from onefold.sources.names import HEADER_ROWS, header_row, trimmed_header
from onefold.sources.reader import Reader, Scan, refusal
from onefold.sources.records import UNCLOSED, Record, records

DELIMITERS = ",;\t|"
_HEAD_LINES = 2 * HEADER_ROWS
_USUAL_LINE = 2_000_000


class DelimitedReader(Reader):
    trims = True

    def __init__(self, file: FileSource, engine: Engine, wanted: Collection[str]) -> None:
        self.file = file
        options = file.options
        head = _head(islice(file.lines(), options.skip_rows, None))
        usual = "\t" if file.format == "tsv" else ","
        seen = (d for d in DELIMITERS if any(d in line for line in head))
        choices = options.delimiter or dict.fromkeys((usual, *seen))
        candidates = [_candidate(head, delimiter, wanted) for delimiter in choices]
        _, self.delimiter, header = max(candidates, key=lambda candidate: candidate[0])
        if options.columns:
            names, self.lines_above = list(options.columns), options.skip_rows
        elif header.fault:
            raise refusal(file, header.fault, options.skip_rows + header.line)
        else:
            names = trimmed_header(header.cells)
            self.lines_above = options.skip_rows + header.last_line
        super().__init__(file, engine, names)
        self.path = file.path
        self.longest = _USUAL_LINE
        self.is_mended = False
        # The engine would count such lines above the header in its own way.
        above = head[: self.lines_above - options.skip_rows]
        is_odd = any(line.count('"') % 2 for line in above) or len(set(map(_ending, above))) > 1
        if not file.is_utf8 or is_odd or not names or not self.delimiter.isascii():
            self.mend()

    def layout(self) -> Hashable:
        reading = (self.delimiter, self.lines_above, self.file.is_gzipped, self.is_mended)
        return (self.header, reading, self.file.options.null_values)

    def scan(self, batch: Sequence[Self], names: Collection[str]) -> Scan:
        cells = [f"c{i}" for i in range(len(self.header) or 1)]
        mended = self.is_mended
        options = {
            "columns": "{" + ", ".join(f"{cell}: 'VARCHAR'" for cell in cells) + "}",
            "delim": literal("," if mended else self.delimiter),
            "skip": "0" if mended else str(self.lines_above),
            "compression": "'gzip'" if self.file.is_gzipped and not mended else "'none'",
            "max_line_size": str(max(reader.longest for reader in batch)),
        }
        if mended:
            options["new_line"] = r"'\r\n'"
        reading = (
            f"read_csv({paths(reader.path for reader in batch)}, auto_detect = false,"
            " header = false, quote = '\"', escape = '\"', hive_partitioning = false, "
            + ", ".join(f"{option} = {value}" for option, value in options.items())
            + ")"
        )
        # Most rows are told by a cell that starts with a visible ASCII character.
        plainly = any_of(f"{cell} >= '!' AND {cell} < '~'" for cell in cells[:4])
        kept = f"CASE WHEN {plainly} THEN TRUE ELSE strip(concat({', '.join(cells)})) <> '' END"
        if not mended:
            # The engine takes a quote after padding for text.
            padded = any_of(
                f"({cell} < '!' OR {cell} >= '\x80') AND contains({cell}, '\"')"
                f" AND starts_with(strip({cell}), '\"')"
                for cell in cells
            )
            is_header = f"c1 = {literal(self.header[1])}" if self.header[1:] else "FALSE"
            is_header += f" AND contains(c0, {literal(self.header[0])})"
            kept = f"CASE WHEN {padded} OR {is_header} THEN error('mend it') ELSE {kept} END"
        layers = Layers(
            f"SELECT CAST(file_index AS INTEGER) AS _file, * FROM {reading} WHERE {kept}"
        )
        values = {
            name: Value(layers.let(self.without_nulls(layers.let(f"strip(c{place})")), name))
            for name, place in self.positions(names).items()
        }
        return Scan(layers, values)

    def mend(self) -> bool:
        if self.is_mended:
            return False
        self.is_mended = True
        self.path = self.engine.scratch / self.engine.name("mended")
        width = len(self.header)
        with self.path.open("w", encoding="utf-8", newline="") as copy:
            write = csv.writer(copy, quoting=csv.QUOTE_ALL).writerow
            for record in self._rows(self.bad_rows):
                cells = record.cells
                write(cells if len(cells) == width else (cells + [""] * width)[:width])
                self.longest = max(self.longest, 8 * (len("".join(cells)) + width))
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


def _head(lines: Iterator[str]) -> list[str]:
    head, filled = [], 0
    while filled < _HEAD_LINES and (line := next(lines, "")):
        head.append(line)
        filled += bool(line.strip(DELIMITERS + '" \r\n'))
    return head


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _candidate(
    head: list[str], delimiter: str, wanted: Collection[str]
) -> tuple[tuple[int, int], str, Record]:
    """How well a delimiter fits the first lines, and the header that it gives."""
    filled = (record for record in records(head, delimiter) if not record.is_empty)
    rows = list(islice(filled, HEADER_ROWS)) or [Record(1, 0, [])]
    place, named = header_row([row.cells for row in rows], wanted)
    widths = Counter(len(row.cells) for row in rows[place:] if not row.fault)
    width = len(rows[place].cells)
    evenness = widths[width] * 1000 + width if width > 1 else 0
    return (named, evenness), delimiter, rows[place]
