"""An entity's id as a graph's key.

A graph trims and normalises its keys, and refuses some. An id may be any text, so odd ones are
escaped. They start with `%_` then, and no other key holds a `%`.
"""

from __future__ import annotations

from urllib.parse import unquote

from onefold.engine.sql import case, literal, literals
from onefold.errors import ROUNDED_NUMBER
from onefold.manifest.schema import GENERAL_PLACEHOLDERS
from onefold.mapping.placeholders import PROGRAM_WORDS

FURTHER = "%%"
"""Stands between the key and the number of an entity's further record."""


def key_of(entity_id: str) -> str:
    words = literals(word.lower() for word in (*GENERAL_PLACEHOLDERS, *PROGRAM_WORDS))
    is_plain = f"""regexp_full_match({entity_id}, '[!-$&-~]+') AND NOT (
        lower({entity_id}) IN ({words})
            OR regexp_full_match({entity_id}, {literal(ROUNDED_NUMBER)}))"""
    return case([(is_plain, entity_id)], f"'%_' || url_encode({entity_id})")


def id_of(key: str) -> str:
    """The id that a key, or the name of one of its records, stands for."""
    return unquote(key.partition(FURTHER)[0].removeprefix("%_"))
