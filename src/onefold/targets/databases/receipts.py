"""What a database keeps about the last push of each graph."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from onefold.targets.databases.address import TargetError
from onefold.targets.databases.marks import MARK, Tally
from onefold.targets.view import Elements

FORMAT = 1
_NO_ROWS = "(SELECT '' AS _id, '' AS _source, '' AS _target WHERE FALSE) AS elements"


@dataclass(frozen=True)
class ReceiptLine:
    """One kind of vertex or edge, as a push left it."""

    source: str
    target: str | None
    relation: str | None
    properties: dict[str, str]
    version: str
    """Empty until the push ends."""
    tally: Tally
    identity: tuple[str, ...]

    @property
    def emptied(self) -> Elements:
        """The same kind, with nothing in it."""
        return Elements(self.source, self.target, self.relation, _NO_ROWS, {}, 0, "")


@dataclass(frozen=True)
class Receipt:
    commit: str | None = None
    """None while a push is under way."""
    store: str = ""
    push: str = ""
    """A random name, by which a push notices that another has begun."""
    lines: dict[str, ReceiptLine] = field(default_factory=dict)
    """By the name of their kind."""

    @property
    def text(self) -> str:
        kinds = [vars(line) for line in self.lines.values()]
        return json.dumps(
            {"format": FORMAT, "store": self.store, "push": self.push, "kinds": kinds}
        )


def read_receipt(commit: str | None, text: str) -> Receipt:
    try:
        found = json.loads(text)
        if found["format"] > FORMAT:
            raise TargetError("a newer onefold pushed to this database; upgrade onefold")
        lines = [
            ReceiptLine(**kind | {key: tuple(kind.get(key, ())) for key in ("tally", "identity")})
            for kind in found["kinds"]
        ]
    except (ValueError, KeyError, TypeError):
        raise TargetError(
            f"the database's row in {MARK!r} is damaged; delete it, and push again"
        ) from None
    named = {line.emptied.name: line for line in lines}
    return Receipt(commit, found.get("store", ""), found.get("push", ""), named)
