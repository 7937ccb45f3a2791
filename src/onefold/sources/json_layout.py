"""What the start of a JSON file says: its keys, its shape, and where its records lie."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator

from onefold.errors import listing
from onefold.sources.contents import File
from onefold.sources.names import folded
from onefold.sources.reader import option_needed

KeyPath = tuple[str, ...]

_STRING = r'("(?:[^"\\]++|\\.)*+")\s*+'
_TEXT = re.compile(_STRING + r'(:\s*+(null|"")?)?')
_TOKEN = re.compile(_STRING + r"(:)?|[][{}]")
_INDENTED = re.compile(r'\s*(\[\s*\{|\{\s*\n|\{.*[{[,]\r?\n[ \t]+["{])')
_ITEM = "[]"
_SAMPLE_BYTES = 2**17
_ONE_RECORD = 2**12


def sample_of(file: File) -> str:
    start = next(file.chunks(), b"")[:_SAMPLE_BYTES]
    file.decoded(start[: start.find(b"\0") + 1], 1)  # refuses UTF-16 without a mark
    return start.decode(errors="replace")


def keys_in(sample: str) -> dict[str, bool]:
    """The keys at any depth, each with whether it was seen without a value."""
    keys: dict[str, bool] = {}
    for quoted, colon, blank in dict.fromkeys(_TEXT.findall(sample)):
        if colon:
            key = _unquoted(quoted)
            keys[key] = keys.get(key, False) or bool(blank)
    return keys


def deeper_keys(sample: str) -> set[str]:
    """The keys that the first object has only within its lists and objects."""
    paths = list(_paths_in_first_object(sample[:_ONE_RECORD]))
    return {path[-1] for path in paths if len(path) > 1} - {path[0] for path in paths}


def has_record_per_line(file: File, sample: str) -> bool:
    return file.format == "jsonl" and not _INDENTED.match(sample)


def records_path(file: File, sample: str, wanted: Collection[str]) -> KeyPath:
    """The keys that lead to the records, if they lie in a list of a wrapper."""
    if file.options.records is not None:
        return tuple(filter(None, file.options.records.split(".")))
    names, (own, lists) = set(map(folded, wanted)), _first_object(sample)
    if not names:
        filled = [path for path, keys in lists.items() if keys]
        is_wrapper = len(filled) == 1 and not own & lists[filled[0]] and _is_one_object(sample)
        return filled[0] if is_wrapper else ()
    if own & names:
        unread = {path: keys for path, keys in lists.items() if folded(path[0]) not in names}
        better = [path for path, keys in unread.items() if keys & names > own & names]
        if better and _is_one_object(sample):
            key = ".".join(better[0])
            problem = f"it could be one record, or hold its records in {key!r}"
            raise option_needed(file, f"{problem}; set the connector's 'records' to \"\" or {key}")
        return ()
    fitting = [path for path, keys in lists.items() if keys & names]
    if len(fitting) > 1:
        choices = listing(".".join(path) for path in fitting)
        problem = f"the lists {choices} could each hold its records"
        raise option_needed(file, f"{problem}; set the connector's 'records' to one of them")
    is_empty_page = len(lists) == 1 and not any(lists.values())
    return next(iter(lists if is_empty_page else fitting), ())


def _first_object(sample: str) -> tuple[set[str], dict[KeyPath, set[str]]]:
    """Its own keys, and for each of its lists the keys of the items; all folded."""
    own: set[str] = set()
    lists: dict[KeyPath, set[str]] = {}
    for *path, last in _paths_in_first_object(sample):
        if not path:
            own.add(folded(last))
        elif _ITEM not in path and last == _ITEM:
            lists[tuple(path)] = set()
        elif path[-1] == _ITEM and tuple(path[:-1]) in lists:
            lists[tuple(path[:-1])].add(folded(last))
    return own, lists


def _paths_in_first_object(sample: str) -> Iterator[KeyPath]:
    """The path of each key and of each list, as far as the sample goes."""
    path: list[str] = []
    for token in _TOKEN.finditer(sample, max(0, sample.find("{"))):
        if token[2] and path:
            path[-1] = _unquoted(token[1])
            yield tuple(path)
        elif token[0] == "{":
            path.append("")
        elif token[0] == "[" and path:
            path.append(_ITEM)
            yield tuple(path)
        elif not token[1]:
            if len(path) <= 1:
                return
            path.pop()


def _is_one_object(sample: str) -> bool:
    text = sample.strip()
    try:
        return text.startswith("{") and json.JSONDecoder().raw_decode(text)[1] == len(text)
    except (ValueError, RecursionError):  # it goes on past the sample
        return True


def _unquoted(quoted: str) -> str:
    try:
        return str(json.loads(quoted)) if "\\" in quoted else quoted[1:-1]
    except ValueError:
        return quoted
