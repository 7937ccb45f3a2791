"""FollowTheMoney entities reach every database."""

import pytest

from onefold import DatasetGraph, OnefoldError, get_dataset
from tests.entities.samples import FIRMS, REFERRING, as_lines
from tests.support.command import onefold, write
from tests.targets.graphs import exported

# ArcadeDB, unlike Neo4j, cannot have a label and a relationship type of one name.
but_bolt = pytest.mark.parametrize("database", ["postgresql", "ladybug", "falkordb"], indirect=True)


def test_entities_go_over_bolt(bolt):
    graph = DatasetGraph(write("a.ijson", as_lines(FIRMS[:5])))
    graph.push(bolt.uri)
    assert bolt.graph() == exported(graph)


@but_bolt
def test_files_are_pushed_and_an_empty_one_removes_nothing(database):
    graph = DatasetGraph(write("a.ijson", as_lines(FIRMS + REFERRING)), notify=print)
    graph.push(database.uri)
    expected = exported(graph)
    write("a.ijson", "")
    with pytest.raises(OnefoldError, match="holds no entity"):
        graph.push(database.uri)
    assert database.graph() == expected


@but_bolt
def test_a_dataset_is_kept_in_sync(database):
    get_dataset("firms").write(FIRMS)
    dataset = get_dataset("firms")
    onefold("push", database.uri, "--dataset", "firms")
    assert database.graph() == exported(DatasetGraph(dataset))
    dataset.delete("d2")
    dataset.delete("beta")
    DatasetGraph(dataset).push(database.uri)
    assert database.graph() == exported(DatasetGraph(dataset))
    assert len(database.graph()) == 3
