"""Entity ids, and the signatures that tie them to a dataset."""

from __future__ import annotations

import re

_is_signature = re.compile(r"\.[0-9a-fA-F]{40}").fullmatch


def unsigned(entity_id: str) -> str:
    """An id without its signature. Any other dot is part of the id."""
    if "." in entity_id and len(entity_id) > 41 and _is_signature(entity_id[-41:]):
        return entity_id[:-41]
    return entity_id
