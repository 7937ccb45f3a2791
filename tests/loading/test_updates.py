from pathlib import Path

from tests.loading.samples import append, people
from tests.support.builders import typed
from tests.support.command import write

SPENDERS = people(typed("spent", "FLOAT"), rotated=True)


def spent(runs):
    return sorted(float(dict(cells)["v_spent"]) for _, _, cells in runs.fragments())


def test_an_unclear_number_follows_the_decimal_mark_of_stored_files(runs):
    write("people-1.csv", 'account,spent\nu1,"2,5"\n')
    runs.load(SPENDERS)
    write("people-2.csv", "account,spent\nu2,1.250\n")
    runs.load(SPENDERS)
    assert runs.equals_a_first_load(SPENDERS)

    Path("people-1.csv").unlink()
    write("people-3.csv", "account,spent\nu3,3.000\n")
    runs.load(SPENDERS)
    assert spent(runs) == [2.5, 1250, 3000]


def test_rows_that_show_a_stored_file_to_be_misread_are_refused(runs):
    write("people-1.csv", "account,spent\nu1,1.250\n")
    write("people-2.csv", "account,spent\nu2,7\n")
    runs.load(SPENDERS)
    append("people-2.csv", 'u3,"2,5"\n')

    assert "set the connector's 'decimal'" in runs.refusal(SPENDERS)
