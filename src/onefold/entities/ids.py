"""Entity ids, and the signatures that tie them to a dataset."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from hashlib import sha1

_is_signature = re.compile(r"\.[0-9a-fA-F]{40}").fullmatch
_HEX_DIGITS = b"0123456789abcdefABCDEF"


def unsigned(entity_id: str) -> str:
    """An id without its signature. Any other dot is part of the id."""
    if "." in entity_id and len(entity_id) > 41 and _is_signature(entity_id[-41:]):
        return entity_id[:-41]
    return entity_id


def all_unsigned(ids: list[str]) -> list[str]:
    """`unsigned` for many ids: quick where none is signed, or all are."""
    if "." not in "".join(ids):
        return ids
    ends = "".join([one[-41:] for one in ids if len(one) > 41]).encode()
    dots = b"." * len(ids)
    if len(ends) == 41 * len(ids) and ends[::41] == dots == ends.translate(None, _HEX_DIGITS):
        return [one[:-41] for one in ids]
    return list(map(unsigned, ids))


class Signer:
    """Signs ids with HMAC-SHA1. Hashing the key only once makes it twice as fast as `hmac`."""

    def __init__(self, dataset: str) -> None:
        self._dataset = dataset
        key = dataset.encode()
        key = (sha1(key).digest() if len(key) > 64 else key).ljust(64, b"\0")
        self._inner = sha1(bytes(byte ^ 0x36 for byte in key))
        self._outer = sha1(bytes(byte ^ 0x5C for byte in key))

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Signer, (self._dataset,)  # a hash in progress cannot be sent to a worker

    def sign(self, ids: Iterable[str | None]) -> Iterator[str | None]:
        """Each id with this dataset's signature. The ids have none yet."""
        new_inner, new_outer = self._inner.copy, self._outer.copy
        for plain in ids:
            if plain:
                inner, outer = new_inner(), new_outer()
                inner.update(plain.encode())
                outer.update(inner.digest())
            yield plain and f"{plain}.{outer.hexdigest()}"
