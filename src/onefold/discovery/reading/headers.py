"""Find the names of a source's columns, with no manifest to say which to look for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from onefold.engine import Engine
from onefold.engine.sql import with_steps
from onefold.errors import counted
from onefold.sources import Reader, Source, folded, load

MAX_COLUMNS = 1000
_MOST_TITLE_LINES = 10
_FORMS = {
    "address": r"[^@\s]+@[^@\s]+",
    "date": r"\d{1,4}[./-]\d\d?[./-]\d{1,4}([ T].*)?",
    "number": r"['+($-]*\d[\d\s().,/-]*",
    "code": r"(?=(\D*\d){3})\S+",
}

Cells = Sequence[str]


@dataclass(frozen=True)
class Opened:
    source: Source
    """With the options that a manifest needs to read it in the same way."""
    reader: Reader
    names: Sequence[str]
    notices: Sequence[str] = ()


def open_source(engine: Engine, source: Source) -> Opened:
    reader = source.open(engine)
    if not reader.has_header:
        names = _fields(engine, reader)
        return Opened(source, source.open(engine, names), names)
    notices = []
    rows = [[cell.strip() for cell in row] for row in reader.top_rows()]
    start = next((i for i, row in enumerate(rows) if _is_row(reader.columns, row)), None)
    if start is not None and not source.options.columns:
        header, *below = rows[start:]
        if later := _later_header(below):
            if _is_title(header, later):
                reader = source.open(engine, list(filter(None, later)))
                notices.append(f"the header is the line that starts with {later[0]!r}")
            else:
                notices.append(
                    f"the row that starts with {later[0]!r} looks like a header; if it is one,"
                    " give discover a manifest whose connector has 'skip_rows'"
                )
        elif start == 0 and _is_record(header, below):
            names = [f"column_{place + 1}" for place in range(max(map(len, rows)))]
            source = replace(source, options=source.options.but(columns=tuple(names)))
            reader = source.open(engine)
            notices.append(f"it has no header, so its columns are named {names[0]} and so on")
    uses = Counter(reader.header)
    if uses.pop("", 0):
        notices.append(f"column {reader.header.index('') + 1} has no name, and is left out")
    notices += [
        f"{count} columns are named {name!r}, and are left out; name them apart to keep them"
        for name, count in uses.items()
        if count > 1
    ]
    names = [name for name, count in uses.items() if count == 1]
    return Opened(source, reader, names, [f"{source.label}: {notice}" for notice in notices])


def without_footer(engine: Engine, opened: Opened) -> Opened:
    """Leave out a source's bad rows if they are a footer, as they are if it can be read as rows."""
    source, rows = opened.source, len(opened.reader.bad_rows)
    if not rows or source.options.skip_footer is not None:
        return opened
    whole = replace(source, options=source.options.but(skip_footer=0)).open(engine, opened.names)
    with engine.temporary():
        load([whole], opened.names, lambda scan: scan.layers.query({"_file": "_file"}))
    if whole.bad_rows:
        return opened
    source = replace(source, options=source.options.but(skip_footer=rows))
    notice = f"{source.label}: a footer of {counted(rows, 'row')} is left out, by 'skip_footer'"
    return Opened(
        source, source.open(engine, opened.names), opened.names, [*opened.notices, notice]
    )


def keys_in_order(engine: Engine, objects: str, most: int) -> list[str]:
    """The keys of a query's objects, as they first come. It gives each `row`'s `keys`."""
    steps = {"objects": objects, "members": "SELECT row, keys, unnest(keys) AS key FROM objects"}
    first = f"""
        SELECT key FROM members
        GROUP BY key ORDER BY min((row, list_position(keys, key))) LIMIT {most}"""
    spelt: dict[str, str] = {}
    found = [key for (key,) in engine.rows(with_steps(steps, first))]
    for key in found:
        spelt.setdefault(folded(key), key)
    return found if len(found) == most else list(spelt.values())


def _fields(engine: Engine, reader: Reader) -> list[str]:
    with engine.temporary():
        keys = load([reader], [], lambda scan: scan.layers.query({"keys": "json_keys(_record)"}))
        found = keys_in_order(engine, f"SELECT rowid AS row, keys FROM {keys}", MAX_COLUMNS + 1)
    return list(filter(None, found))


def _is_row(header: Cells, row: Cells) -> bool:
    return list(filter(None, header)) == list(filter(None, row))


def _form(cell: str) -> str | None:
    """What a cell is, if it is more than words."""
    return next((form for form, pattern in _FORMS.items() if re.fullmatch(pattern, cell)), None)


def _forms(rows: Sequence[Cells]) -> dict[int, str]:
    """The form of each column whose cells nearly all have the same one."""
    found = {}
    for place in range(max(map(len, rows), default=0)):
        forms = [_form(row[place]) for row in rows if place < len(row) and row[place]]
        for form, count in Counter(forms).items():
            if form and count >= max(3, 0.9 * len(forms)):
                found[place] = form
    return found


def _later_header(rows: Sequence[Cells]) -> Cells | None:
    """The last row of mere words that stands above columns of addresses, numbers or codes."""
    found = None
    for place, row in enumerate(rows[:_MOST_TITLE_LINES]):
        below = rows[place + 1 :]
        formed = _forms(below)
        is_filled = all(column < len(row) and row[column] for column in formed)
        is_words = all(re.search(r"[^\W\d]", cell) and not _form(cell) for cell in row if cell)
        recurs = any(a and a == b for other in below for a, b in zip(row, other, strict=False))
        if formed and is_filled and is_words and not recurs:
            found = row
        if formed and all(c < len(row) and _form(row[c]) == form for c, form in formed.items()):
            break  # the records have begun
    return found


def _is_title(line: Cells, header: Cells) -> bool:
    """A line of words that is as wide may itself be the header, above a row of units."""
    is_narrower = sum(map(bool, line)) < sum(map(bool, header))
    return is_narrower or any(_form(word) or word.endswith(":") for word in " ".join(line).split())


def _is_record(row: Cells, below: Sequence[Cells]) -> bool:
    """Whether a file's first row looks like the rows below it."""
    formed = {place: form for place, form in _forms(below).items() if row[place:] and row[place]}
    if any(_form(row[place]) != form for place, form in formed.items()):
        return False
    # A wide table names its columns by years, or by counting them.
    numbers = [int(cell) for cell in row if re.fullmatch("[0-9]{1,4}", cell)]
    is_count = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    if not is_count and any(not re.fullmatch(r"(19|20)\d\d", row[place]) for place in formed):
        return True
    others = [other for other in below if other != row]
    return any(a and a == b and not _form(a) for r in others for a, b in zip(row, r, strict=False))
