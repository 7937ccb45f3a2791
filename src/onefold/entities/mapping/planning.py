"""Check a mapping against the schemata, with all its faults at once, and plan its queries."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from onefold.entities.lattice import EntitySchema, schemata
from onefold.entities.mapping.model import DatasetMapping, EntityMapping, PropertyMapping, Query
from onefold.entities.mapping.plan import EntityPlan, FilterPlan, PropertyPlan, QueryPlan
from onefold.errors import Fault, ManifestError, OnefoldError, listing, unknown
from onefold.manifest.document import Spelt
from onefold.manifest.findings import Findings

_PLACEHOLDER = re.compile(r"\{\{([^(){}]*)\}\}")


def plan_queries(
    document: Any, path: Path, dataset: str | None, needs_source: bool
) -> list[tuple[Query, QueryPlan]]:
    """Each query of a mapping file, with its plan. `dataset` replaces the datasets' names."""
    findings = Findings(str(path))
    if not isinstance(document, dict) or not document:
        problem = "a mapping starts with a dataset's name, which holds 'query' or 'queries'"
        raise ManifestError([Fault(problem, str(path))])
    if dataset and not (dataset.strip() and dataset.isprintable()):
        raise OnefoldError(f"{dataset!r} is no dataset name; it must be visible text")
    planned = []
    for name, data in document.items():
        mapping = findings.read(DatasetMapping, data)
        queries = (*mapping.queries, *mapping.query)
        if not queries and not findings.faults:
            findings.add(mapping, None, f"the dataset {name!r} needs 'query' or 'queries'")
        for query in queries:
            if needs_source:
                _check_source(query, findings)
            plan = _plan_query((dataset or name).strip(), query, findings)
            if needs_source and query.database:  # its rows are filtered as its tables are joined
                plan = replace(plan, filters=())
            planned.append((query, plan))
    findings.refuse_if_any()
    return planned


def _check_source(query: Query, findings: Findings) -> None:
    aliases = [table.alias or table.table for table in (*query.table, *query.tables)]
    if bool(query.csv_url or query.csv_urls) == bool(query.database):
        findings.add(query, None, "give 'csv_url' or 'database', or pipe rows to map-csv")
    elif query.database and not aliases:
        findings.add(query, "database", "'database' needs 'table' or 'tables'")
    elif len(set(aliases)) < len(aliases):
        findings.add(query, "tables", "a table that is listed twice needs an 'alias'")


def _plan_query(dataset: str, query: Query, findings: Findings) -> QueryPlan:
    for key, conditions in (("filters", query.filters), ("filters_not", query.filters_not)):
        for column, values in conditions.items():
            if not all(isinstance(value, str | None) for value in values):
                findings.add(query, key, f"the filter on {column!r} takes a value or a list")
    plans = {
        name: _plan_entity(dataset, name, entity, query, findings)
        for name, entity in query.entities.items()
    }
    targets = {
        name: [prop.target for prop in plan.properties if prop.target in plans]
        for name, plan in plans.items()
    }
    try:
        order = [plans[name] for name in TopologicalSorter(targets).static_order() if name]
    except CycleError as error:
        circle = listing(error.args[1])
        findings.add(query, "entities", f"these entities refer to each other in a circle: {circle}")
        order = []
    return QueryPlan(dataset, plan_filters(query), tuple(order))


def plan_filters(query: Query) -> tuple[FilterPlan, ...]:
    return tuple(
        FilterPlan(
            column, frozenset(text for one in values for text in _spellings(one, query)), keep
        )
        for keep, conditions in ((True, query.filters), (False, query.filters_not))
        for column, values in conditions.items()
    )


def _spellings(value: Any, query: Query) -> Iterator[str | None]:
    yield str(value) if value else None
    if isinstance(value, Spelt) and query.database:  # a table's cells have types
        yield str(value.value).removesuffix(".0")
        if isinstance(value.value, bool):
            yield str(int(value.value))


def _plan_entity(
    dataset: str, name: str, entity: EntityMapping, query: Query, findings: Findings
) -> EntityPlan:
    keys = (*entity.key, *entity.keys)
    if bool(keys) == bool(entity.id_column):
        findings.add(entity, None, f"the entity {name!r} needs either 'keys' or 'id_column'")
    properties = []
    if schema := schemata().get(entity.schema_name):
        for key, mapping in entity.properties.items():
            if problem := _property_fault(schema, key, mapping, query):
                findings.add(mapping, None, problem)
            else:
                properties.append(_plan_property(schema, key, mapping))
    else:
        findings.add(entity, "schema", unknown("schema", entity.schema_name, schemata()))
    if entity.id_column:
        return EntityPlan(name, entity.schema_name, (entity.id_column,), None, tuple(properties))
    seed = dataset + entity.key_literal.strip()
    return EntityPlan(name, entity.schema_name, keys, seed, tuple(properties))


def _property_fault(
    schema: EntitySchema, name: str, mapping: PropertyMapping, query: Query
) -> str | None:
    prop = schema.properties.get(name)
    if prop is None:
        return unknown(f"{schema.name} property", name, schema.properties)
    if prop.stub:
        return f"{name!r} is the reverse of a property of {prop.range}; map that one instead"
    if mapping.entity is None:
        return None
    if mapping.entity not in query.entities:
        return unknown("entity", mapping.entity, query.entities)
    if prop.range is None:
        return f"{name!r} holds a {prop.type}, so it cannot take 'entity'"
    target = schemata().get(query.entities[mapping.entity].schema_name)
    if target and prop.range not in target.lineage:
        return f"{name!r} needs a {prop.range}, and {mapping.entity!r} is a {target.name}"
    return None


def _plan_property(schema: EntitySchema, name: str, mapping: PropertyMapping) -> PropertyPlan:
    prop = schema.properties[name]
    if mapping.entity:
        return PropertyPlan(name, prop.type, mapping.required, target=mapping.entity)
    parts = _PLACEHOLDER.split(mapping.template) if mapping.template else None
    return PropertyPlan(
        name,
        prop.type,
        mapping.required,
        literals=(*mapping.literal, *mapping.literals),
        columns=tuple(parts[1::2]) if parts else (*mapping.column, *mapping.columns),
        template=tuple(parts[::2]) if parts else None,
        join=mapping.join,
        split=mapping.split,
        format=mapping.format or prop.format,
        fuzzy=mapping.fuzzy,
    )
