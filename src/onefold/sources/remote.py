"""Files at s3:// and https:// addresses. Each is copied to the scratch folder when it is read."""

from __future__ import annotations

import hashlib
import re
import shutil
import string
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePath, PurePosixPath
from typing import IO, Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from onefold.engine import Engine
from onefold.errors import Fault, SourceError, require
from onefold.manifest import Connector
from onefold.passwords import shown_uri
from onefold.sources.contents import BLOCK, partition_of
from onefold.sources.files import ScratchCopy
from onefold.sources.folders import fits, fixed_part, is_bookkeeping
from onefold.sources.lakes import refuse_part_of_a_table
from onefold.sources.reader import Reader, Source, refusal

_TIMEOUT_SECONDS = 60


def is_remote(place: object) -> bool:
    return isinstance(place, str) and bool(re.match("(s3|https?)://", place, re.IGNORECASE))


@dataclass(frozen=True, eq=False)
class RemoteFile(Source):
    """Its name is its address without a user, a password or a query, which may hold a token."""

    address: str = field(repr=False)
    version: str | None = None
    """Its ETag when it was found, or else its time and size."""
    length: int | None = None
    bucket: _Bucket | None = None

    @property
    def partition(self) -> dict[str, str]:
        return partition_of(self.name)

    def stamp(self) -> str | None:
        return self.version and f"etag:{self.version}"

    def digest_and_size(self) -> tuple[str | None, None]:
        # A web server may give two files one ETag, so that alone does not tell a file that moved.
        named = f"{self.name} {self.version}".encode()
        return self.version and hashlib.sha256(named).hexdigest(), None

    def is_empty(self) -> bool:
        return self.length == 0

    def open(self, engine: Engine, wanted: Collection[str] = ()) -> Reader:
        suffixes = "".join(PurePosixPath(self.name).suffixes[-2:])
        path = engine.scratch / (engine.name("download") + re.sub(r"[^\w.]", "_", suffixes)[-40:])
        with path.open("wb") as copy:
            self._download(copy)
        file = ScratchCopy(self.name, self.options, path)
        if self.bucket and file.format == "parquet":
            refuse_part_of_a_table(self, PurePosixPath(_key_of(self.address)), self.bucket.holds)
        return file.open(engine, wanted)

    def _download(self, copy: IO[bytes]) -> None:
        if self.bucket:
            self.bucket.download(self, copy)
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


def _key_of(address: str) -> str:
    return address.partition("://")[2].partition("/")[2]


class _Bucket:
    """The keys, the region and the endpoint come from where AWS's own tools find them."""

    def __init__(self, address: str) -> None:
        self.name = address.partition("://")[2].partition("/")[0]
        self._failures = require("botocore.exceptions", "s3")
        with self.reporting(shown_uri(address)):
            self._client = require("boto3", "s3").client("s3")
        self.holds = cache(self._holds)

    def objects(self, prefix: str) -> Iterator[dict[str, Any]]:
        pages = self._client.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=self.name, Prefix=prefix):
            yield from page.get("Contents", ())

    def download(self, file: RemoteFile, copy: IO[bytes]) -> None:
        with self.reporting(file.name):
            key = _key_of(file.address)
            answer = self._client.get_object(Bucket=self.name, Key=key, IfMatch=file.version)
            shutil.copyfileobj(answer["Body"], copy, BLOCK)

    @contextmanager
    def reporting(self, place: str) -> Iterator[None]:
        try:
            yield
        except (self._failures.BotoCoreError, self._failures.ClientError) as error:
            raise SourceError([Fault(f"cannot read it: {error}", place)]) from None

    def _holds(self, folder: PurePath, ending: str) -> bool:
        # A policy may let a user list only the folder that they were given.
        with self.reporting(f"s3://{self.name}/{folder}"), suppress(self._failures.ClientError):
            return any(each["Key"].endswith(ending) for each in self.objects(f"{folder}/"))
        return False


def _s3_files(address: str, options: Connector, is_deep: bool) -> list[RemoteFile]:
    bucket, key = _Bucket(address), _key_of(address)
    pattern = [part for part in key.split("/") if part]
    fixed = fixed_part(pattern)
    with bucket.reporting(shown_uri(address)):
        objects = list(bucket.objects("/".join(fixed)))
    files = []
    for each in objects:
        *folders, name = parts = each["Key"].split("/")
        is_inside = fits(folders, [*pattern, "**"] if is_deep else pattern)
        is_data = is_inside and not any(map(is_bookkeeping, parts[len(fixed) :]))
        if name and (is_data or each["Key"] == key):
            place = f"s3://{bucket.name}/{each['Key']}"
            files.append(RemoteFile(place, options, place, each["ETag"], each["Size"], bucket))
    return files


def _web_file(address: str, options: Connector) -> RemoteFile:
    with _http(address) as answer:  # a signed address allows no HEAD; the body is not read
        headers, length = answer.headers, answer.length
    time = headers["Last-Modified"]
    version = headers["ETag"] or (time and f"{time} {length}")
    return RemoteFile(name_of(address), options, address, version, length)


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
