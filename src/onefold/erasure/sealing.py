"""The rows that the file of erasures gains for some records."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from onefold.engine import Engine
from onefold.engine.sql import literal, literals, parquet, union_all, with_steps
from onefold.erasure import digests
from onefold.erasure.versions import all_parts, versions, with_record_keys
from onefold.resolve import Records
from onefold.store import Draft, tiers
from onefold.store.seals import sealed


@dataclass(frozen=True)
class Sealing:
    records: Records
    gone: str
    """A table of the records, as `versions` gives them."""
    beside: Callable[[Sequence[str]], list[str]] = lambda match: []
    """For a secondary identity or (), queries for further `_value` and whether each `is_gone`."""

    def queries(self) -> list[str]:
        records, vertex = self.records, self.records.vertex
        own = [
            f"SELECT {digests.of_content(records)} AS seal FROM {self.gone}",
            self._of_identifiers(),
        ]
        if records.fragments.row_keys(records.parts()):
            own.append(self._of_primary_keys())
        found: dict[tuple[str, ...], str] = {(): union_all(own)}
        spelt = [branch.fields for branch in vertex.branches] or [vertex.primary_fields]
        spelt += [part.shape.source.match for part in all_parts(records)]
        for fields in dict.fromkeys(tuple(each) for each in spelt if each):
            found[fields] = self._of_spellings(fields)
        return [
            f"SELECT seal, {literal(vertex.name)} AS type, {literal(json.dumps(fields))} AS fields"
            f" FROM ({query})"
            for fields, query in found.items()
        ]

    def _values(self, match: Sequence[str]) -> dict[str, str]:
        """Steps for each `_value` that these records `had`, and each that `others` carry."""
        records, is_gone = self.records, f"_seq IN (SELECT _seq FROM {self.gone})"
        identifiers = list(
            enumerate([records.secondary(match)] if match else records.identifiers())
        )
        theirs = versions(records, all_parts(records), match, is_gone)
        beside = union_all(
            ["SELECT '' AS _value, TRUE AS is_gone WHERE FALSE", *self.beside(match)]
        )
        return {
            "beside": beside,
            "carried": records.carried(theirs, [], identifiers),
            "had": "SELECT _value FROM carried UNION SELECT _value FROM beside WHERE is_gone",
            "keyed": records.keyed(match=match),
            "staying": f"SELECT * FROM keyed WHERE _branch IS NOT NULL AND NOT {is_gone}",
            "kept": records.carried("staying", [], identifiers),
            "others": """
                SELECT _value FROM kept UNION ALL SELECT _value FROM beside WHERE NOT is_gone""",
        }

    def _of_identifiers(self) -> str:
        shared = "SELECT _value FROM others SEMI JOIN had USING (_value)"
        query = (
            f"SELECT {digests.of_identifier(self.records)} FROM had ANTI JOIN shared USING (_value)"
        )
        return with_steps(self._values(()) | {"shared": shared}, query)

    def _of_spellings(self, fields: Sequence[str]) -> str:
        records, loose = self.records, digests.LOOSE
        spelt = digests.spellings(records, fields)
        steps = self._values(fields)
        # The others' values that are theirs too, or would be if they were tidied.
        alike = f"SELECT DISTINCT _value FROM others WHERE {loose} IN (SELECT {loose} FROM had)"
        steps |= {
            "alike": f"SELECT * FROM {records.engine.table('alike', with_steps(steps, alike))}",
            "sole": "SELECT _value FROM had ANTI JOIN alike USING (_value)",
            "ways": f"SELECT DISTINCT _resource, recipe FROM {digests.recipes(records, fields)}",
        }
        query = f"""
            SELECT {spelt["exact"]} AS seal FROM sole
            UNION ALL
            SELECT unnest([{spelt["loose"]}, {spelt["unchanged"]}])
            FROM sole CROSS JOIN ways
            WHERE {loose} NOT IN (SELECT {loose} FROM alike)
            UNION ALL
            SELECT unnest([{literals(sorted(digests.ways(records, fields)))}])"""
        return with_steps(steps, query)

    def _of_primary_keys(self) -> str:
        """A key keeps a record out only if no version of its row makes another record.

        An order may change hands, and so may a desk.
        """
        records, fragments = self.records, self.records.fragments
        staying = [f"SELECT _origin, _row FROM written ANTI JOIN {self.gone} USING (_seq)"]
        for name in fragments.manifest.vertices:
            if name != records.vertex.name:
                stored = fragments.stored(fragments.of_vertex(name, "write"), ())
                staying.append(f"SELECT _origin, _row FROM ({stored})")
        steps = {
            "theirs": with_record_keys(records, self.gone),
            "keyed_rows": "SELECT * FROM theirs WHERE _record_key IS NOT NULL",
            "written": fragments.stored(records.parts(), ()),
            "staying": union_all(staying),
            "others": f"""
                SELECT _resource, _record_key FROM staying
                JOIN ({fragments.primary_keys()}) USING (_origin, _row)
                JOIN {fragments.numbering} USING (_origin)""",
        }
        query = f"""
            SELECT {sealed(fragments.commit, "row", "_resource", "_record_key")} FROM keyed_rows
            UNION ALL
            SELECT {digests.of_primary_key(records)}
            FROM keyed_rows ANTI JOIN others USING (_resource, _record_key)"""
        return with_steps(steps, query)


def with_seals(engine: Engine, draft: Draft, erased: str | None, queries: Sequence[str]) -> str:
    """A file of erasures, with the rows of an earlier one and of some queries."""
    earlier = [f"SELECT * FROM {parquet([draft.path(erased)])}"] if erased else []
    query = "SELECT DISTINCT * FROM seals WHERE seal IS NOT NULL ORDER BY seal"
    steps = {"seals": union_all([*earlier, *queries])}
    return tiers.written(engine, draft, with_steps(steps, query)).file
