"""A database's URI, and how to speak of it without its password."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from onefold.errors import OnefoldError


class TargetError(OnefoldError):
    """A database cannot be reached, or a push to it is refused or cut short."""


@dataclass(frozen=True)
class Address:
    shown: str
    uri: str = field(repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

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
            reason = " ".join(self._hidden(str(error)).split())[:500]
            raise TargetError(f"cannot push to {self.shown}: {reason}") from None

    def _hidden(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text


def server_address(uri: str) -> Address:
    # Drivers would take a piece of an unescaped password for the host or the port, and show it.
    try:
        parts = urlsplit(uri)
        hosts = parts.netloc.rpartition("@")[2]
        has_ports = all(re.fullmatch(r"(\[.*]|[^:]*)(:\d*)?", host) for host in hosts.split(","))
        is_clear = has_ports and uri.count("@") == ("@" in parts.netloc) and "#" not in uri
    except ValueError:
        is_clear = False
    if not is_clear:
        raise TargetError(
            "cannot read the URI; write scheme://user:password@host:port/database, "
            "and percent-encode any of @ / ? # [ ] in a name or a password"
        )
    secrets = [parts.password, *re.findall(r"password=([^&]*)", parts.query)]
    return Address(f"{parts.scheme}://{hosts}{parts.path}", uri, tuple(filter(None, secrets)))
