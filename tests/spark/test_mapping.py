"""Spark maps lists, row rules and the rarer edge keys as DuckDB does."""

import pytest

from tests.mapping.test_rare_keys import KIT, kits
from tests.spark.test_graphs import ingest_on_both
from tests.support.builders import branch, call, funnel, join, saved, vertex, write_lines

pytestmark = pytest.mark.xdist_group("spark")


def test_lists_row_rules_weights_and_keys(spark):
    weights = [{"name": "firm", "fields": ["town"]}]
    step = join("kit", None, "part", relation_from_key=True, vertex_weights=weights)
    on_keys = {"call": {"foo": "camel_to_snake", "target": "keys"}}
    data = kits(step, on_keys, call("normalized_email", "e_mail"), vertex("owner"))
    owner = funnel("owner", [branch("e_mail", link=True, ignore=["test*"])])
    data["schema"]["graph"]["vertex_config"]["vertices"].append(owner)
    where = [{"field": "colour", "not_like": "GR*"}]
    data["ingestion_model"]["resources"][0] |= {"primary_key": ["id"], "where": where}
    others = [
        {"id": "L", "eMail": ["A@x.org", "NaN", "test@x.org"], "spare-parts": [{"id": "e"}]},
        {"id": "M", "eMail": "a@X.org", "spare-parts": [{"id": "\u200bNaN"}]},
        {"id": "N", "colour": "green"},
    ]
    write_lines("kits.jsonl", [KIT, *others])

    summary = ingest_on_both(spark, saved(data))

    assert (summary.vertices["kit"].vertices, summary.vertices["owner"].vertices) == (3, 1)
