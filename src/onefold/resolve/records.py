"""One vertex type's fragments, each with the key and the identifiers that it carries."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import case, column, union_all, with_steps
from onefold.engine.values import Kind, Value
from onefold.manifest import Vertex
from onefold.mapping.placeholders import unless_placeholder
from onefold.resolve import keys
from onefold.resolve.fragments import Fragments
from onefold.store import Part

PLACE = ("_seq", "_origin", "_name", "_resource", "_row", "_at", "_width")
_FEW_CELLS = 300_000


@dataclass(frozen=True)
class Carried:
    """SQL for what a record carries of one identifier. Values are spelt as keys are."""

    has_value: str
    key: str
    """The value that would key the record, where it `has_value`."""
    values: str | None = None
    """The list of all, if the identifier's fields hold lists."""

    @property
    def value(self) -> str:
        return case([(self.has_value, self.key)])


@dataclass(frozen=True, eq=False)
class Records:
    """Queries here have the columns of `PLACE`, and each field's text and kind.

    Key fields hold key text. `_own_key` and `_branch` are what the funnel gave the record, and
    are NULL if it is dropped. The records with one `_own_key` are a *group*.
    """

    fragments: Fragments
    vertex: Vertex
    taken_out: str | None = None
    """A table of the `_seq` that decisions took out, with the `_unshared` values that do not
    count for them, and a `_mark` to tell them by."""
    lists: tuple[str, ...] | None = None
    """The key fields to read as lists, if the fragments are not to be asked."""
    only: str | None = None
    """A table that stands for `keyed`, with the records of just some vertices."""
    _kept: dict[object, str] = dataclasses.field(default_factory=dict, init=False)

    @property
    def engine(self) -> Engine:
        return self.fragments.engine

    def parts(self, *uses: str) -> list[Part]:
        return self.fragments.of_vertex(self.vertex.name, *uses or ["write"])

    @property
    def cells(self) -> int:
        """About how many values the type's fragments hold."""
        return sum(part.cells for part in self.parts("write", "find", "lookup"))

    @cached_property
    def listed(self) -> tuple[str, ...]:
        """The key fields in which some record has a list."""
        if self.lists is not None:
            return self.lists
        with_kinds = {field for part in self.parts() for field in part.shape.with_kinds}
        fields = [field for field in self.vertex.list_fields if field in with_kinds]
        if not fields:
            return ()
        tests = ", ".join(f"bool_or({_is_list(field)})" for field in fields)
        stored = self.fragments.stored(self.parts(), fields)
        found = self.engine.row(with_steps({"stored": stored}, f"SELECT {tests} FROM stored"))
        return tuple(field for field, has_lists in zip(fields, found, strict=True) if has_lists)

    def columns(self, fields: Iterable[str] = ()) -> list[str]:
        """Those of `keyed`, but for `_branch` and `_own_key`."""
        names = dict.fromkeys([*self.vertex.fields, *fields])
        return [
            *PLACE,
            *(column(name, prefix) for name in names for prefix in "vk"),
            *(column(name, "items") for name in self.listed),
            *(each.values for each in self.identifiers() if each.values),
            *(["_unshared"] if self.taken_out else []),
        ]

    def keyed(self, parts: Sequence[Part] | None = None, match: Sequence[str] = ()) -> str:
        """Fragments before links; by default those that write. `match` are further key fields."""
        if parts is None and self.only:
            return f"SELECT * FROM {self.only}"
        parts = self.parts() if parts is None else parts
        fields = dict.fromkeys([*self.vertex.fields, *match])
        if sum(part.cells for part in parts) > _FEW_CELLS and not self.listed:
            return self.keying(self.fragments.select(parts, fields), parts, match)
        # Few rows take less time to keep than to plan for at each use, and lists to work out.
        purpose = tuple(parts), frozenset(match) - set(self.vertex.key_fields)
        if purpose not in self._kept:
            query = self.keying(self.fragments.select(parts, fields), parts, match)
            self._kept[purpose] = self.engine.table("keyed", query)
        return f"SELECT * FROM {self._kept[purpose]}"

    def keying(self, rows: str, parts: Sequence[Part] = (), match: Sequence[str] = ()) -> str:
        """`keyed`, for any rows like those of `Fragments.select`. `parts` tell of their padding."""
        if self.taken_out:
            joined = f"SELECT * FROM unjoined LEFT JOIN {self.taken_out} USING (_seq)"
            rows = with_steps({"unjoined": rows}, joined)
        layers = Layers(rows)
        computed = self._computed(layers, parts, match)
        return layers.query({name: name for name in self.columns(match)} | computed)

    def rekeyed(self, later: Records) -> str | None:
        """Each record's `_own_key`, and its `_later_key` by other rules, from one scan.

        None unless both have the very same records.
        """
        parts, ours, theirs = self.parts(), self.fragments, later.fragments
        if (
            any(each.taken_out or each.only for each in (self, later))
            or parts != later.parts()
            or ours.row_keys(parts) != theirs.row_keys(parts)
            or [each.id for each in ours.origins] != [each.id for each in theirs.origins]
        ):
            return None
        fields = dict.fromkeys([*self.vertex.key_fields, *later.vertex.key_fields])
        layers = Layers(ours.select(parts, fields))
        was, now = (each._computed(layers, parts)["_own_key"] for each in (self, later))
        return layers.query({"_own_key": was, "_later_key": now})

    def _computed(
        self, layers: Layers, parts: Sequence[Part], match: Sequence[str] = ()
    ) -> dict[str, str]:
        """The columns of `keyed` that are not the fragments' own."""
        computed: dict[str, str] = {}
        for field in dict.fromkeys([*self.vertex.key_fields, *match]):
            computed |= self._key_columns(layers, field, parts)

        identifiers = self._identifiers(lambda name: computed.get(name, name))
        for number, each in enumerate(identifiers):
            if each.values:
                computed[f"values_{number}"] = layers.let(each.values, f"values {number}")
                identifiers[number] = _of_list(computed[f"values_{number}"])
        numbers = [(each.has_value, str(i)) for i, each in enumerate(identifiers)]
        if self.taken_out:
            numbers.append(("_mark IS NOT NULL", str(len(identifiers) - 1)))
        branch = layers.let(f"CAST({case(numbers)} AS INTEGER)", "branch")
        own_keys = [(f"{branch} = {i}", each.key) for i, each in enumerate(identifiers)]
        if self.taken_out:
            is_alone = " AND NOT ".join(["_mark IS NOT NULL", *(i.has_value for i in identifiers)])
            own_keys.insert(0, (is_alone, keys.lone_key(self.vertex, identifiers[0].key, "_mark")))
        return computed | {"_branch": branch, "_own_key": layers.let(case(own_keys), "own key")}

    def _key_columns(self, layers: Layers, field: str, parts: Sequence[Part]) -> dict[str, str]:
        """A key field's text, and if it holds lists, their items."""
        vertex, raw = self.vertex, column(field)
        filled = partial(
            unless_placeholder,
            placeholders=vertex.placeholders_of(field),
            ignored=vertex.ignored(field),
        )
        is_clean = self.fragments.has_key_text and field in vertex.key_fields
        text = raw
        if not is_clean:
            text = layers.let(filled(self._cleaned(layers, field, parts)), field)
        if field not in self.listed:
            return {raw: text}
        items = f"list_transform(json_items({raw}), lambda j: json_text(j))"
        # A step each, since a macro's text is repeated at each use of its argument.
        for step in () if is_clean else ("strip_marks(t)", "nfc(t)", filled("t")):
            items = f"list_transform({items}, lambda t: {step})"
        items = case([(_is_list(field), items)], f"[{text}]")
        items = f"first_of_each(list_filter({items}, lambda t: t IS NOT NULL))"
        items = layers.let(items, f"{field} items")
        as_json = case([(f"len({items}) > 0", f"CAST(to_json({items}) AS VARCHAR)")])
        return {raw: case([(_is_list(field), as_json)], text), column(field, "items"): items}

    def _cleaned(self, layers: Layers, field: str, parts: Sequence[Part]) -> str:
        """Without padding, and in NFC."""
        raw, shapes = column(field), [part.shape for part in parts]
        if shapes and all(field in s.plain or field not in s.fields for s in shapes):
            return raw
        # The ids of format 1 were made with invisible marks in them.
        strip = "strip" if self.fragments.commit.format == 1 else "strip_marks"
        stripped = layers.let(f"{strip}({raw})", f"{field} stripped")
        return layers.let(f"nfc({stripped})", f"{field} composed")

    def identifiers(self) -> list[Carried]:
        """Over the columns of `keyed`: one for each branch, or without a funnel, the key."""
        found = enumerate(self._identifiers(lambda name: name))
        return [_of_list(f"values_{number}") if each.values else each for number, each in found]

    def secondary(self, fields: Sequence[str]) -> Carried:
        """Over the columns of `keyed`: what a record carries of a secondary identity."""
        return self._carried(fields, fields, partial(keys.natural_key, fields), lambda name: name)

    def carried(
        self, rows: str, columns: Sequence[str], identifiers: Iterable[tuple[int, Carried]]
    ) -> str:
        """Some `columns` of a relation's rows, with each `_value` of each `_identifier`."""
        kept, queries = "".join(f"{name}, " for name in columns), []
        for number, each in identifiers:
            head = f"SELECT {kept}{number} AS _identifier"
            if each.values:
                items = self.engine.items(rows, columns, each.values)
                queries.append(f"{head}, _item AS _value FROM ({items})")
            else:
                queries.append(f"{head}, {each.key} AS _value\nFROM {rows} WHERE {each.has_value}")
        return union_all(queries)

    def _identifiers(self, sql_of: Callable[[str], str]) -> list[Carried]:
        vertex = self.vertex
        found = [
            self._carried(b.fields, b.required, partial(keys.branch_key, vertex, b), sql_of)
            for b in vertex.branches
        ]
        texts = {field: sql_of(column(field)) for field in vertex.primary_fields}
        found = found or [Carried(*keys.sole_key(vertex, texts))]
        return list(map(_unless_unshared, found)) if self.taken_out else found

    def _carried(
        self,
        fields: Sequence[str],
        required: Sequence[str],
        spell: Callable[[keys.Texts], str],
        sql_of: Callable[[str], str],
    ) -> Carried:
        texts = {field: sql_of(column(field)) for field in fields}
        listed = [field for field in fields if field in self.listed]
        if not listed:
            return Carried(keys.is_complete(required, texts), spell(texts))
        texts |= {field: f"item_{place}" for place, field in enumerate(listed)}
        values = f"[{case([(keys.is_complete(required, texts), spell(texts))])}]"
        for field in listed:  # every combination, with an empty list as one empty item
            items = sql_of(column(field, "items"))
            items = case([(f"len({items}) > 0", items)], "[CAST(NULL AS VARCHAR)]")
            values = f"flatten(list_transform({items}, lambda {texts[field]}: {values}))"
        return _of_list(f"list_filter({values}, lambda v: v IS NOT NULL)")


def _is_list(field: str) -> str:
    return Value(column(field), column(field, "k")).is_a(Kind.LIST)


def _of_list(values: str) -> Carried:
    by_digest = f"list_sort(list_transform({values}, lambda v: concat(sha256(v), v)))"
    least = case([(f"len({values}) = 1", f"{values}[1]")], f"substring({by_digest}[1], 65)")
    return Carried(f"len({values}) > 0", least, values)


def _unless_unshared(carried: Carried) -> Carried:
    def counts(value: str) -> str:
        return f"(_unshared IS NULL OR NOT list_contains(_unshared, {value}))"

    if carried.values:
        return _of_list(f"list_filter({carried.values}, lambda v: {counts('v')})")
    return Carried(f"({carried.has_value} AND {counts(carried.key)})", carried.key)
