"""Functions from modules that the user has allowed. They run on Arrow batches."""

from __future__ import annotations

import hashlib
import importlib
import json
import sys
from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime
from decimal import Decimal
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import all_of, case, literal
from onefold.engine.values import Kind, Value, either, json_value
from onefold.errors import OnefoldError, unknown
from onefold.mapping.fields import Applied
from onefold.mapping.functions import compile_call
from onefold.sources import to_json

if TYPE_CHECKING:
    import pyarrow as pa

_READERS: dict[int, Callable[[str], Any]] = {
    Kind.TEXT: str,
    Kind.FLOAT: float,
    Kind.DECIMAL: Decimal,
    Kind.DATE: date.fromisoformat,
    Kind.TIMESTAMP: datetime.fromisoformat,
    Kind.INSTANT: datetime.fromisoformat,
}
_LOADED: dict[str, str] = {}
"""By name, the digest of each module's source when it was imported."""


def _source_digest(module: ModuleType) -> str:
    file = Path(getattr(module, "__file__", None) or "")
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""


def _forget_namesake(name: str) -> None:
    """Python would reuse a module of this name that lay beside another manifest."""
    package = name.partition(".")[0]
    found = PathFinder.find_spec(package)
    if found and found.origin != getattr(sys.modules.get(package), "__file__", found.origin):
        for loaded in [each for each in sys.modules if each.partition(".")[0] == package]:
            del sys.modules[loaded]


class UserFunctions:
    def __init__(self, allowed: Collection[str], folder: Path) -> None:
        self._allowed = [allowed] if isinstance(allowed, str) else allowed
        self._folder = folder

    def module(self, name: str) -> ModuleType:
        if name not in self._allowed:
            raise OnefoldError(
                f"the manifest calls the Python module {name!r}, which could do anything; "
                f"if you trust it, pass --allow-module {name}"
            )
        sys.path.append(str(self._folder.absolute()))
        try:
            if name in _LOADED:
                _forget_namesake(name)
            module = importlib.import_module(name)
            # A long-lived process must not run old code under a new fingerprint.
            if _LOADED.setdefault(name, _source_digest(module)) != _source_digest(module):
                module = importlib.reload(module)
                _LOADED[name] = _source_digest(module)
            return module
        except Exception as error:
            raise OnefoldError(f"cannot import the module {name!r}: {error!r}") from error
        finally:
            sys.path.remove(str(self._folder.absolute()))

    def fingerprint(self, name: str) -> str:
        """Changes with the module's own source."""
        return _source_digest(self.module(name))

    def compile(
        self,
        engine: Engine,
        q: Layers,
        call: Applied,
        arguments: Sequence[Value],
        on_lists: bool = True,
    ) -> tuple[list[Value], list[tuple[str, str]]]:
        """The outputs and failures of any call, as `compile_call` gives them for a built-in."""
        if call.built_in:
            return compile_call(q, call.built_in, arguments, json.loads(call.params), on_lists)
        module = self.module(call.module or "")
        function = getattr(module, call.function, None)
        if not callable(function):
            names = [name for name, value in vars(module).items() if callable(value)]
            raise OnefoldError(unknown(f"function of {call.module!r}", call.function, names))
        on_batches = _on_batches(function, json.loads(call.params))
        name = engine.function(on_batches, 2 * len(arguments), module)
        cells = ", ".join(f"{v.text}, CAST({v.kind_sql} AS VARCHAR)" for v in arguments)
        filled = all_of(f"{value.text} IS NOT NULL" for value in arguments)
        answer = q.let(case([(filled, f"{name}({cells})")]))
        results = q.let(case([(f"starts_with({answer}, '[')", f"json_items({answer})")]))
        outputs = [json_value(q.let(f"{results}[{i + 1}]")) for i in range(call.outputs)]
        text = Value(f"nullif(substring({answer}, 2), '')")
        outputs[0] = either(f"starts_with({answer}, '=')", text, outputs[0])
        message = f"{literal(f'{call.module}.{call.function} raised ')} || json_text({answer})"
        return outputs, [(f"starts_with({answer}, '\"')", message)]


def _argument(text: str, kind: str) -> Any:
    return _READERS.get(int(kind), json.loads)(text)


def _on_batches(function: Callable[..., Any], params: dict[str, Any]) -> Callable[..., pa.Array]:
    """An answer is `=` and one text, a JSON list of outputs, or an exception as a JSON string."""

    def typed(*cells: str, **given: Any) -> Any:
        return function(*map(_argument, cells[::2], cells[1::2]), **given)

    def answer(call: Callable[..., Any], cells: tuple[str, ...]) -> str:
        try:
            result = call(*cells, **params)
            if type(result) is str and (result.isascii() or result.encode()):
                return "=" + result
            outputs = to_json(result)
            outputs = outputs if isinstance(result, list | tuple) else f"[{outputs}]"
            if "\\ud" in outputs:  # half a character is no text
                json.dumps(json.loads(outputs), ensure_ascii=False).encode()
            return outputs
        except Exception as error:  # noqa: BLE001  any failure of the user's code is a bad row
            return to_json(ascii(error))

    def run(*columns: pa.Array) -> pa.Array:
        import pyarrow as pa

        is_text = all(kinds.unique().to_pylist() == [f"{Kind.TEXT:d}"] for kinds in columns[1::2])
        call, read = (function, columns[::2]) if is_text else (typed, columns)
        rows = list(zip(*(column.to_numpy(zero_copy_only=False) for column in read), strict=True))
        answers = {cells: answer(call, cells) for cells in dict.fromkeys(rows)}
        return pa.array(list(map(answers.get, rows)), pa.string())

    return run
