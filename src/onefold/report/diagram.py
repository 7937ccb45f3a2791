"""The schema with its counts, as SVG."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rich.cells import cell_len, set_cell_size

from onefold.errors import counted
from onefold.report.layout import Place, lay_out, slot
from onefold.report.markup import Html, clipped, tag
from onefold.store import StoredTable

_LANE = 232  # from the middle of one lane to the middle of the next
_BOX_WIDTH, _BOX_HEIGHT, _BOX_CELLS = 160, 52, 17
_LABEL_WIDTH, _LABEL_HEIGHT, _LABEL_CELLS = 144, 24, 20
_PORT = 9  # where lines both leave a box and reach it, they leave lower down


def relation_of(edges: StoredTable) -> str:
    """A declaration without a relation takes one from each record, or has none."""
    found = sorted(edges.counts["relations"])
    return counted(len(found), "relation") if len(found) > 1 else edges.relation or "".join(found)


def diagram(
    types: Sequence[StoredTable], edges: Sequence[StoredTable], anchors: Mapping[str, str]
) -> Html:
    ends = [(table.type, table.target_type or "") for table in edges]
    places = lay_out([table.type for table in types], ends)
    width = max(_x(place) for place in places.values()) + _BOX_WIDTH // 2 + 2
    height = round(max(place.y + slot(place.lane) / 2 for place in places.values()))
    ports = dict.fromkeys({source for source, _ in ends} & {target for _, target in ends}, _PORT)
    arrow = tag(
        "marker",
        tag("path", d="M0 0L9 4L0 8z"),
        id="arrow",
        markerUnits="userSpaceOnUse",
        markerWidth=9,
        markerHeight=8,
        refX=9,
        refY=4,
        orient="auto",
    )
    return tag(
        "svg",
        arrow,
        (
            _edge(edges[i], places[source], places[i], places[target], ports)
            for i, (source, target) in enumerate(ends)
        ),
        (_box(table, places[table.type], anchors[table.type]) for table in types),
        viewBox=f"0 0 {width} {height}",
        width=width,
        height=height,
        aria_label="The schema",
    )


def _x(place: Place) -> int:
    return _BOX_WIDTH // 2 + 2 + place.lane * _LANE


def _fitted(text: str, cells: int) -> str:
    return text if cell_len(text) <= cells else set_cell_size(text, cells - 1) + "…"


def _frame(place: Place, width: int, height: int, radius: int) -> Html:
    x, y = _x(place) - width // 2, round(place.y) - height // 2
    return tag("rect", x=x, y=y, width=width, height=height, rx=radius)


def _box(table: StoredTable, place: Place, anchor: str) -> Html:
    x, y = _x(place), round(place.y)
    return tag(
        "a",
        tag("title", clipped(table.type)),
        _frame(place, _BOX_WIDTH, _BOX_HEIGHT, 9),
        tag("text", _fitted(table.type, _BOX_CELLS), x=x, y=y - 3, class_="name"),
        tag("text", counted(table.counts["vertices"], "vertex", "vertices"), x=x, y=y + 15),
        href=f"#{anchor}",
    )


def _edge(
    table: StoredTable, source: Place, label: Place, target: Place, ports: Mapping[str, int]
) -> Html:
    def stop(place: Place, width: int, towards: Place, offset: int = 0) -> tuple[int, int]:
        side = 1 if towards.lane > place.lane else -1
        return _x(place) + side * width // 2, round(place.y) + offset

    def curve(start: tuple[int, int], end: tuple[int, int]) -> str:
        (x0, y0), (x1, y1) = start, end
        middle = (x0 + x1) // 2
        return f"M{x0} {y0}C{middle} {y0} {middle} {y1} {x1} {y1}"

    turn = _PORT // 2 if source.lane == target.lane else 0
    start = stop(source, _BOX_WIDTH, label, ports.get(table.type, 0))
    # The line ends level, so that its arrow points into the box.
    end = stop(target, _BOX_WIDTH + 18, label, -ports.get(table.target_type or "", 0))
    leaving = curve(start, stop(label, _LABEL_WIDTH, source, turn))
    arriving = curve(stop(label, _LABEL_WIDTH, target, -turn), end)
    tip, _ = stop(target, _BOX_WIDTH, label)
    relation, count = relation_of(table), f"{table.counts['edges']:,}"
    name = _fitted(relation, _LABEL_CELLS - len(count) - 2)
    return tag(
        "g",
        tag("title", " → ".join(map(clipped, (table.type, relation, table.target_type or "")))),
        tag("path", d=f"{leaving}{arriving}H{tip}", marker_end="url(#arrow)"),
        _frame(label, _LABEL_WIDTH, _LABEL_HEIGHT, _LABEL_HEIGHT // 2),
        tag(
            "text", tag("tspan", name, class_="name"), " ", count, x=_x(label), y=round(label.y) + 4
        ),
    )
