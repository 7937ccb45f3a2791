"""What a merge has to say: where each type goes, its notes, and its conflicts."""

from __future__ import annotations

import io
from dataclasses import dataclass, replace
from typing import Any

from ruamel.yaml import YAML

from onefold.errors import Fault, FaultsError
from onefold.manifest import Manifest
from onefold.manifest.document import plain
from onefold.union.merge_file import SideName

TypeName = tuple[SideName, str]


@dataclass(frozen=True)
class Declaration:
    """A value to set in the merge file, at a path of keys and list positions."""

    path: tuple[str | int, ...]
    value: Any

    def __str__(self) -> str:
        data = self.value
        for key in reversed(self.path):
            if isinstance(key, int):
                break  # a conflict about one equivalence already points at its line
            data = {key: data}
        yaml, text = YAML(typ="safe", pure=True), io.StringIO()
        yaml.default_flow_style, yaml.width = True, 2**20
        yaml.representer.sort_base_mapping_type_on_output = False
        yaml.dump(plain(data), text)
        return f"`{text.getvalue().strip()[1:-1]}`"


def declare(path: str, value: Any) -> Declaration:
    return Declaration(tuple(path.split(".")), value)


@dataclass(frozen=True)
class Conflict:
    """A reason to refuse the merge."""

    kind: str
    fault: Fault
    remedy: str
    types: tuple[TypeName, ...] = ()
    repair: Declaration | None = None
    """The declaration that settles it with no guess about the data, if there is one."""

    def as_fault(self) -> Fault:
        message = f"{self.kind}: {self.fault.message}\n    to settle it: {self.remedy}"
        return replace(self.fault, message=message)


@dataclass(frozen=True)
class Note:
    """Something that the merge decided, and that its user may want to know."""

    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


@dataclass(frozen=True)
class Destination:
    """One name of the result, and the names that go into it."""

    name: str
    left: tuple[str, ...]
    right: tuple[str, ...]
    via: str


@dataclass(frozen=True)
class Preview:
    """All that a merge would do. `result` is None if there are conflicts."""

    left: Manifest
    right: Manifest
    types: tuple[Destination, ...]
    relations: tuple[Destination, ...]
    notes: tuple[Note, ...]
    conflicts: tuple[Conflict, ...]
    result: Manifest | None

    def manifest(self) -> Manifest:
        """The result; a `MergeError` lists all the conflicts."""
        if self.result is None:
            raise MergeError([conflict.as_fault() for conflict in self.conflicts])
        return self.result


class MergeError(FaultsError):
    """Two manifests cannot be combined as they are."""
