import gzip
import os
from pathlib import Path

import pytest

from onefold.sources import FileSource
from onefold.store.origins import in_fold_order
from tests.loading.samples import append, csv, people, rows
from tests.support.command import write


def test_a_renamed_gzipped_and_moved_file_is_the_same_origin(runs):
    write("people.csv", csv(0, 3))
    runs.load(people())

    Path("people.csv").rename("people-old.csv")
    assert (runs.load(people()).rows_read, runs.ids()) == ({}, {"people-old.csv": 1})

    Path("people-old.csv").unlink()
    write("attic/people.csv.gz", gzip.compress(csv(0, 3).encode()))
    loaded = runs.load(people(sub_path="attic"))
    assert (loaded.rows_read, loaded.notices, runs.ids()) == ({}, (), {"attic/people.csv.gz": 1})


def test_a_file_that_comes_back_later_under_another_name_is_known(runs):
    write("people-1.csv", csv(0, 3))
    runs.load(people())
    Path("people-1.csv").rename("away")
    runs.load(people())
    Path("away").rename("people-2.csv")

    assert (runs.load(people()).rows_read, runs.ids()) == ({}, {"people-2.csv": 1})


def test_a_copy_beside_its_original_is_another_origin(runs):
    write("people-1.csv", csv(0, 3))
    runs.load(people())
    write("people-2.csv", csv(0, 3))

    assert runs.load(people()).rows_read == {2: 3}


def test_files_that_swap_names_are_not_read(runs):
    write("people-a.csv", csv(0, 200))
    write("people-b.csv", csv(0, 1))
    runs.load(people())
    write("people-b.csv", csv(0, 200))
    write("people-a.csv", csv(0, 1))

    assert runs.load(people()).rows_read == {}
    assert runs.ids() == {"people-b.csv": 1, "people-a.csv": 2}


def test_a_log_that_grows_and_is_rotated_gives_each_row_once(runs):
    data, read = people(rotated=True), 0
    for day in range(0, 1000, 200):
        write("people.csv", csv(day, day + 150))
        read += sum(runs.load(data).rows_read.values())
        append("people.csv", rows(day + 150, day + 200))
        if Path("people.1.csv").exists():
            Path("people.1.csv").replace("people.2.csv")
        Path("people.csv").replace("people.1.csv")
    read += sum(runs.load(data).rows_read.values())

    accounts = [dict(cells)["v_account"] for _, _, cells in runs.fragments().elements()]
    assert (read, len(accounts), len(set(accounts)), len(runs.ids())) == (1000, 1000, 1000, 5)


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("end", ["\n", ""], ids=["whole line", "open line"])
def test_files_that_grew_and_were_compressed_count_once(runs, rotated, end):
    for n in range(12):
        write(f"people-{n}.csv", csv(n * 9, n * 9 + 2).strip() + end)
    runs.load(people(rotated=rotated))
    for n in range(12):
        Path(f"people-{n}.csv").unlink()
        write(f"people-{n}.csv.gz", gzip.compress(csv(n * 9, n * 9 + 3).encode()))

    assert runs.load(people(rotated=rotated)).notices == ()
    assert runs.equals_a_first_load(people(rotated=rotated))


def test_a_compressed_file_that_grew_and_was_renamed_counts_once(runs):
    write("people.csv.gz", gzip.compress(csv(0, 2).encode()))
    runs.load(people(rotated=True))
    write("people-1.csv.gz", gzip.compress(csv(0, 3).encode()))
    write("people.csv.gz", gzip.compress(csv(3, 4).encode()))
    runs.load(people(rotated=True))

    assert runs.equals_a_first_load(people(rotated=True))


def test_a_rotated_file_that_is_overwritten_is_a_new_one_that_comes_after_it(runs):
    for day in range(0, 110, 10):
        write("people.csv", csv(day, day + 10))
        loaded = runs.load(people(rotated=True))

    assert (loaded.notices, runs.fragments().total()) == ((), 110)
    assert [origin.id for origin in in_fold_order(loaded.origins, ["people"])] == [*range(1, 12)]


def test_a_log_that_repeats_its_rows_in_another_order_is_no_edit(runs):
    write("people.csv", csv(0, 20))
    runs.load(people(rotated=True))
    write("people.csv", csv(0, 0) + "".join(rows(n, n + 1) for n in range(18, 0, -1)))
    runs.load(people(rotated=True))

    assert runs.fragments().total() == 38


def test_a_rotated_file_that_is_edited_replaces_itself_unless_that_loses_rows(runs):
    data = people(rotated=True)
    write("people.csv", csv(1, 10))
    runs.load(data)
    write("people.csv", csv(0, 10))
    assert runs.load(data).removed == ()
    assert runs.equals_a_first_load(data)

    write("people.csv", csv(0, 10).replace("P5", "Five"))
    assert "lacks 1 of the 10 rows" in runs.refusal(data)
    runs.load(data, accept_losses=True)
    assert runs.equals_a_first_load(data)


def test_rows_that_differ_in_two_digits_are_told_apart_in_a_rotated_file(runs):
    def coded(digits):  # DuckDB's own hash confuses some texts that differ eight bytes apart
        codes = (f"{'x' * n}{a}-------{b}-" for n in range(8) for a in digits for b in range(10))
        return csv(0, 900) + "".join(f"u,p@example.org,{code:-<30}\n" for code in codes)

    write("people.csv", coded("01234"))
    runs.load(people(rotated=True))
    write("people.csv", coded("56789"))
    assert "lacks 400 of the 1,300 rows" in runs.refusal(people(rotated=True))


def test_unchanged_files_are_not_opened_for_a_new_one(runs, monkeypatch):
    for day in range(1, 5):
        write(f"people-{day}.csv", csv(day, day + 1))
    runs.load(people())
    Path("people-1.csv").unlink()
    write("people-5.csv", csv(5, 6))
    digested, digest = [], FileSource.digest_and_size
    monkeypatch.setattr(
        FileSource, "digest_and_size", lambda f: digested.append(f.name) or digest(f)
    )

    assert runs.load(people()).rows_read == {5: 1}
    assert digested == ["people-5.csv"]


def test_an_origin_whose_fragments_are_damaged_is_read_whole(runs):
    write("people.csv", csv(0, 3))
    runs.path(runs.load(people()).parts[0].file).unlink()
    append("people.csv", rows(3, 4))

    assert runs.load(people()).replaced == {1}


def test_files_fold_by_path_with_numbers_and_frames_as_they_came(runs):
    files = ["2025/12/people.csv", "2026/1/people.csv", "people-9.csv", "people-10.csv"]
    for number, name in enumerate(files):
        write(name, csv(number, number + 1))
    frame = [{"account": "u1"}]
    runs.load(people(), inputs={"people": {"march": frame, "april": frame}})
    runs.load(people(), inputs={"people": files[::-1]})
    loaded = runs.load(people(), inputs={"people": {"february": frame, "march": frame}})

    ordered = [origin.source for origin in in_fold_order(loaded.origins, ["people"])]

    assert ordered == [*files, "march", "april", "february"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_the_mode_is_what_the_files_that_were_read_have_in_common(runs):
    for name, mode in (("people-1.csv", 0o640), ("people-2.csv", 0o604)):
        write(name, csv(0, 1))
        Path(name).chmod(mode)

    assert runs.load(people()).mode == 0o600
    assert runs.load(people()).mode is None
