"""Manifests for one source of any kind, and what they load."""

import itertools
import json

from tests.support.builders import manifest, natural, saved, vertex
from tests.support.command import onefold

_STORES = (f".store-{number}" for number in itertools.count())


def bound(properties, **connector):
    """A manifest that keys one source's rows by the first of some properties."""
    data = manifest([natural("t", properties[0], *properties)], {"r": [vertex("t")]})
    data["bindings"]["connectors"] = [{"resource_name": "r", **connector}]
    return saved(data, "m.yaml").name


def by_id(path, *options):
    """Each vertex's properties after a fresh load."""
    onefold("ingest", path, "--store", store := next(_STORES), *options)
    lines = map(json.loads, onefold("export", "--store", store).stdout.splitlines())
    return {line["id"]: line["properties"] for line in lines}
