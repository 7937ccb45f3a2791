"""The built-in functions in plain Python, as the oracle for their SQL."""

import re
import unicodedata
from datetime import datetime


def normalized_key(value, strip_chars=None, strip_prefix=None, casefold=True):
    text = str(value).strip(strip_chars).removeprefix(strip_prefix or "")
    return (text.casefold() if casefold else text) or None


def gated_normalized_key(gate, value, prefix, **options):
    return normalized_key(value, **options) if str(gate).startswith(prefix) else None


def affix_gated_key(value, prefix="", suffix="", strip_chars=None, casefold=True):
    pattern = f"{re.escape(prefix)}(.+){re.escape(suffix)}"
    found = re.fullmatch(pattern, str(value).strip(strip_chars), re.DOTALL)
    return found and (found[1].casefold() if casefold else found[1])


def tagged_key(value, tag, sep=":"):
    text = str(value).strip()
    if text.casefold() in ("", "null", "\\n", "n/a", "#n/a"):
        return None
    return f"{tag}{sep}{text}" if tag else text


def normalize_label(value):
    text = unicodedata.normalize("NFKC", str(value)).casefold()
    return " ".join(re.sub(r"[\W_]", " ", text).split()) or None


def split_keep_part(value, sep="/", keep=-1):
    parts = value.split(sep)
    return sep.join(parts[i] for i in keep) if isinstance(keep, list) else parts[keep]


def remove_prefix(value, prefix):
    return value.removeprefix(prefix)


def remove_suffix(value, suffix):
    return value.removesuffix(suffix)


def try_int(value):
    try:
        return int(value)
    except ValueError:
        return value


def round_str(value, ndigits=None):
    return round(float(value), ndigits)


def parse_date_standard(value):
    return datetime.strptime(value, "%Y-%m-%d").timetuple()[:3]


def parse_date_conf(value):
    return datetime.strptime(value, "%Y%m%d").timetuple()[:3]


def split(value, sep=","):
    return [part.strip() for part in str(value).split(sep) if part.strip()] or None


def regex_replace(value, pattern, replacement=""):
    return re.sub(pattern, replacement, str(value), flags=re.ASCII)


def regex_extract(value, pattern):
    found = re.search(pattern, str(value), re.ASCII)
    return found and found[min(1, found.re.groups)]
