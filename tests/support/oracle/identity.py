"""Key text, digests, and the ids that a vertex type gives."""

import hashlib
import json
import unicodedata
from fnmatch import fnmatchcase
from itertools import product

PLACEHOLDERS = ["null", "\\N", "n/a", "#n/a"]
FUNNEL_PLACEHOLDERS = [*PLACEHOLDERS, "none", "unknown", "-"]


def is_empty(value):
    return value is None or value == ""


def key_text(value, placeholders=PLACEHOLDERS):
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if is_empty(value):
        return None
    text = value if isinstance(value, str) else json.dumps(value)
    text = unicodedata.normalize("NFC", text.strip())
    return None if text.casefold() in ["", *map(str.casefold, placeholders)] else text


def digest(branch=None, /, **fields):
    named = fields | ({"_branch": branch} if branch else {})
    return hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()


def rules_of(declared):
    """Each property's `keep` rule."""
    properties = [{"name": p} if isinstance(p, str) else p for p in declared.get("properties", [])]
    return {prop["name"]: prop.get("keep") for prop in properties}


class VertexType:
    def __init__(self, declared):
        self.declared = declared
        self.funnel = declared.get("identity_funnel", {})
        self.branches = self.funnel.get("branches", [])
        self.hashed = declared.get("hash_identity_properties", [])
        self.secondary = {s["name"]: s["fields"] for s in declared.get("secondary_identities", [])}
        in_branches = [name for branch in self.branches for name in branch["fields"]]
        self.primary = in_branches or self.hashed or declared.get("identity") or rules_of(declared)
        self.keys = [*self.primary, *(name for names in self.secondary.values() for name in names)]
        self.rules = dict.fromkeys(self.keys) | rules_of(declared)

    def clean(self, name, value):
        if name not in self.keys:
            return None if is_empty(value) else value
        usual = FUNNEL_PLACEHOLDERS if self.branches and name in self.primary else PLACEHOLDERS
        return key_text(value, self.declared.get("placeholders", usual))

    def identifiers(self, values):
        """The id that each branch would give, or None; other modes have one branch."""
        texts = {name: values.get(name) or "" for name in self.primary}
        if self.branches:
            return [self._fired(branch, texts) for branch in self.branches]
        if self.hashed:
            return [digest(**texts) if any(texts.values()) else None]
        parts = list(texts.values())
        whole = json.dumps(parts, ensure_ascii=False, separators=(",", ":"))
        return [(whole if len(parts) > 1 else parts[0]) if all(parts) else None]

    def carried(self, record):
        """Each branch's ids, where a record may hold lists and values that a branch ignores."""

        def texts(branch, name):
            value, junk = record.get(name), [each.casefold() for each in branch.get("ignore", [])]
            found = [self.clean(name, v) for v in (value if isinstance(value, list) else [value])]
            return {t for t in found if t and not any(fnmatchcase(t.casefold(), j) for j in junk)}

        return [
            [
                self._fired(branch, dict(zip(branch["fields"], each, strict=True)))
                for each in product(*(texts(branch, name) for name in branch["fields"]))
            ]
            for branch in self.branches
        ]

    def _fired(self, branch, texts):
        if not all(texts[name] for name in branch.get("when_all_present", branch["fields"])):
            return None
        label = branch["id"] if self.funnel.get("include_branch_id", True) else None
        return digest(label, **{name: texts[name] for name in branch["fields"]})
