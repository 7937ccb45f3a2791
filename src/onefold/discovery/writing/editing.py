"""Change a YAML file, and leave its comments, indentation and spellings as they are."""

from __future__ import annotations

import difflib
import io
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.reader import Reader
from ruamel.yaml.resolver import VersionedResolver

from onefold.errors import Fault, ManifestError
from onefold.files import writing_to
from onefold.manifest.document import dump_yaml


class _AsSpelt(VersionedResolver):
    """Every word is text. The library would write `TRUE` back as `true`, and `+1` as `1`."""

    @property
    def versioned_resolver(self) -> Any:
        return {"": [("tag:yaml.org,2002:null", re.compile("^$"))]}


class YamlEditor:
    def __init__(self, path: Path) -> None:
        self.path = path
        content = path.read_bytes()
        self._encoding = str(Reader(content).encoding)
        text = content.decode(self._encoding)
        self._mark = "\ufeff" if text.startswith("\ufeff") else ""
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        self._before = text.removeprefix("\ufeff").replace("\r\n", "\n")
        self._yaml = _yaml_like(self._before)
        self.root = self._unshared(self._yaml.load(self._before))

    def node(self, data: Any) -> Any:
        """New data, quoted and laid out as in a manifest that onefold writes."""
        return self._yaml.load(dump_yaml([[data]]))[0][0]

    def child(self, node: Any, *spellings: str | int) -> Any:
        """A mapping or a list that can be changed without changing another place."""
        keys = spellings if isinstance(node, list) else [key for key in spellings if key in node]
        return self._unshared(node[keys[0]]) if keys else None

    def _unshared(self, node: Any) -> Any:
        if isinstance(node, CommentedMap | CommentedSeq) and (node.anchor.value or "<<" in node):
            problem = "the part to patch has an anchor or '<<'; write it out in full, and try again"
            raise ManifestError([Fault(problem, str(self.path), node.lc.line + 1)])
        return node

    def text(self) -> str:
        text = io.StringIO()
        self._yaml.dump(self.root, text)
        return text.getvalue()

    def save(self) -> str:
        """Replace the file, and return the unified difference."""
        after, name = self.text(), str(self.path)
        with writing_to(self.path) as file:
            file.write((self._mark + after.replace("\n", self._line_end)).encode(self._encoding))
        old, new = (text.splitlines(keepends=True) for text in (self._before, after))
        return "".join(difflib.unified_diff(old, new, name, name))


def _yaml_like(text: str) -> YAML:
    """A reader and writer that indents as the text does."""
    yaml = YAML()
    yaml.Resolver, yaml.preserve_quotes, yaml.width = _AsSpelt, True, 4096
    yaml.explicit_start = bool(re.search(r"^---", text, re.MULTILINE))
    opening = r"^( *)\w+:(?: +#.*)?\n(?: *(?:#.*)?\n)*\1"
    nested = re.search(opening + r"( +)\w", text, re.MULTILINE)
    listed = re.search(opening + r"( *)(- +)", text, re.MULTILINE)
    offset, dash = (len(listed[2]), len(listed[3])) if listed else (2, 2)
    yaml.indent(mapping=len(nested[2]) if nested else 2, sequence=offset + dash, offset=offset)
    return yaml
