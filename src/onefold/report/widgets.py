"""The pieces that the page's sections are made of."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from onefold.errors import counted
from onefold.report.examples import Exhibit, ShownRecord
from onefold.report.markup import Content, Html, data, tag

MOST_ROWS = 20
MOST_FIELDS = 8

_ROLES = {"key": "is the key of", "link": "links", "find": "finds", "refused": "may not link"}


def card(title: Content, *content: Content, kind: str) -> Html:
    return tag("div", tag("h3", title), content, class_=f"card {kind}")


def note(*content: Content) -> Html:
    return tag("p", content, class_="note")


def rest(count: int, singular: str, plural: str = "") -> Html | None:
    """Say how much a list leaves out."""
    return note(f"{counted(count, singular, plural)} not shown.") if count > 0 else None


def tallies(**counts: int) -> list[str]:
    """`3 dropped`, for each count but zeros."""
    return [f"{count:,} {word}" for word, count in counts.items() if count]


def table(header: Sequence[Content], rows: Sequence[Sequence[Content]]) -> Html:
    """Columns of numbers stand to the right."""
    numeric = [any(isinstance(row[i], int) for row in rows) for i in range(len(header))]

    def line(name: str, cells: Sequence[Content]) -> Html:
        pairs = zip(cells, numeric, strict=True)
        return tag("tr", (tag(name, cell, class_="n" if right else None) for cell, right in pairs))

    body = tag("tbody", (line("td", row) for row in rows))
    return tag("div", tag("table", tag("thead", line("th", header)), body), class_="scroll")


def bar(parts: Iterable[tuple[str, int]], whole: int) -> Html:
    """Each part is a colour's class and its amount."""
    return tag(
        "div",
        (tag("i", class_=colour, style=f"width:{n / whole:.1%}") for colour, n in parts if n),
        class_="bar",
    )


def example_list(examples: Iterable[Exhibit]) -> list[Html]:
    return [_example(example) for example in examples]


def _example(example: Exhibit) -> Html:
    summary = tag(
        "summary",
        tag("b", data(example.title)),
        tag("span", data(example.remark), class_="remark"),
        tag("span", counted(example.record_count, "record"), class_="count"),
    )
    identifiers = [
        tag(
            "li",
            tag("mark", data(each.value), class_=each.role),
            f" {_ROLES[each.role]} {counted(each.records, 'record')}",
        )
        for each in example.identifiers
    ]
    return tag(
        "details",
        summary,
        tag("ul", identifiers) if identifiers else None,
        rest(example.identifier_count - len(identifiers), "identifier"),
        _records(example.records),
        rest(example.record_count - len(example.records), "record"),
    )


def _records(records: Sequence[ShownRecord]) -> Content:
    facts = [name for name in records[0].facts if any(record.facts[name] for record in records)]
    marked = [name for record in records for name in record.values if name in record.roles]
    fields = list(dict.fromkeys([*marked, *(name for r in records for name in r.values)]))
    shown = fields[:MOST_FIELDS]
    rows: list[list[Content]] = [
        [
            data(record.origin),
            record.row,
            *(data(record.facts[name] or "") for name in facts),
            *(_value(record, name) for name in shown),
        ]
        for record in records
    ]
    header: list[Content] = ["Origin", "Row", *facts, *map(data, shown)]
    return table(header, rows), rest(len(fields) - len(shown), "field")


def _value(record: ShownRecord, name: str) -> Html | None:
    if name not in record.values:
        return None
    text = data(record.values[name])
    return tag("mark", text, class_=record.roles[name]) if name in record.roles else text
