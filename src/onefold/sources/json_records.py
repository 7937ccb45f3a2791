"""JSON and JSON Lines. The engine reads them; Python mends a file that it refuses."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from onefold.engine import Engine, FileScan
from onefold.engine.layers import Layers
from onefold.engine.sql import literal, literals, with_steps
from onefold.errors import Fault
from onefold.sources.contents import BLOCK, File
from onefold.sources.json_layout import (
    deeper_keys,
    has_record_per_line,
    keys_in,
    records_path,
    sample_of,
)
from onefold.sources.json_members import members, pointer
from onefold.sources.names import folded
from onefold.sources.reader import Reader, Scan, refusal

MAX_DOCUMENT = 2**30
_USUAL_RECORD = 2**24
_SPACE = re.compile(r"\s*")
_NO_OBJECT = "a record must be a JSON object"


class _Text(NamedTuple):
    """One record's."""

    line: int
    text: str
    shares_line: bool = False


class JsonReader(Reader):
    has_header = False

    def __init__(self, file: File, engine: Engine, wanted: Collection[str]) -> None:
        self.file, self.wanted = file, wanted
        sample = sample_of(file)
        keys = keys_in(sample)
        super().__init__(file, engine, list(keys))
        self.blank = {folded(key) for key, is_blank in keys.items() if is_blank}
        wanted_loosely = set(map(folded, wanted))
        self.loose = tuple(sorted(key for key in keys if folded(key) in wanted_loosely))
        self.wrapper = records_path(file, sample, wanted)
        self.deeper = set() if self.wrapper else deeper_keys(sample)
        self.has_lines = has_record_per_line(file, sample)
        self.path = self._in_utf8()
        self.is_mended = False
        self.longest = _USUAL_RECORD
        if self.has_lines:
            self.shape = "newline_delimited"
        else:
            self.shape = "array" if sample.lstrip().startswith("[") else "unstructured"
        if self.shape == "unstructured":
            self.longest = max(self.longest, min(self.path.stat().st_size, MAX_DOCUMENT))
        # The engine accepts an array that breaks off after a comma.
        if self.shape == "array" and not _tail(self.path).rstrip().endswith(b"]"):
            self.mend()

    def layout(self) -> Hashable:
        respelt = frozenset(map(self.spellings, self.wanted))
        return (self.shape, self.is_mended, self.wrapper, respelt, self.file.options.null_values)

    def spellings(self, name: str) -> tuple[str, ...]:
        others = (key for key in self.loose if key != name and folded(key) == folded(name))
        # Where the manifest tells `id` from `ID`, so must the data.
        return (name, *(key for key in others if key not in self.wanted or name not in self.loose))

    def is_blank(self, name: str) -> bool:
        return folded(name) in self.blank

    def scan(self, batch: Sequence[Self], names: Collection[str]) -> Scan:
        options = {
            "format": literal(self.shape),
            "compression": "'uncompressed'",
            "maximum_object_size": str(max(reader.longest for reader in batch)),
        }
        paths, has_lines = tuple(each.path for each in batch), self.shape == "newline_delimited"
        files = FileScan("read_json_objects", paths, options, has_row_per_line=has_lines)
        texts = f"SELECT _file, CAST(json AS VARCHAR) AS _record FROM {FileScan.STEP}"
        steps = {"json_texts": texts}
        if self.wanted and not names and self.file.options.records is None:
            for reader in batch:  # a step descends into any key, so the wrapper is the record
                reader.wrapper = ()
        if self.wrapper:
            steps["unwrapped"] = (
                f"SELECT _file, unnest({self._unwrapped()}) AS _record FROM json_texts"
            )
        objects = f"""
            SELECT * FROM {list(steps)[-1]}
            WHERE CASE WHEN starts_with(_record, '{{') THEN TRUE ELSE error('{_NO_OBJECT}') END"""
        layers = Layers(with_steps(steps, objects))
        return Scan(layers, members(layers, "_record", names, self, self.deeper), files)

    def mend(self) -> bool:
        if self.is_mended:
            return False
        self.is_mended, self.shape = True, "newline_delimited"
        self.path = self.engine.scratch / self.engine.name("copy")
        with self.path.open("wb") as copy:
            for record in self._records(self.bad_rows):
                self.longest = max(self.longest, copy.write(record.text.encode() + b"\n"))
        return True

    def faults(self, messages: dict[int, str]) -> list[Fault]:
        if self.wrapper:
            return [Fault(text, f"{self.file.label}, record {n}") for n, text in messages.items()]
        # Unless it was mended, the engine has counted every record, also those that Python refuses.
        records = self._records([]) if self.is_mended else self._texts()
        rows = islice(enumerate(records, 1), max(messages))
        return [self._fault(messages[n], record, n) for n, record in rows if n in messages]

    def _unwrapped(self) -> str:
        """The records of a wrapper. An object that has a wanted key, or no such list, is one."""
        own = [] if self.file.options.records else [pointer(key) for key in self.loose]
        found = f"json_members(_record, [{literals([pointer(*self.wrapper), *own])}])"
        items = "CASE WHEN list_count(found) = 1 AND starts_with(found[1], '[')"
        items += " THEN json_items(found[1]) ELSE [_record] END"
        return f"list_transform([{found}], lambda found: {items})[1]"

    def _in_utf8(self) -> Path:
        if self.file.is_utf8_file and not self.file.start:
            return self.file.path
        path = self.engine.scratch / self.engine.name("copy")
        with path.open("wb") as copy:
            copy.writelines(self.file.chunks(self.file.start))
        return path

    def _fault(self, message: str, record: _Text, number: int) -> Fault:
        which = f"record {number:,}: " if record.shares_line else ""
        return Fault(which + message, self.file.label, record.line)

    def _texts(self) -> Iterator[_Text]:
        if not self.has_lines:
            return self._items()
        lines = enumerate(self.file.lines(self.file.start), self.file.line_at(self.file.start))
        return (_Text(line, text) for line, text in lines if text.strip().strip("\x1a"))

    def _records(self, bad_rows: list[Fault]) -> Iterator[_Text]:
        """The sound records, each on one line."""
        for number, record in enumerate(self._texts(), 1):
            try:
                value = json.loads(record.text, object_pairs_hook=_first_of_each)
                if isinstance(value, dict):
                    text = json.dumps(value, ensure_ascii=False)
                    text.encode()  # fails on half a surrogate pair
                    yield record._replace(text=text)
                    continue
                problem = _NO_OBJECT
            except (RecursionError, ValueError) as error:
                problem = _problem(error)
            bad_rows.append(self._fault(problem, record, number))

    def _items(self) -> Iterator[_Text]:
        """The objects of a document, or the items of its arrays. It must be valid as a whole."""
        content = b"".join(islice(self.file.chunks(), MAX_DOCUMENT // BLOCK + 1))
        if len(content) > MAX_DOCUMENT:
            raise refusal(self.file, "is past the limit of 1 GiB for one document; use JSON Lines")
        text, line, counted_to = self.file.decoded(content, 1), 1, 0
        try:
            for start, end in _spans(text):
                breaks = text.count("\n", counted_to, start)
                line, is_later, counted_to = line + breaks, counted_to > 0, start
                yield _Text(line, text[start:end], is_later and not breaks)
        except (RecursionError, ValueError) as error:
            raise refusal(self.file, _problem(error), getattr(error, "lineno", line)) from None


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each value of a text starts and ends; for an array, each of its items."""
    decode = json.JSONDecoder(object_pairs_hook=len).raw_decode

    def past_space(at: int) -> int:
        return match.end() if (match := _SPACE.match(text, at)) else at

    at = past_space(0)
    while at < len(text):
        end = decode(text, at)[1]
        if text[at] != "[":
            yield at, end
        else:
            while (at := past_space(at + 1)) < end - 1:
                item_end = decode(text, at)[1]
                yield at, item_end
                at = past_space(item_end)
        at = past_space(end)


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - BLOCK))
        return file.read()


def _first_of_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key keeps its first value, as in the engine."""
    found = dict(pairs)
    return found if len(found) == len(pairs) else found | dict(reversed(pairs))


def _problem(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"this is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return f"this record cannot be read ({error})"
