"""Number formats that make a code of a number, as 00000-0000 and "C-"0000 do."""

from __future__ import annotations

import re

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|([-+/() :A-DF-Z])|([0#])')
_DIGIT = "\0"


def code_template(number_format: str) -> str | None:
    """The format as a template for `as_code`; None if it shows an amount or a time."""
    section = number_format.partition(";")[0]
    tokens = list(_TOKEN.finditer(section))
    digits = "".join(token[4] or "" for token in tokens)
    if "".join(token[0] for token in tokens) != section or not re.fullmatch("00+", digits):
        return None
    return "".join(_DIGIT if token[4] else "".join(token.groups("")) for token in tokens)


def as_code(number: int, template: str) -> str:
    """As a spreadsheet shows it: the first place takes the digits for which there is no other."""
    first, *texts = template.split(_DIGIT)
    digits = f"{number:0{len(texts)}}"
    spare = len(digits) - len(texts)
    return first + digits[:spare] + "".join(map(str.__add__, digits[spare:], texts))
