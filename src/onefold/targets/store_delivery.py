"""What only a store can deliver: its records, its retired ids and its changes."""

from __future__ import annotations

import io
import json
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from onefold.files import Output
from onefold.targets import side_tables
from onefold.targets.delivery import Deliverable

if TYPE_CHECKING:
    import pyarrow as pa


class StoreDelivery(Deliverable):
    def records(self) -> pa.Table:
        """The vertex of each record: `type`, `id`, `resource`, `origin`, `row` and `key`."""
        with self._view() as view:
            return view.engine.arrow(side_tables.records(view).named())

    def export_records(
        self,
        output: Output,
        format: str | None = None,
        *,
        types: Collection[str] = (),
        raw: bool = False,
    ) -> None:
        """Write `records` as one file of JSON Lines, CSV or Parquet."""
        from onefold.targets.export import export_table

        with self._view() as view:
            export_table(view, side_tables.records(view, types), output, format, raw)

    def id_map(self, since: int | None = None) -> pa.Table:
        """`type`, `old_id` and today's `new_id` of each id that was retired after a commit.

        Without `since`, it is the ids that the last commit to move any retired.
        """
        with self._view() as view:
            return view.engine.arrow(side_tables.retired_ids(view, since).named())

    def export_id_map(
        self,
        output: Output,
        format: str | None = None,
        *,
        since: int | None = None,
        types: Collection[str] = (),
        raw: bool = False,
    ) -> None:
        """Write `id_map` as one file of JSON Lines, CSV or Parquet."""
        from onefold.targets.export import export_table

        with self._view() as view:
            export_table(view, side_tables.retired_ids(view, since, types), output, format, raw)

    def changes(self, since: int, *, types: Collection[str] = ()) -> list[dict[str, Any]]:
        """The export lines that differ from those of an earlier commit, each with its `change`."""
        lines = io.BytesIO()
        self.export_changes(lines, since, types=types)
        return list(map(json.loads, lines.getvalue().splitlines()))

    def export_changes(self, output: Output, since: int, *, types: Collection[str] = ()) -> int:
        """Write `changes` as JSON Lines, and return the commit that they lead to."""
        from onefold.targets.export import export_changes

        with self._view() as view:
            export_changes(view, since, types, output)
            return view.past.number
