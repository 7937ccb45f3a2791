"""The ways to read a column: as loose text, and perhaps exactly, bare, as phones or as dates.

A view is loose on purpose. It shortlists, and `normalisation` then finds how little is needed.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from onefold.discovery.profiling.shapes import GUARD, SEPARATORS, ColumnShape, filled
from onefold.discovery.reading.extracts import ExtractColumn
from onefold.engine.layers import Layers
from onefold.engine.sql import case, literal
from onefold.engine.values import Value
from onefold.mapping.normalizers import normalized_date, plain_number

PHONE_TAIL = 8
"""The last digits of a phone number are the same however it is dialled."""

ViewKind = Literal["text", "exact", "bare", "phone", "date"]


@dataclass(frozen=True, eq=False)
class ColumnView:
    number: int
    column: ExtractColumn
    shape: ColumnShape
    kind: ViewKind
    formats: tuple[str, ...] = ()

    @property
    def hashed(self) -> str:
        """Its column in its resource's table of hashes."""
        return f"h{self.number}"

    def text(self, q: Layers, cell: str = "") -> str:
        """What it makes of its column, or of another `cell`."""
        x = cell or self.column.sql
        if not self.shape.is_clean:
            x = filled(q, x)
        if self.shape.is_guarded:
            x = q.let(f"ltrim({x}, {literal(GUARD)})")
        if self.kind == "exact":
            return x
        if self.kind == "date":
            return normalized_date(q, Value(x), self.formats).text
        if self.kind == "phone":
            return f"nullif(right(regexp_replace({x}, '[^0-9]', '', 'g'), {PHONE_TAIL}), '')"
        if self.kind == "bare":
            return f"nullif(lower(regexp_replace({x}, {literal(SEPARATORS)}, '', 'g')), '')"
        # By way of upper case, so that the sharp s and the final sigma meet their capitals.
        wide = f"replace(lower(upper(nfc({x}))), 'ß', 'ss')"
        return plain_number(q.let(case([(f"is_ascii({x})", f"lower({x})")], wide)))


def views_of(shapes: Mapping[ExtractColumn, ColumnShape]) -> list[ColumnView]:
    has_phones = any(shape.is_phone and not shape.date_readings for shape in shapes.values())
    has_groups = any(shape.is_grouped and not shape.date_readings for shape in shapes.values())
    views: list[ColumnView] = []
    for column, shape in shapes.items():
        views.append(ColumnView(len(views), column, shape, "text"))
        if shape.is_cased:
            views.append(ColumnView(len(views), column, shape, "exact"))
        is_code = shape.is_grouped or (
            shape.is_coded and not shape.is_number and not shape.is_email
        )
        if has_groups and is_code and not shape.date_readings:
            views.append(ColumnView(len(views), column, shape, "bare"))
        for formats in shape.date_readings:
            views.append(ColumnView(len(views), column, shape, "date", formats))
        if has_phones and not shape.date_readings and (shape.is_phone or shape.is_digits):
            views.append(ColumnView(len(views), column, shape, "phone"))
    return views
