"""Speak of a URI, and of a driver's failure with it, without its password."""

from __future__ import annotations

import re
from urllib.parse import unquote, urlsplit

UNCLEAR_URI = (
    "cannot read the URI; write scheme://user:password@host:port/database, "
    "and percent-encode any of @ / ? # [ ] % in a name or a password"
)


def is_clear_uri(uri: str) -> bool:
    """Whether its password can be told from the rest. Refuse one that is not with `UNCLEAR_URI`.

    Drivers would take a piece of an unescaped password for the host or the port, and show it.
    """
    try:
        parts = urlsplit(uri)
    except ValueError:
        return False
    hosts = parts.netloc.rpartition("@")[2].split(",")
    has_ports = all(re.fullmatch(r"(\[.*]|[^:]*)(:\d*)?", host) for host in hosts)
    has_one_user = uri.count("@") == (1 if "@" in parts.netloc else 0)
    return has_ports and has_one_user and "#" not in uri


def shown_uri(uri: str) -> str:
    """The URI without its user, its password and its options, which may hold a token."""
    return re.sub(r"//.*@", "//", uri, flags=re.DOTALL).partition("?")[0]


def without_password(message: str, uri: str) -> str:
    """A driver's message on one line, with `***` for each password of a clear URI."""
    parts = urlsplit(uri)
    passwords = [parts.password, *re.findall(r"password=([^&]*)", parts.query)]
    for password in filter(None, passwords):
        message = message.replace(password, "***").replace(unquote(password), "***")
    return " ".join(message.split())
