"""Offer delimited files to the engine, as they are or as plain copies."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import msgspec

from onefold.engine import Engine, FileScan
from onefold.engine.layers import Layers
from onefold.engine.sql import case, literal, select
from onefold.engine.values import Value
from onefold.errors import Fault
from onefold.sources.contents import File
from onefold.sources.delimited import lookalikes
from onefold.sources.delimited.header import find_header, first_rows
from onefold.sources.delimited.plain import plain_form
from onefold.sources.delimited.sifting import Care, Piece, Sifting
from onefold.sources.footers import skip_notice
from onefold.sources.reader import Reader, Scan

FEWEST_BUNDLED = 20
"""Each file costs the engine 0.5 ms, so this many small ones are copied into one."""
_MEAN_BUNDLED_BYTES = 100_000  # copying more takes longer than it saves
_USUAL_ROW = 2_000_000
_BUFFER = 32_000_000


class _Tally(msgspec.Struct):
    """What the engine is about to read."""

    rows: int = 0
    longest_row: int = _USUAL_ROW
    has_row_per_line: bool = True
    has_short_rows: bool = False
    has_rare_spaces: bool = False
    may_have_lookalikes: bool = False


class DelimitedReader(Reader):
    trims = True

    def __init__(self, file: File, engine: Engine, wanted: Collection[str]) -> None:
        self.file = file
        self.head = find_header(file, wanted)
        super().__init__(file, engine, self.head.names)
        self.may_have_decimal_commas = self.head.dialect.delimiter == ";"
        self._care = Care.QUICK

    def layout(self) -> Hashable:
        return (self.header, self.head, self.file.options.null_values)

    def top_rows(self) -> Sequence[Sequence[str]]:
        return [row.cells for row in first_rows(self.file, self.head.dialect)]

    def scan(self, batch: Sequence[Self], names: Collection[str]) -> Scan:
        cells = [f"c{place}" for place in range(self.head.width)]
        if bundle := self._bundle(batch, tally := _Tally()):
            files = self._file_scan([bundle], 0, ["place", *cells], tally)
            kept = {"_file": "CAST(place AS INTEGER)"}
        else:
            tally, above = _Tally(), self.head.lines_above if self.head.is_plain else 0
            paths = [reader._plain_file(above, tally) for reader in batch]
            files = self._file_scan(paths, above, cells, tally)
            kept = {"_file": "_file"}
        places = self.positions(names)
        kept |= {cells[place]: cells[place] for place in places.values()}
        rows = f"SELECT\n  {select(kept)}\nFROM {FileScan.STEP}"
        if tally.may_have_lookalikes:  # if one is left out, the count of the rows fails
            seen = list(dict.fromkeys([*cells[:4], *(cells[place] for place in places.values())]))
            rows += f"\nWHERE NOT {lookalikes.is_in_row(seen, self.head)}"
        layers = Layers(rows)
        values = {
            name: Value(self._trimmed(layers, cells[place], name, tally))
            for name, place in places.items()
        }
        return Scan(layers, values, files, tally.rows)

    def mend(self) -> bool:
        if self._care == Care.PARSES_ALL:
            return False
        self._care = Care(self._care + 1)
        return True

    def faults(self, messages: dict[int, str]) -> list[Fault]:
        sifting, before, faults = Sifting(self.file, self.head, self._care), 0, []
        for piece in sifting:
            rows = [row for row in messages if before < row <= before + piece.count.rows]
            lines = sifting.lines_of(piece) if rows else ()
            faults += [Fault(messages[r], self.file.label, lines[r - before - 1]) for r in rows]
            before += piece.count.rows
            if len(faults) == len(messages):
                break
        return faults

    def _trimmed(self, layers: Layers, cell: str, name: str, tally: _Tally) -> str:
        if tally.has_rare_spaces or self.file.options.null_values:
            trimmed = layers.let(f"strip({cell})", f"trimmed {name}")
            return layers.let(self.without_nulls(trimmed), name)
        is_padded = f"{cell} < '!' OR ends_with({cell}, ' ')"
        return layers.let(case([(is_padded, f"nullif(trim({cell}, ' '), '')")], cell), name)

    def _pieces(self, sifting: Sifting, tally: _Tally) -> Iterator[Piece]:
        """Count them, and keep what the pass has found at its end."""
        for piece in sifting:
            yield piece
            tally.rows += piece.count.rows
            tally.longest_row = max(tally.longest_row, len(piece.text) + 2)
            tally.has_row_per_line &= piece.count.rows == piece.count.lines
            tally.has_rare_spaces |= piece.count.has_rare_spaces
        judge = sifting.judge
        tally.has_short_rows |= judge.is_ragged
        tally.may_have_lookalikes |= not sifting.has_searched_all
        self.bad_rows = judge.bad_rows
        self.notices = [skip_notice(self.file, judge.skipped)] if judge.skipped else []

    def _plain_file(self, lines_above: int, tally: _Tally) -> Path:
        """The file itself if it is plain, else a copy with as many lines above its rows."""
        file, sifting = self.file, Sifting(self.file, self.head, self._care)
        texts = (piece.text for piece in self._pieces(sifting, tally))
        verbatim, differing = 0, b""
        if file.is_utf8_file and self.head.is_plain and not file.start:
            for text in texts:
                if not sifting.is_verbatim:
                    differing = text
                    break
                verbatim += len(text)
            if sifting.is_verbatim:
                return file.path
        path = self.engine.scratch / self.engine.name("copy")
        with path.open("wb") as copy:
            copy.write(f"-{self.head.line_end}".encode() * lines_above)
            for block in sifting.body() if verbatim else ():
                verbatim -= copy.write(block[:verbatim])
                if not verbatim:
                    break
            copy.writelines(chain([differing], texts))
        return path

    def _bundle(self, batch: Sequence[Self], tally: _Tally) -> Path | None:
        """A file whose rows each start with the place of their own; None if that cannot help."""
        if len(batch) < FEWEST_BUNDLED or not self.engine.is_local:
            return None
        if sum(each.file.path.stat().st_size for each in batch) > _MEAN_BUNDLED_BYTES * len(batch):
            return None
        path = self.engine.scratch / self.engine.name("bundle")
        delimiter = plain_form(self.head).dialect.delimiter
        with path.open("wb") as copy:
            for place, reader in enumerate(batch):
                start = f"{place}{delimiter}".encode()
                for piece in reader._pieces(Sifting(reader.file, reader.head, reader._care), tally):
                    rows, lines, _ = piece.count
                    if rows < lines:
                        return None
                    if rows:
                        copy.write(start + piece.text.replace(b"\n", b"\n" + start, rows - 1))
        return path

    def _file_scan(
        self, paths: Sequence[Path], lines_above: int, cells: Sequence[str], tally: _Tally
    ) -> FileScan:
        dialect = plain_form(self.head).dialect
        options = {
            "auto_detect": "false",
            "header": "false",
            "compression": "'none'",
            "delim": literal(dialect.delimiter),
            "quote": literal(dialect.quote),
            "escape": literal(dialect.quote),
            "new_line": r"'\r\n'" if self.head.line_end == "\r\n" else r"'\n'",
            "null_padding": str(tally.has_short_rows).lower(),
            # Threads guess where their rows start, and a cell of several lines can mislead them.
            "parallel": str(tally.has_row_per_line).lower(),
            "max_line_size": str(tally.longest_row),
            "buffer_size": str(max(_BUFFER, 2 * tally.longest_row)),
            "columns": "{" + ", ".join(f"{cell}: 'VARCHAR'" for cell in cells) + "}",
        }
        return FileScan("read_csv", tuple(paths), options, lines_above, tally.has_row_per_line)
