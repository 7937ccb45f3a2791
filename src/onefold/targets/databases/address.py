"""A database's URI, and how to speak of it without its password."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from onefold.errors import OnefoldError
from onefold.passwords import UNCLEAR_URI, is_clear_uri, shown_uri, without_password


class TargetError(OnefoldError):
    """A database cannot be reached, or a push to it is refused or cut short."""


@dataclass(frozen=True)
class Address:
    shown: str
    uri: str = field(repr=False)

    @property
    def parts(self) -> SplitResult:
        return urlsplit(self.uri)

    @property
    def database(self) -> str:
        return unquote(self.parts.path.removeprefix("/"))

    @contextmanager
    def reporting(self, *errors: type[Exception]) -> Iterator[None]:
        """Turn a driver's errors into plain messages."""
        try:
            yield
        except errors as error:
            reason = without_password(str(error), self.uri)[:500]
            raise TargetError(f"cannot push to {self.shown}: {reason}") from None


def server_address(uri: str) -> Address:
    if not is_clear_uri(uri):
        raise TargetError(UNCLEAR_URI)
    return Address(shown_uri(uri), uri)
