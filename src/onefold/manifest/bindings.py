"""Where each resource's records come from."""

from __future__ import annotations

import re
from typing import Annotated, ClassVar, Literal

from onefold.manifest.model import Model
from onefold.manifest.values import Name, Names, Texts, between


def text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"unknown encoding {name!r}; try utf-8, utf-16 or windows-1252") from None
    return name


def _pattern(regex: str) -> str:
    try:
        re.compile(regex)
    except (re.error, OverflowError) as error:
        raise ValueError(f"{regex!r} is not a regular expression ({error})") from None
    return regex


def _one_character(delimiter: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t"}.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise ValueError("write one character other than a quote or a line break")
    return delimiter


def _folder_pattern(sub_path: str) -> str:
    if any("**" in part and part != "**" for part in re.split(r"[/\\]", sub_path)):
        raise ValueError("'**' stands for whole folders, as in 'out/**'; 'regex' picks the files")
    if re.match(r"\w+://[^/]*@", sub_path):
        raise ValueError("the store would keep this address's password; give it with --input")
    return sub_path


def _mark(character: str) -> str:
    if len(character) > 1 or not character.isascii() or character.isspace() or character.isalnum():
        raise ValueError('write one punctuation mark, or "" for none')
    return character


def _date_layout(layout: str) -> str:
    if not re.fullmatch(r"([^%\0]|%[aAbBdmyYHIMSfpz%])*", layout) or not re.search("%[yY]", layout):
        raise ValueError(f"{layout!r} is not a pattern such as '%d/%m/%Y %H:%M'")
    return layout


Encoding = Annotated[str, text_encoding]


class Connector(Model):
    """Files in a folder, or a table in a database."""

    spellings: ClassVar = {"table": "table_name", "schema": "schema_name"}

    name: Name | None = None
    resource_name: Name | None = None

    regex: Annotated[str, _pattern] | None = None
    sub_path: Annotated[str, _folder_pattern] = "."
    rotated: bool = False
    format: Literal["csv", "tsv", "json", "jsonl", "parquet", "excel"] | None = None
    delimiter: Annotated[str, _one_character] | None = None
    quote: Annotated[str, _mark] | None = None
    escape: Annotated[str, _mark] | None = None
    columns: Names = ()
    null_values: Texts = ()
    encoding: Encoding | None = None
    sheet: Name | None = None
    skip_rows: Annotated[int, between(0, 2**31 - 1)] = 0
    skip_footer: Annotated[int, between(0, 10_000)] | None = None
    short_rows: bool = False
    records: str | None = None
    decimal: Literal[".", ","] | None = None
    date_format: Annotated[str, _date_layout] | None = None

    table_name: Name | None = None
    schema_name: Name | None = None
    cursor: Name | None = None
    row_security: bool = False

    def check(self) -> None:
        if self.regex is not None and self.cursor:
            raise ValueError("'cursor' is for a table; a file that has grown needs none")
        if self.table_name and self.rotated:
            raise ValueError("'rotated' is for files, and this connector names a table")
        marks = [mark for mark in (self.delimiter, self.quote, self.escape) if mark]
        if self.delimiter and marks.count(self.delimiter) > 1:
            raise ValueError("'quote' and 'escape' must differ from 'delimiter'")


class ResourceConnector(Model):
    resource: Name
    connector: Name


class ConnectorConnection(Model):
    """Names the connection, supplied at run time, that a table connector uses."""

    connector: Name
    conn_proxy: Name


class Bindings(Model):
    connectors: tuple[Connector, ...] = ()
    resource_connector: tuple[ResourceConnector, ...] = ()
    connector_connection: tuple[ConnectorConnection, ...] = ()
    conn_proxy: Name | None = None
    """The connection of the connectors that `connector_connection` does not list."""

    def connectors_of(self, resource: str) -> tuple[Connector, ...]:
        named = {pair.connector for pair in self.resource_connector if pair.resource == resource}
        return tuple(c for c in self.connectors if c.resource_name == resource or c.name in named)

    def connection_of(self, connector: Connector) -> str | None:
        proxies = (c.conn_proxy for c in self.connector_connection if c.connector == connector.name)
        return next(proxies, self.conn_proxy)
