"""A merge as a picture: the left side, the result, the right side, and every conflict."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Collection, Iterable
from itertools import pairwise

from onefold.errors import printable, require
from onefold.manifest import Manifest, Vertex
from onefold.union.merge_file import SIDES
from onefold.union.outcome import Preview

COLOURS = {"left": "#dbeafe", "result": "#dcfce7", "right": "#fef3c7"}
ALARM, ALARM_FILL, FAINT = "#b91c1c", "#fee2e2", "#64748b"


def plot_merge(preview: Preview) -> str:
    """The picture as SVG. It needs the `plot` extra."""
    graph = require("pygraphviz", "plot").AGraph(directed=True, strict=False, rankdir="LR")
    graph.graph_attr.update(fontname="Helvetica", ranksep=0.9, nodesep=0.3, pad=0.3, newrank="true")
    graph.node_attr.update(fontname="Helvetica", fontsize=11, shape="plain")
    graph.edge_attr.update(color=FAINT, arrowsize=0.7)
    numbers: dict[tuple[str, str], list[int]] = {}
    for number, conflict in enumerate(preview.conflicts, 1):
        for name in dict.fromkeys(conflict.types):
            numbers.setdefault(name, []).append(number)

    titles = {
        "left": f"left: {preview.left.name or 'no name'}",
        "result": f"result: {preview.result.name or 'no name'}" if preview.result else "refused",
        "right": f"right: {preview.right.name or 'no name'}",
    }
    for column, title in titles.items():
        graph.add_node(column, label=f'<<font point-size="14"><b>{_text(title)}</b></font>>')
    graph.add_edges_from([("left", "result"), ("result", "right")], style="invis")
    columns = {column: [column] for column in titles}
    boxes = {
        "left": _Boxes(preview.left),
        "result": _Boxes(preview.result or Manifest()),
        "right": _Boxes(preview.right),
    }
    for place, destination in enumerate(preview.types):
        target, its_numbers = f"result{place}", set()
        for side in SIDES:
            for index, name in enumerate(getattr(destination, side)):
                node, marks = f"{side}{place}_{index}", numbers.get((side, name), [])
                graph.add_node(node, label=boxes[side].label(name, COLOURS[side], marks))
                ends = (node, target) if side == "left" else (target, node)
                arrow = "forward" if side == "left" else "back"
                graph.add_edge(*ends, dir=arrow, color=ALARM if marks else FAINT)
                columns[side].append(node)
                its_numbers.update(marks)
        label = boxes["result"].label(destination.name, COLOURS["result"], sorted(its_numbers))
        graph.add_node(target, label=label)
        columns["result"].append(target)
    for column, nodes in columns.items():
        graph.add_subgraph(nodes, name=column, rank="same")
        graph.add_edges_from(pairwise(nodes), style="invis", weight=0)  # keeps their order
    if preview.conflicts:
        graph.graph_attr.update(label=_conflicts(preview), labelloc="b", fontsize=11)
    return str(graph.draw(format="svg", prog="dot").decode())


class _Boxes:
    """Draws one manifest's types, each with its key, properties and outgoing edges."""

    def __init__(self, manifest: Manifest) -> None:
        self.vertices = manifest.vertices
        self.edges: dict[str, list[str]] = {}
        for edge in manifest.edges:
            line = f"{edge.relation or ''} → {edge.target}"
            self.edges.setdefault(edge.source, []).append(line.strip())

    def label(self, name: str, colour: str, conflicts: Collection[int]) -> str:
        fill = ALARM_FILL if conflicts else colour
        rows = [f'<tr><td bgcolor="{fill}"><b>{_text(name)}</b></td></tr>']
        if vertex := self.vertices.get(name):
            others = [field for field in vertex.fields if field not in vertex.primary_fields]
            rows += [_row(f"key: {_key(vertex)}"), _row(", ".join(others), FAINT)]
            rows += map(_row, self.edges.get(name, ()))
        if conflicts:
            rows.append(_row("conflict " + ", ".join(map(str, conflicts)), ALARM))
        return _table(rows, ALARM if conflicts else FAINT)


def _key(vertex: Vertex) -> str:
    keys = [branch.fields for branch in vertex.branches] or [vertex.primary_fields]
    return ", else ".join(" + ".join(fields) for fields in keys)


def _conflicts(preview: Preview) -> str:
    rows = []
    for number, conflict in enumerate(preview.conflicts, 1):
        rows.append(_row(f"{number}. {conflict.kind}: {conflict.fault.message}", ALARM, 100))
        rows.append(_row(f"To settle it: {conflict.remedy}", width=100))
    return _table(rows, ALARM)


def _table(rows: Iterable[str], colour: str) -> str:
    style = f'border="1" color="{colour}" cellborder="0" cellspacing="0" cellpadding="4"'
    return f"<<table {style}>{''.join(rows)}</table>>"


def _row(text: str, colour: str = "black", width: int = 36) -> str:
    lines = "<br/>".join(map(_text, textwrap.wrap(text, width, break_on_hyphens=False)))
    cell = f'<td align="left" balign="left"><font color="{colour}">{lines}</font></td>'
    return f"<tr>{cell}</tr>" if lines else ""


def _text(text: str) -> str:
    """Text that Graphviz shows as it is. It reads markup, and escapes such as `\\N`."""
    return html.escape(printable(text)).replace("\\", "\\\\")
