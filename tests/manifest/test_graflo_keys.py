"""Whatever GraFlo writes loads, or is refused by name with what to do instead."""

from pathlib import Path

import pytest

from onefold import OnefoldError
from onefold.manifest import dump_manifest, load_manifest
from onefold.manifest.document import parse_yaml
from tests.support.builders import items

WRITTEN = Path(__file__).parent / "data/written-by-graflo.yaml"


def test_a_manifest_with_every_default_loads_and_survives_being_written():
    manifest = load_manifest(WRITTEN)

    assert manifest.vertices["kit"].fields["tags"].gathers
    assert [test.to_data() for test in manifest.vertices["part"].filters] == [
        {"operator": ">", "field": "n", "value": [0]}
    ]
    assert load_manifest(parse_yaml(dump_manifest(manifest))).to_data() == manifest.to_data()


@pytest.mark.parametrize(
    ("connector", "message"),
    [
        ({"joins": [{"table": "b"}]}, "'joins' is not supported; make a view"),
        ({"topics": ["a"], "group_id": "g"}, "'topics' is not supported; write the topic's"),
    ],
)
def test_what_cannot_be_honoured_is_one_fault_with_the_way_round(connector, message):
    with pytest.raises(OnefoldError, match=message) as caught:
        load_manifest(items(**connector))

    assert len(caught.value.faults) == 1
