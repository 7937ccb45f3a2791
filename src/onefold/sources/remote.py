"""Files at s3:// and https:// addresses. Each is copied to the scratch folder when it is read."""

from __future__ import annotations

import hashlib
import re
import shutil
import string
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO, Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from onefold.engine import Engine
from onefold.errors import Fault, SourceError, require
from onefold.manifest import Connector
from onefold.passwords import shown_uri
from onefold.sources.contents import BLOCK, partition_of
from onefold.sources.files import ScratchCopy
from onefold.sources.folders import fits, fixed_part, is_bookkeeping
from onefold.sources.reader import Reader, Source, refusal

_TIMEOUT_SECONDS = 60
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}


def is_remote(place: object) -> bool:
    return isinstance(place, str) and bool(re.match("(s3|https?)://", place, re.IGNORECASE))


@dataclass(frozen=True, eq=False)
class RemoteFile(Source):
    """Its name is its address without a user, a password or a query, which may hold a token."""

    address: str = field(repr=False)
    version: str | None = None
    """Its ETag when it was found, or else its time and size."""
    length: int | None = None

    @property
    def partition(self) -> dict[str, str]:
        return partition_of(self.name)

    @property
    def file_name(self) -> str:
        return self.name.rpartition("/")[2]

    def stamp(self) -> str | None:
        return self.version and f"etag:{self.version}"

    def digest(self) -> str | None:
        # A web server may give two files one ETag, so that alone does not tell a file that moved.
        return self.version and hashlib.sha256(f"{self.name} {self.version}".encode()).hexdigest()

    def is_empty(self) -> bool:
        return self.length == 0

    def open(self, engine: Engine, wanted: Collection[str] = ()) -> Reader:
        suffixes = "".join(PurePosixPath(self.file_name).suffixes[-2:])
        path = engine.scratch / (engine.name("download") + re.sub(r"[^\w.]", "_", suffixes)[-40:])
        with path.open("wb") as copy:
            self._download(copy)
        return ScratchCopy(self.name, self.options, path).open(engine, wanted)

    def _download(self, copy: IO[bytes]) -> None:
        if _is_s3(self.address):
            bucket, key = _bucket_and_key(self.address)
            with _s3(self.name) as client:
                answer = client.get_object(Bucket=bucket, Key=key, IfMatch=self.version)
                shutil.copyfileobj(answer["Body"], copy, BLOCK)
            return
        with _http(self.address) as answer:
            shutil.copyfileobj(answer, copy, BLOCK)
            if answer.length:  # the bytes that were promised and did not come
                raise refusal(self, "the download broke off; run again")


def remote_files(address: str, options: Connector, is_deep: bool = False) -> list[RemoteFile]:
    """The file at an address, or those of the folders that it names; `is_deep`, also below."""
    if _is_s3(address):
        return _s3_files(address, options, is_deep)
    if not urlsplit(address).path.endswith("/"):
        return [_web_file(address, options)]
    with _http(address) as answer:
        page = answer.read().decode(errors="replace")
    links = {urljoin(address, link) for link in re.findall(r"""href=["']([^"'?#]+)["']""", page)}
    inside = sorted(link for link in links if link.rpartition("/")[0] + "/" == address)
    chosen = (
        link for link in inside if re.search(options.regex or "", unquote(link[len(address) :]))
    )
    return [_web_file(link, options) for link in chosen if link != address]


def could_list(sub_path: str, name: str) -> bool:
    """Whether a source of this name is the file at `sub_path`, or would lie in its folders."""
    pattern = name_of(sub_path).rstrip("/")
    return name == pattern or fits(name.split("/")[:-1], pattern.split("/"))


def name_of(address: str) -> str:
    return address if _is_s3(address) else unquote(shown_uri(address))


def _is_s3(address: str) -> bool:
    return address.lower().startswith("s3:")


def _bucket_and_key(address: str) -> tuple[str, str]:
    bucket, _, key = address.partition("://")[2].partition("/")
    return bucket, key


def _s3_files(address: str, options: Connector, is_deep: bool) -> list[RemoteFile]:
    bucket, key = _bucket_and_key(address)
    pattern = [part for part in key.split("/") if part]
    fixed = fixed_part(pattern)
    with _s3(shown_uri(address)) as client:
        pages = client.get_paginator("list_objects_v2").paginate(
            Bucket=bucket, Prefix="/".join(fixed)
        )
        objects = [each for page in pages for each in page.get("Contents", ())]
    files = []
    for each in objects:
        *folders, name = parts = each["Key"].split("/")
        if folders[: len(fixed)] == fixed and (logs := _TABLE_LOGS.keys() & folders):
            problem = (
                f"holds a table of {_TABLE_LOGS[logs.pop()]}, with deleted rows among its files"
            )
            raise SourceError([Fault(f"{problem}; export it to plain Parquet", address)])
        is_inside = fits(folders, [*pattern, "**"] if is_deep else pattern)
        is_data = name and not any(map(is_bookkeeping, parts[len(fixed) :]))
        if each["Key"] == key or (is_inside and is_data):
            place = f"s3://{bucket}/{each['Key']}"
            files.append(RemoteFile(place, options, place, each["ETag"], each["Size"]))
    return [file for file in files if file.file_name]


def _web_file(address: str, options: Connector) -> RemoteFile:
    with _http(address) as answer:  # a signed address allows no HEAD; the body is not read
        headers, length = answer.headers, answer.length
    time = headers["Last-Modified"]
    version = headers["ETag"] or (time and f"{time} {length}")
    return RemoteFile(name_of(address), options, address, version, length)


@contextmanager
def _s3(name: str) -> Iterator[Any]:
    """The keys, the region and the endpoint come from where AWS's own tools find them."""
    failures = require("botocore.exceptions", "s3")
    boto3 = require("boto3", "s3")
    try:
        yield boto3.client("s3")
    except (failures.BotoCoreError, failures.ClientError) as error:
        raise SourceError([Fault(f"cannot read it: {error}", name)]) from None


@contextmanager
def _http(address: str) -> Iterator[Any]:
    import http.client
    import urllib.error
    import urllib.request

    parts, name = urlsplit(address), shown_uri(address)
    host, path = parts.netloc.rpartition("@")[2], quote(parts.path, safe=string.punctuation)
    bare = parts._replace(netloc=host, path=path).geturl()
    logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    if parts.username:
        logins.add_password(None, bare, unquote(parts.username), unquote(parts.password or ""))
    opener = urllib.request.build_opener(urllib.request.HTTPBasicAuthHandler(logins))
    try:
        with opener.open(bare, timeout=_TIMEOUT_SECONDS) as answer:
            yield answer
    except urllib.error.HTTPError as error:
        raise SourceError(
            [Fault(f"the server answered {error.code} {error.reason}", name)]
        ) from None
    except (
        urllib.error.URLError,
        http.client.HTTPException,
        ConnectionError,
        TimeoutError,
        ValueError,
    ) as error:
        reason = getattr(error, "reason", type(error).__name__)  # some errors quote the address
        raise SourceError([Fault(f"the download failed ({reason})", name)]) from None
