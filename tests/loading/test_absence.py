import shutil
from pathlib import Path

import pytest

from tests.loading.samples import csv, people
from tests.support.builders import items
from tests.support.command import write


@pytest.fixture(autouse=True)
def two_files(scratch_folder):
    write("people-1.csv", csv(0, 1))
    write("people-2.csv", csv(1, 2))


def names(origins):
    return [origin.source for origin in origins]


def test_a_vanished_file_stays_with_a_warning_until_it_is_pruned(runs):
    runs.load(people())
    Path("people-1.csv").unlink()

    kept = runs.load(people())
    pruned = runs.load(people(), prune=True)

    assert "people:people-1.csv" in kept.notices[0]
    assert names(kept.absent) == names(pruned.removed) == ["people-1.csv"]
    assert (names(pruned.origins), pruned.notices) == (["people-2.csv"], ())


def test_rotated_files_are_neither_missed_nor_pruned(runs):
    runs.load(people())
    Path("people-1.csv").unlink()

    loaded = runs.load(people(rotated=True), prune=True)

    assert (loaded.notices, loaded.removed, loaded.rows_read) == ((), (), {})
    assert names(runs.load(people(), prune=True).removed) == ["people-1.csv"]


def test_rotated_files_are_discarded_only_as_an_accepted_loss(runs):
    runs.load(people(rotated=True))
    Path("people-1.csv").unlink()
    write("items.csv", "id\n1\n")

    assert "1 rotated file" in runs.refusal(people(rotated=True), fresh=True)
    assert "2 rotated files" in runs.refusal(items(), prune=True)
    loaded = runs.load(people(rotated=True), fresh=True, accept_losses=True)
    assert (names(loaded.removed), loaded.replaced) == (["people-1.csv"], {2})


def test_a_rotated_file_may_come_back(runs):
    runs.load(people(rotated=True))
    Path("people-1.csv").unlink()
    runs.load(people(rotated=True))
    write("people-1.csv", csv(0, 1))

    assert runs.load(people(rotated=True)).rows_read == {}


@pytest.mark.parametrize("is_left_empty", [False, True])
def test_a_folder_that_has_vanished_is_pruned_only_as_an_accepted_loss(runs, is_left_empty):
    data = people(sub_path="disk/*")
    for day in range(3):
        write(f"disk/{day}/people.csv", csv(day, day + 1))
    runs.load(data)
    shutil.rmtree("disk/0")
    assert names(runs.load(data, prune=True).removed) == ["disk/0/people.csv"]

    shutil.rmtree("disk")
    if is_left_empty:
        Path("disk").mkdir()
    assert "2 files with 2 rows, whose whole folder" in runs.refusal(data, prune=True)
    assert runs.load(data, prune=True, accept_losses=True).origins == ()


def test_a_folder_may_give_way_to_the_next(runs):
    write("monday/people.csv", csv(0, 2))
    runs.load(people(sub_path="*day"))
    shutil.rmtree("monday")
    write("tuesday/people.csv", csv(1, 3))

    assert len(runs.load(people(sub_path="*day"), prune=True).removed) == 1


def test_the_last_file_of_a_folder_that_is_still_there_may_be_pruned(runs):
    runs.load(people(regex="1.csv$"))
    Path("people-1.csv").unlink()

    assert runs.load(people(regex="1.csv$"), prune=True).origins == ()


def test_an_input_leaves_other_origins_alone_while_their_files_exist(runs):
    runs.load(people())
    write("extra.csv", csv(0, 1))  # a copy of a file that is still there

    given = runs.load(people(), inputs={"people": "extra.csv"}, prune=True)
    assert (given.notices, given.removed, given.rows_read) == ((), (), {3: 1})
    assert runs.load(people(), prune=True).removed == ()

    Path("extra.csv").unlink()
    assert names(runs.load(people(), prune=True).removed) == ["extra.csv"]


def test_a_file_that_the_manifest_no_longer_binds_can_be_pruned(runs):
    runs.load(people())

    assert names(runs.load(people(regex="2.csv$"), prune=True).removed) == ["people-1.csv"]


def test_earlier_frames_earn_a_warning_only_once_files_take_over(runs):
    runs.load(people(), inputs={"people": {"monday": [{"account": "u1"}]}})

    assert runs.load(people(), inputs={"people": {"tuesday": [{"account": "u2"}]}}).notices == ()
    assert "people:monday" in runs.load(people()).notices[0]


def test_a_fresh_run_needs_its_files(runs):
    runs.load(people())
    for file in Path().glob("*.csv"):
        file.unlink()

    assert "no file in the folder" in runs.refusal(people(), fresh=True)
