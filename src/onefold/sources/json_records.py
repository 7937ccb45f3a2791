"""JSON and JSON Lines. The engine cuts out each field's JSON text, and guesses no types."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Self

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import literals, paths
from onefold.engine.values import Value, first_value, json_value
from onefold.errors import Fault
from onefold.sources.files import FileSource
from onefold.sources.names import folded
from onefold.sources.reader import Reader, Scan, refusal

MAX_DOCUMENT = 2**30
_SAMPLE = 2**17
_USUAL_RECORD = 2**24
_TEXT = re.compile(r'("(?:[^"\\]++|\\.)*+")\s*+(:\s*+(null|"")?)?')
_SPACE = re.compile(r"\s*")


def pointer(*path: str) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)


def members(
    layers: Layers, document: str, names: Iterable[str], reader: Reader
) -> dict[str, Value]:
    """Some fields of a JSON object, found with one parse."""
    spelt = {name: reader.spellings(name) for name in names}
    keys = list(dict.fromkeys(key for keys in spelt.values() for key in keys))
    if not keys:
        return {}
    found = layers.let(f"json_members({document}, [{literals(map(pointer, keys))}])")
    values = {key: json_value(layers.let(f"{found}[{place}]")) for place, key in enumerate(keys, 1)}
    if reader.source.options.null_values:
        values = {
            k: Value(reader.without_nulls(layers.let(v.text)), v.kind) for k, v in values.items()
        }
    return {name: first_value(values[key] for key in spelt[name]) for name in spelt}


class JsonReader(Reader):
    has_header = False

    def __init__(self, file: FileSource, engine: Engine, wanted: Collection[str]) -> None:
        self.file = file
        with file.text() as text:
            sample = file.checked(text.read(_SAMPLE))
        found = dict.fromkeys((key, blank) for key, colon, blank in _TEXT.findall(sample) if colon)
        super().__init__(file, engine, list(dict.fromkeys(_key(key) for key, _ in found)))
        self.blank = {folded(_key(key)) for key, blank in found if blank}
        wanted_loosely = set(map(folded, wanted))
        self.loose = tuple(sorted(key for key in self.header if folded(key) in wanted_loosely))
        self.wanted = wanted
        self.scanned = file.in_utf8(engine)
        self.is_mended = False
        self.longest = _USUAL_RECORD
        if file.format == "jsonl":
            self.shape = "newline_delimited"
        elif sample.lstrip().startswith("["):
            self.shape = "array"
        else:
            self.shape = "unstructured"
            self.longest = max(self.longest, min(self.scanned.path.stat().st_size, MAX_DOCUMENT))
        # The engine accepts an array that breaks off after a comma.
        if self.shape == "array" and not self.scanned.tail().rstrip().endswith(b"]"):
            self.mend()

    def layout(self) -> Hashable:
        respelt = frozenset(map(self.spellings, self.wanted))
        reading = (self.shape, self.scanned.is_gzipped, self.is_mended)
        return (reading, respelt, self.file.options.null_values)

    def spellings(self, name: str) -> tuple[str, ...]:
        others = (key for key in self.loose if key != name and folded(key) == folded(name))
        # Where the manifest tells `id` from `ID`, so must the data.
        return (name, *(key for key in others if key not in self.wanted or name not in self.loose))

    def is_blank(self, name: str) -> bool:
        return folded(name) in self.blank

    def scan(self, batch: Sequence[Self], names: Collection[str]) -> Scan:
        zipped = self.scanned.is_gzipped
        layers = Layers(
            "SELECT CAST(file_index AS INTEGER) AS _file, CAST(json AS VARCHAR) AS _record"
            f" FROM read_json_objects({paths(reader.scanned.path for reader in batch)},"
            f" format = '{self.shape}', compression = '{'gzip' if zipped else 'uncompressed'}',"
            f" maximum_object_size = {max(reader.longest for reader in batch)},"
            " hive_partitioning = false)"
            " WHERE CASE WHEN starts_with(_record, '{') THEN TRUE ELSE error('no object') END"
        )
        return Scan(layers, members(layers, "_record", names, self))

    def mend(self) -> bool:
        if self.is_mended:
            return False
        self.is_mended, self.shape = True, "newline_delimited"
        self.scanned = self.file.empty_copy(self.engine)
        with self.scanned.path.open("wb") as copy:
            for _, record in self._records(self.bad_rows):
                self.longest = max(self.longest, copy.write(record + b"\n"))
        return True

    def faults(self, messages: dict[int, str]) -> list[Fault]:
        # Unless it was mended, the engine has counted every record, also those that Python refuses.
        records = self._records([]) if self.is_mended else self._texts()
        rows = islice(enumerate(records, 1), max(messages))
        return [Fault(messages[n], self.file.label, line) for n, (line, _) in rows if n in messages]

    def _texts(self) -> Iterator[tuple[int, str]]:
        if self.file.format != "jsonl":
            return self._items()
        return ((line, text) for line, text in enumerate(self.file.lines(), 1) if text.strip())

    def _records(self, bad_rows: list[Fault]) -> Iterator[tuple[int, bytes]]:
        """Each sound record's line, and the record on one line."""
        for line, text in self._texts():
            try:
                record: Any = json.loads(text, object_pairs_hook=_first_of_each)
                if isinstance(record, dict):
                    yield line, json.dumps(record, ensure_ascii=False).encode()
                    continue
                problem = "a record must be a JSON object"
            except (RecursionError, ValueError) as error:
                problem = _problem(error)
            bad_rows.append(Fault(problem, self.file.label, line))

    def _items(self) -> Iterator[tuple[int, str]]:
        """The line and text of each item of a `.json` file, which must be valid as a whole."""
        with self.file.text() as file:
            text = self.file.checked(file.read(MAX_DOCUMENT))
        if len(text) == MAX_DOCUMENT:
            raise refusal(self.file, "is past the limit of 1 GiB for one document; use JSON Lines")

        def past_space(at: int) -> int:
            return match.end() if (match := _SPACE.match(text, at)) else at

        at, line, counted_to = past_space(0), 1, 0
        decode = json.JSONDecoder().raw_decode
        try:
            if is_array := text.startswith("[", at):
                json.loads(text, object_pairs_hook=len)
                at = past_space(at + 1)
            while at < len(text) and not (is_array and text[at] == "]"):
                end = decode(text, at)[1]
                line, counted_to = line + text.count("\n", counted_to, at), at
                yield line, text[at:end]
                at = past_space(end)
                at = past_space(at + 1) if is_array and text[at] == "," else at
        except (RecursionError, ValueError) as error:
            raise refusal(self.file, _problem(error), getattr(error, "lineno", line)) from None


def _first_of_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key keeps its first value, as in the engine."""
    found = dict(pairs)
    return found if len(found) == len(pairs) else found | dict(reversed(pairs))


def _problem(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"this is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return f"this record cannot be read ({error})"


def _key(quoted: str) -> str:
    try:
        return str(json.loads(quoted)) if "\\" in quoted else quoted[1:-1]
    except ValueError:
        return quoted
