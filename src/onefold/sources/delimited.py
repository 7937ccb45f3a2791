"""CSV and TSV, read as text."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import BinaryIO, Self

from onefold.engine import Engine, QueryError
from onefold.engine.layers import Layers
from onefold.engine.sql import any_of, literal, paths
from onefold.engine.values import Value
from onefold.errors import Fault, counted
from onefold.sources.bundles import bundle
from onefold.sources.endings import USUAL_ROW, ends_plainly
from onefold.sources.files import FileSource
from onefold.sources.names import HEADER_ROWS, folded, header_row, trimmed_header
from onefold.sources.reader import Reader, Scan, refusal
from onefold.sources.records import UNCLOSED, Record, records

DELIMITERS = ",;\t|"
_HEAD_LINES = 2 * HEADER_ROWS


class DelimitedReader(Reader):
    trims = True

    def __init__(self, file: FileSource, engine: Engine, wanted: Collection[str]) -> None:
        self.file = file
        options = file.options
        lines = islice(file.lines(), options.skip_rows, None)
        usual = "\t" if file.format == "tsv" else ","
        head, names_wanted = tuple(islice(lines, 1)), frozenset(map(folded, wanted))
        named, self.delimiter, header = _header(head, usual, options.delimiter, names_wanted)
        if named < max(2, len(names_wanted)) or header.fault:  # a later row may do better
            head = _head(chain(head, lines))
            _, self.delimiter, header = _header(head, usual, options.delimiter, names_wanted)
        if options.columns:
            names, self.lines_above = list(options.columns), options.skip_rows
        elif header.fault:
            raise refusal(file, header.fault, options.skip_rows + header.line)
        else:
            names = trimmed_header(header.cells)
            self.lines_above = options.skip_rows + header.last_line
        super().__init__(file, engine, names)
        self.path = file.path
        self.longest = USUAL_ROW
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
        columns = dict.fromkeys(cells, "'VARCHAR'")
        mended, files = self.is_mended, [reader.path for reader in batch]
        options = {
            "delim": literal(self.delimiter),
            "skip": str(self.lines_above),
            "compression": "'gzip'" if self.file.is_gzipped else "'none'",
            "max_line_size": str(max(reader.longest for reader in batch)),
        }
        copied = {"skip": "0", "compression": "'none'"}
        sources, bundled = [reader.file for reader in batch], None
        if mended:
            # Threads guess where their rows start, and cells that hold CSV can mislead them.
            options |= copied | {"delim": "','", "new_line": r"'\r\n'", "parallel": "false"}
        elif bundled := bundle(self.engine, sources, self.lines_above, self.delimiter):
            files, columns = [bundled], {"place": "'INTEGER'"} | columns
            options |= copied | {"new_line": r"'\n'"}
        if not mended:
            self._check_ends([bundled.open("rb")] if bundled else map(FileSource.binary, sources))
        options["columns"] = "{" + ", ".join(f"{c}: {kind}" for c, kind in columns.items()) + "}"
        reading = (
            f"read_csv({paths(files)}, auto_detect = false,"
            " header = false, quote = '\"', escape = '\"', hive_partitioning = false, "
            + ", ".join(f"{option} = {value}" for option, value in options.items())
            + ")"
        )
        place = "place" if bundled else "CAST(file_index AS INTEGER)"
        layers = Layers(
            f"SELECT {place} AS _file, * FROM {reading} WHERE {self._counts(cells, bool(bundled))}"
        )
        values = {
            name: Value(layers.let(self.without_nulls(layers.let(f"strip(c{place})")), name))
            for name, place in self.positions(names).items()
        }
        return Scan(layers, values)

    def _check_ends(self, files: Iterable[AbstractContextManager[BinaryIO]]) -> None:
        for file in files:
            with file as content:
                if not ends_plainly(content, self.delimiter):
                    raise QueryError("its last row is too long, or has an open quote")

    def _counts(self, cells: Sequence[str], is_bundled: bool) -> str:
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
        self.is_mended = True
        self.path = self.engine.scratch / self.engine.name("mended")
        width = len(self.header)
        with self.path.open("w", encoding="utf-8", newline="") as copy:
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


def _head(lines: Iterator[str]) -> tuple[str, ...]:
    head, filled = [], 0
    while filled < _HEAD_LINES and (line := next(lines, "")):
        head.append(line)
        filled += bool(line.strip(DELIMITERS + '" \r\n'))
    return tuple(head)


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _header(
    head: Sequence[str], usual: str, stated: str | None, wanted: Collection[str]
) -> tuple[int, str, Record]:
    """How many of the wanted names the best header has, its delimiter, and the header."""
    text = "".join(head)
    choices = stated or dict.fromkeys((usual, *(d for d in DELIMITERS if d in text)))
    candidates = [_candidate(head, delimiter, wanted) for delimiter in choices]
    (named, _), delimiter, header = max(candidates, key=lambda candidate: candidate[0])
    return named, delimiter, header


def _candidate(
    head: Sequence[str], delimiter: str, wanted: Collection[str]
) -> tuple[tuple[int, int], str, Record]:
    """How well a delimiter fits the first lines, and the header that it gives."""
    filled = (record for record in records(head, delimiter) if not record.is_empty)
    rows = list(islice(filled, HEADER_ROWS)) or [Record(1, 0, [])]
    place, named = header_row([row.cells for row in rows], wanted)
    widths = Counter(len(row.cells) for row in rows[place:] if not row.fault)
    width = len(rows[place].cells)
    evenness = widths[width] * 1000 + width if width > 1 else 0
    return (named, evenness), delimiter, rows[place]
