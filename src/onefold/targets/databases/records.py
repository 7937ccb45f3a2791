"""What a database records of each graph that was pushed to it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass

from onefold.targets.databases.address import TargetError
from onefold.targets.databases.target import MARK, Tally
from onefold.targets.view import Elements

FORMAT = 1
_NO_ROWS = "(SELECT '' AS _id, '' AS _source, '' AS _target WHERE FALSE) AS elements"


@dataclass(frozen=True)
class Entry:
    """One kind of vertex or edge, as a push left it."""

    source: str
    target: str | None
    relation: str | None
    properties: dict[str, str]
    version: str
    """Empty until the push ends."""
    tally: Tally

    @property
    def emptied(self) -> Elements:
        """The same kind, with nothing in it."""
        return Elements(self.source, self.target, self.relation, _NO_ROWS, {}, 0, "")


def to_text(entries: Iterable[Entry]) -> str:
    return json.dumps({"format": FORMAT, "kinds": [vars(entry) for entry in entries]})


def from_text(text: str) -> dict[str, Entry]:
    try:
        record = json.loads(text)
        if record["format"] > FORMAT:
            raise TargetError("a newer onefold pushed to this database; upgrade onefold")
        entries = [Entry(**kind | {"tally": tuple(kind["tally"])}) for kind in record["kinds"]]
    except (ValueError, KeyError, TypeError):
        raise TargetError(
            f"the database's record in {MARK!r} is damaged; delete it, and push again"
        ) from None
    return {entry.emptied.name: entry for entry in entries}
