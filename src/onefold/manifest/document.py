"""YAML 1.2 as data that remembers its lines and how its scalars were spelt."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.resolver import VersionedResolver

from onefold.errors import Fault, ManifestError
from onefold.files import StrPath

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 100
MAX_NODES = 1_000_000  # with aliases written out

_TAG = "tag:yaml.org,2002:"


class Located(dict[str, Any]):
    """A mapping that knows its file, its line and the line of each key."""

    def __init__(self, file: str | None, line: int | None) -> None:
        self.file = file
        self.line = line
        self.lines: dict[str, int] = {}

    def fault(self, message: str, key: str | None = None) -> Fault:
        return Fault(message, self.file, self.lines.get(key or "", self.line))

    def like(self, data: dict[str, Any]) -> Located:
        """Other data at this place."""
        copy = Located(self.file, self.line)
        copy.update(data)
        copy.lines = dict(self.lines)
        return copy


class Spelt(str):
    """An unquoted number or boolean. As a name it is its spelling, so `007` is not `7`."""

    value: bool | int | float


def plain(data: Any) -> Any:
    """The same data in Python's own types, with numbers and booleans as such."""
    if isinstance(data, dict):
        return {key: plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [plain(item) for item in data]
    return data.value if isinstance(data, Spelt) else data


def read_yaml(path: StrPath) -> Any:
    """A file's data, made of `Located`, list, str, `Spelt` and None."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ManifestError([Fault(f"cannot be read: {error.strerror}", str(path))]) from error
    if len(content) > MAX_BYTES:
        raise ManifestError([Fault("is larger than the limit of 16 MiB", str(path))])
    return parse_yaml(content, str(path))


def parse_yaml(content: str | bytes, file: str | None = None) -> Any:
    yaml = YAML(typ="safe", pure=True)
    try:
        root = yaml.compose(content)
        return None if root is None else _Builder(yaml, file).build(root, 0)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        if "'\\t'" in problem:
            problem += "; indent with spaces"
        if hasattr(error, "encoding"):
            problem += "; save the file as UTF-8"
        fault = Fault(f"is not valid YAML: {problem}", file, mark and mark.line + 1)
    except RecursionError:
        fault = Fault(f"is nested deeper than the limit of {MAX_DEPTH} levels", file)
    except (AssertionError, OverflowError, ValueError) as error:  # bad directives and escapes
        fault = Fault(f"is not valid YAML: {error}", file)
    raise ManifestError([fault])


class _Builder:
    def __init__(self, yaml: YAML, file: str | None) -> None:
        self.constructor = yaml.constructor
        self.file = file
        self.nodes = 0

    def refuse(self, message: str, node: Node) -> ManifestError:
        return ManifestError([Fault(message, self.file, node.start_mark.line + 1)])

    def build(self, node: Node, depth: int) -> Any:
        self.nodes += 1
        if depth > MAX_DEPTH:
            raise RecursionError
        if self.nodes > MAX_NODES:
            raise self.refuse(f"aliases expand past the limit of {MAX_NODES:,} values", node)
        if not str(node.tag).startswith(_TAG) or "python/" in str(node.tag):
            raise self.refuse(f"the tag {node.tag} is not supported; quote the value", node)
        if isinstance(node, MappingNode):
            return self.mapping(node, depth)
        if isinstance(node, SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        return self.scalar(node)

    def scalar(self, node: Node) -> str | None:
        kind = str(node.tag).removeprefix(_TAG)
        if kind == "null":
            return None
        if kind in ("bool", "int", "float"):
            spelt = Spelt(node.value)
            try:
                spelt.value = self.constructor.construct_object(node)
            except (KeyError, IndexError, ValueError):
                return str(node.value)
            return spelt
        # YAML may spell one character as a pair of escapes, as JSON does.
        return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16")

    def mapping(self, node: MappingNode, depth: int) -> Located:
        mapping = Located(self.file, node.start_mark.line + 1)
        inherited: list[Any] = []
        for key_node, value_node in node.value:
            key, value = key_node.value, self.build(value_node, depth + 1)
            if not isinstance(key, str):
                raise self.refuse("a key must be text; quote it", key_node)
            if key_node.tag == f"{_TAG}merge":
                inherited += value if isinstance(value, list) else [value]
            elif key in mapping:
                raise self.refuse(f"{key!r} is also set on line {mapping.lines[key]}", key_node)
            else:
                mapping[key] = value
                mapping.lines[key] = key_node.start_mark.line + 1
        for parent in inherited:
            if not isinstance(parent, dict):
                raise self.refuse("'<<' takes mappings", node)
            mapping.update({key: value for key, value in parent.items() if key not in mapping})
        return mapping


def _is_flat(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_flat, value.values()))
    if isinstance(value, list | tuple):
        return not any(isinstance(item, dict) for item in value)
    return True


def dump_yaml(data: Any) -> str:
    """Readable YAML: what is short and flat stands on one line."""
    from ruamel.yaml.comments import CommentedMap, CommentedSeq
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString

    older = VersionedResolver(version=(1, 1))

    def is_misread(value: Any) -> bool:
        """Whether readers of YAML 1.1 would take a text for something else, as `no` or `1:30`."""
        if not isinstance(value, str):
            return False
        return bool(older.resolve(ScalarNode, value, (True, False)) != f"{_TAG}str")

    def styled(value: Any, depth: int) -> Any:
        node: Any
        if isinstance(value, dict):
            node = CommentedMap((styled(k, 0), styled(v, depth + 1)) for k, v in value.items())
        elif isinstance(value, list | tuple):
            node = CommentedSeq(styled(item, depth + 1) for item in value)
        else:
            return DoubleQuotedScalarString(value) if is_misread(value) else value
        if depth > 1 and _is_flat(value) and len(repr(value).replace("'", "")) <= 90 - 2 * depth:
            node.fa.set_flow_style()
        return node

    yaml = YAML()
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar(f"{_TAG}null", "null")
    )
    text = io.StringIO()
    yaml.dump(styled(plain(data), 0), text)
    return text.getvalue()
