"""From a dataset's name to its table, and back."""

from __future__ import annotations

import re
from urllib.parse import quote, unquote

from onefold.errors import StoreError, require


def slug(text: str) -> str:
    """Lowercase words joined by underscores, as followthemoney-store spells table names."""
    if not (text.isascii() and text.isprintable()):
        return str(require("normality", "ftm").slugify(text, sep="_") or "")
    return "_".join(re.findall("[a-z0-9]+", re.sub("[$^`]", "", text.lower())))


def table_name(prefix: str, dataset: str) -> str:
    if not slug(dataset):
        raise StoreError(f"the dataset name {dataset!r} needs a letter or a digit")
    return slug(f"{prefix} {dataset}")


def label(dataset: str) -> str:
    """The comment by which a table remembers its dataset's name. Other tools never see it."""
    return f"onefold dataset: {quote(dataset, safe='')}"


def labelled(comment: str | None) -> str | None:
    """The name in a comment, if onefold made the table."""
    match = re.search(r"onefold dataset: (\S+)", comment or "")
    return unquote(match[1]) if match else None
