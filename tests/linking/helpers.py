import io

from onefold import link_entities
from tests.entities.samples import fragment, parsed


def linked(fragments, **options):
    output = io.BytesIO()
    summary = link_entities(fragments, output, **options)
    return {entity["id"]: entity for entity in parsed(output.getvalue().decode())}, summary


def groups(entities):
    return sorted(" ".join(sorted([one["id"], *one["referents"]])) for one in entities.values())


def firm(entity_id, *numbers, country="gb", schema="Company", **more):
    return fragment(entity_id, schema, registrationNumber=numbers, jurisdiction=[country], **more)
