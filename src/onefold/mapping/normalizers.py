"""Built-ins that give one spelling to a number, a phone number, a date or an e-mail address.

Each leaves an odd value as it is, so that it stays a key of its own and never joins another.
"""

from __future__ import annotations

from collections.abc import Sequence

from onefold.engine.layers import Layers
from onefold.engine.sql import case, literal, literals
from onefold.engine.values import Value
from onefold.mapping.functions import built_in

PHONE = r"\(?\+?[ (]*[0-9]([ ()./\x{a0}\x{2010}-\x{2015}-]*[0-9]){6,16}"

_NORTH_AMERICA = "1"  # its trunk prefix is the calling code itself
_ITALY = "39"  # its leading zero is part of the number


def _trimmed(q: Layers, value: Value) -> str:
    return q.let(f"nullif(strip({value.text}), '')")


def plain_number(x: str) -> str:
    """A decimal numeral without leading zeros, or zeros at the end of its fraction."""
    whole = f"coalesce(nullif(regexp_extract({x}, '^-?0*([0-9]*)', 1), ''), '0')"
    fraction = f"regexp_extract({x}, '[.][0-9]*[1-9]')"
    sign = f"regexp_extract({x}, '^-?')"
    # Most values need no pattern at all.
    is_plain = f"{x} >= ':' OR ({x} >= '1' AND NOT (ends_with({x}, '0') AND contains({x}, '.')))"
    is_numeral = f"regexp_full_match({x}, '-?([0-9]+|[0-9]*[.][0-9]+)')"
    return case([(is_plain, x), (is_numeral, f"{sign} || {whole} || {fraction}")], x)


@built_in(lists="each item")
def normalized_number(q: Layers, value: Value) -> Value:
    return Value(plain_number(_trimmed(q, value)))


@built_in(lists="each item")
def normalized_phone(q: Layers, value: Value, country_code: int | str | None = None) -> Value:
    given = _trimmed(q, value)
    # A spreadsheet guards a number with an apostrophe, or takes it for a fraction.
    is_marked = f"starts_with({given}, '''') OR ends_with({given}, '.0')"
    unmarked = rf"regexp_replace({given}, '^''?(\+?[0-9]+)\.0$|^''', '\1')"
    x = q.let(case([(is_marked, unmarked)], given))
    digits = q.let(f"regexp_replace({x}, '[^0-9]', '', 'g')")
    abroad = f"regexp_replace(replace({x}, '(0)', ''), '[^0-9]', '', 'g')"
    spellings = [
        (f"NOT regexp_full_match({x}, {literal(PHONE)})", given),
        (f"contains({x}, '+')", abroad),
    ]
    if country_code is None:
        return Value(case(spellings, digits))
    code = str(country_code)
    trunk = {_NORTH_AMERICA: "1?", _ITALY: ""}.get(code, "0?")
    national = f"{literal(code)} || regexp_extract({digits}, '^{trunk}(.*)', 1)"
    spellings.append((f"starts_with({digits}, '00')", f"substring({abroad}, 3)"))
    return Value(case(spellings, national))


@built_in(lists="each item")
def normalized_email(q: Layers, value: Value) -> Value:
    """Dots and `+tags` stay, since only some providers ignore them. Without `@` it is nothing."""
    x = q.let(f"lower_text({_trimmed(q, value)})")
    is_wrapped = f"ends_with({x}, '>') OR starts_with({x}, 'mailto:')"
    named = rf"regexp_replace({x}, '^[^<>]*< *([^<> ]+) *>$', '\1')"
    bare = q.let(case([(is_wrapped, f"regexp_replace({named}, '^mailto: *', '')")], x))
    return Value(case([(f"regexp_matches({bare}, '.@.')", bare)]))


@built_in(lists="each item")
def normalized_date(q: Layers, value: Value, formats: Sequence[str]) -> Value:
    x = _trimmed(q, value)
    moment = q.let(f"parse_time({x}, [{literals(formats)}])")
    # %Y would read 01/02/03 as the year 3.
    standard = case([(f"year({moment}) >= 1000", f"replace(time_text({moment}), 'T00:00:00', '')")])
    return Value(f"coalesce({standard}, {x})")
