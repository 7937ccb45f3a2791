"""The part of the page that tells of one vertex type."""

from __future__ import annotations

from onefold.errors import counted
from onefold.report.figures import TypeFigures, dropped_count
from onefold.report.markup import Content, Html, data, tag
from onefold.report.prospects import Prospect
from onefold.report.widgets import MOST_ROWS, bar, card, example_list, note, rest, table, tallies

_COLOURS = 5


def type_section(figures: TypeFigures, anchor: str) -> Html:
    counts = figures.counts
    records = sum(source.records for source in figures.sources)
    outcome = f"{counted(records, 'record')} → {_vertices(counts['vertices'])}"
    cards = [_sources(figures)] if records else []
    if counts["vertices"]:
        cards += [_overlaps(figures)] if len(figures.sources) > 1 else []
        cards.append(_sizes(figures))
    if figures.largest:
        cards.append(card("Largest vertices", example_list(figures.largest), kind="largest"))
    cards += [_prospect(prospect, counts["vertices"]) for prospect in figures.prospects]
    if "joins" in counts:
        refused = _refused(counts["contested"], counts["refused_sets"])
        summary = note(f"Links made {counted(counts['joins'], 'join')}, and left {refused}.")
        cards.append(
            card("Refused joins", summary, example_list(figures.refusals), kind="refusals")
        )
    if figures.losses:
        lost = tallies(
            dropped=dropped_count(counts),
            unresolved=counts["unresolved"],
            ambiguous=counts.get("ambiguous", 0),
        )
        summary = note(", ".join(lost), ".")
        cards.append(
            card("Records without a vertex", summary, example_list(figures.losses), kind="losses")
        )
    heading = tag("h2", data(figures.vertex.name), " ", tag("small", outcome))
    return tag("section", heading, tag("div", cards, class_="cards"), id=anchor)


def _vertices(count: int) -> str:
    return counted(count, "vertex", "vertices")


def _refused(contested: int, sets: int) -> str:
    return f"{counted(contested, 'contested value')} and {counted(sets, 'refused set')}"


def _sources(figures: TypeFigures) -> Html:
    sources = figures.sources
    names = [branch.id for branch in figures.vertex.branches] or ["keyed"]
    columns = [
        (name, f"c{i % _COLOURS}", [source.keyed[i] for source in sources])
        for i, name in enumerate(names)
    ]
    others = [
        ("find", "attached", [source.attached for source in sources]),
        ("no vertex", "lost", [source.lost for source in sources]),
    ]
    columns += [(name, colour, amounts) for name, colour, amounts in others if any(amounts)]
    rows: list[list[Content]] = [
        [
            data(source.name),
            bar(((colour, amounts[i]) for _, colour, amounts in columns), sources[0].records),
            source.records,
            *(amounts[i] for _, _, amounts in columns),
            source.vertices,
            source.shared,
        ]
        for i, source in enumerate(sources[:MOST_ROWS])
    ]
    if len(sources) > 1:
        totals = [sum(amounts) for _, _, amounts in columns]
        rows.append([tag("b", "All"), None, sum(totals), *totals, figures.counts["vertices"], None])
    legend = [(tag("i", class_=f"dot {colour}"), data(name)) for name, colour, _ in columns]
    return card(
        "Records by source and branch",
        table(["Source", None, "Records", *legend, "Vertices", "Of those, shared"], rows),
        rest(len(sources) - MOST_ROWS, "source"),
        kind="sources",
    )


def _shares(heading: str, counts: list[tuple[Content, int]], vertices: int) -> Html:
    rows: list[list[Content]] = [
        [label, bar([("c0", count)], vertices), count] for label, count in counts
    ]
    return table([heading, None, "Vertices"], rows)


def _overlaps(figures: TypeFigures) -> Html:
    def label(names: list[str]) -> Content:
        chips = [(tag("span", data(name), class_="chip"), " ") for name in names[:MOST_ROWS]]
        more = f"and {len(names) - MOST_ROWS:,} more" if len(names) > MOST_ROWS else None
        return chips, "alone" if len(names) == 1 else more

    vertices = figures.counts["vertices"]
    counts = [(label(names), count) for names, count in figures.overlaps]
    if others := vertices - sum(count for _, count in counts):
        counts.append(("other combinations", others))
    return card("Overlap of the sources", _shares("Known to", counts, vertices), kind="overlaps")


def _sizes(figures: TypeFigures) -> Html:
    shares = _shares("Records", list(figures.sizes.items()), figures.counts["vertices"])
    return card("Sizes of the vertices", shares, kind="sizes")


def _prospect(prospect: Prospect, vertices: int) -> Html:
    sentences = ["It would join nothing."]
    if prospect.joined:
        sentences = [f"It would join {_vertices(prospect.joined)} into {prospect.into:,}."]
    if prospect.split:
        sentences.append(f"It would split {_vertices(prospect.split)} that a later branch links.")
    if prospect.vertices != vertices:
        sentences.append(f"There would be {_vertices(prospect.vertices)}, not {vertices:,}.")
    if prospect.contested or prospect.refused_sets:
        refused = _refused(prospect.contested, prospect.refused_sets)
        sentences.append(f"The type would have {refused}.")
    changes = [
        (
            " and " if i else None,
            tag("code", f"{prospect.setting}: {value}".lower()),
            " on ",
            data(branch),
        )
        for i, (branch, value) in enumerate(prospect.values.items())
    ]
    return card(
        ["What ", changes, " would do"],
        note(" ".join(sentences)),
        example_list([*prospect.joins, *prospect.refusals]),
        kind="prospect" if prospect.setting == "link" else "limits",
    )
