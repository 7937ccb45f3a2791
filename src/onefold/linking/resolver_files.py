"""nomenklatura's resolver files: judgements on pairs of ids."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from onefold.errors import Fault, SourceError
from onefold.files import StrPath

_ADVICE = "A resolver file is what `nk dump-resolver` writes, as JSON Lines or, in a .csv, as CSV."


class PairJudgement(msgspec.Struct, frozen=True, gc=False):
    """The fields are the CSV's columns, in the order of the items of a JSON line."""

    target: str
    source: str
    judgement: Literal["positive", "negative", "unsure", "no_judgement"]
    score: float | None = None
    user: str | None = None
    created_at: str | None = None


class _JudgementLine(PairJudgement, array_like=True, frozen=True):
    pass


def read_resolver(path: StrPath) -> list[PairJudgement]:
    """The judgements that stand, oldest first."""
    judgements: list[PairJudgement] = []
    number = 0
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        try:
            if _is_csv(path):
                for number, row in enumerate(csv.DictReader(file), 2):  # noqa: B007
                    if not row.get("deleted_at"):
                        filled = {name: cell for name, cell in row.items() if name and cell}
                        judgements.append(msgspec.convert(filled, PairJudgement, strict=False))
            else:
                for number, line in enumerate(file, 1):  # noqa: B007
                    if line.strip():
                        judgements.append(msgspec.json.decode(line, type=_JudgementLine))
        except UnicodeDecodeError:
            raise SourceError([Fault("is not UTF-8", str(path))], _ADVICE) from None
        except (msgspec.DecodeError, csv.Error) as error:
            raise SourceError([Fault(str(error), str(path), number)], _ADVICE) from None
    # A later judgement of a pair takes the place of an earlier one.
    latest = {frozenset((one.target, one.source)): one for one in judgements}
    return list(latest.values())


def resolver_text(
    path: StrPath,
    kept: Sequence[PairJudgement],
    positive: Iterable[tuple[str, str]],
    negative: Iterable[tuple[str, str]],
) -> bytes:
    """For the file at `path`: judgements as they were read, and then new ones on pairs of ids."""
    signed = (None, "onefold", datetime.now(UTC).replace(tzinfo=None).isoformat())
    rows = [
        *map(msgspec.structs.astuple, kept),
        *((*pair, "positive", *signed) for pair in positive),
        *((*pair, "negative", *signed) for pair in negative),
    ]
    if not _is_csv(path):
        return msgspec.json.Encoder().encode_lines(rows)
    text, header = io.StringIO(), (*PairJudgement.__struct_fields__, "deleted_at")
    csv.writer(text).writerows([header, *((*row, None) for row in rows)])
    return text.getvalue().encode()


def _is_csv(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".csv"
