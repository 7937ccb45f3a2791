"""Files as programs really write them, alone and in folders."""

import json
import random
import string
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import openpyxl
import pytest

from onefold import Graph, OnefoldError, load_manifest
from onefold.discovery import discover
from tests.discovery.samples import counter, people, pick, save, shuffled, things
from tests.support.command import onefold, write

EVERYONE = people(40)
ROWS = "".join(f"{row['email']},{row['name']},{row['country']}\n" for row in EVERYONE)


def contacts():
    return save("b.csv", pick(shuffled(EVERYONE), mail="email", points="score"))


@pytest.mark.parametrize(
    ("top", "column", "warning"),
    [
        ("Account 4471,March 2026,EUR\nEmail,Name,Land\n", "Email", "the header is the line"),
        (
            "Members,Harbour Club\nAs of:,today\nEmail,Name,Land\n",
            "Email",
            "the header is the line",
        ),
        ("", "column_1", "has no header"),
        ("Email,Note,Note\n", "Email", "2 columns are named 'Note'"),
    ],
)
def test_the_header_is_found_and_no_row_is_lost_or_invented(top, column, warning):
    proposal = discover(write("a.csv", top + ROWS), contacts())
    assert proposal.key == [{"a": column, "b": "mail"}]
    assert warning in proposal.warnings[0]
    assert len(things(proposal)) == 40


def test_a_row_of_units_is_named_and_years_are_a_header():
    rows = "".join(f"{row['name']},{i}.5,{i * 3}\n" for i, row in enumerate(EVERYONE))
    (warning,) = discover(write("a.csv", "name,weight,height\ntext,kg,cm\n" + rows)).warnings
    assert "'text' looks like a header" in warning
    wide = discover(write("a.csv", "name,2019,2020\n" + rows))
    assert (list(wide.field_maps["a"]), wide.warnings) == (["name", "2019", "2020"], [])


def test_a_footer_is_left_out_and_a_broken_row_is_not():
    proposal = discover(write("a.csv", f"Email,Name,Land\n{ROWS}Created 2026-03-01 10:00,,\n"))
    assert "a footer of 1 row" in proposal.warnings[0]
    assert len(things(proposal)) == 40
    with pytest.raises(OnefoldError, match="line 42"):
        discover(write("a.csv", f"Email,Name,Land\n{ROWS}a@b.org,c,d,e\n"))


def test_paths_into_objects_are_columns():
    records = [
        {"plan": {"tags": ["a"]}, "who": {"at": {"email": r["email"].upper()}}} for r in EVERYONE
    ]
    write("a.jsonl", "\n".join(map(json.dumps, records)))
    proposal = discover("a.jsonl", contacts())
    assert proposal.key == [{"a": "who.at.email", "b": "mail"}]
    assert [thing["plan_tags"] for thing in things(proposal)] == [["a"]] * 40


def test_guard_apostrophes():
    guarded = pick(EVERYONE, no=lambda row, _: f"'0{row['phone'][:5]}")
    plain = pick(EVERYONE, account=lambda row, _: f"0{row['phone'][:5]}")
    assert len(things(discover(save("a.csv", guarded), save("b.csv", plain)))) == 40


def test_each_file_has_its_own_encoding():
    write("a.csv", ("Email,Né,Land\n" + ROWS).encode("cp1252"))
    write("b.csv", ("Email,Név,Land\n" + ROWS).encode())
    refusal = onefold("discover", "a.csv", "b.csv", exit_code=1).stderr
    assert "a.csv" in refusal
    assert "--encoding FILE=NAME" in refusal
    onefold("discover", "a.csv", "b.csv", "--encoding", "a.csv=cp1252", "--write", "m.yaml")
    assert Graph().ingest("m.yaml").vertices["entity"].vertices == 40
    with pytest.raises(OnefoldError, match="it is not there"):
        discover("a.csv", encoding={"c.csv": "cp1252"})


def test_a_row_for_each_item_of_an_order():
    orders = pick(EVERYONE, "email", order_no=lambda row, _: f"#{row['phone'][:6]}")
    items = [row | {"item": item} for i, row in enumerate(orders) for item in "abc"[: 1 + i % 3]]
    paid = pick(shuffled(orders), ref="order_no", fee=lambda _, i: i / 8)
    for tables in ([items], [items, paid]):
        found = things(discover(*tables), *tables)
        assert sorted(len(thing["item"]) for thing in found) == sorted(1 + i % 3 for i in range(40))


def test_case_is_folded_in_mixed_codes_only_before_a_witness():
    rng = random.Random(1)
    rows = pick(
        EVERYONE, "name", code=lambda *_: "7" + "".join(rng.choices(string.ascii_letters, k=9))
    )
    swapped = pick(rows, "name", code=lambda row, _: row["code"].swapcase())
    alone = discover(pick(rows, "code"), pick(swapped, "code"))
    assert alone.key == []
    assert "case may tell" in alone.evidence.doubtful[0].reason
    countries = [{"country": row["country"]} for row in EVERYONE]
    left, right = (
        [c | {"code": r["code"]} for c, r in zip(countries, t, strict=True)]
        for t in (rows, swapped)
    )
    assert len(things(discover(left, right), left, right)) == 40


def test_codes_that_differ_only_in_case_are_a_key_as_they_are():
    codes = [f"001Xk{a}{b}" for a in "gHq" for b in string.ascii_letters]
    left, right = (
        [{"Id": code, "score": f"{codes.index(code) * 37 % 101}.5"} for code in some]
        for some in (codes[:100], codes[60:])
    )
    assert len(things(discover(left, right), left, right)) == len(codes)


@pytest.mark.parametrize(
    ("columns", "key"),
    [
        ({"land": "country", "mail": "email"}, ["mail"]),
        ({"row": counter, "name": "name", "sku_no": "phone"}, ["sku_no"]),
        (
            {"a": lambda _, i: "wxyz"[i % 4], "year": lambda _, i: 2000 + i // 4, "x": "score"},
            ["a", "year"],
        ),
    ],
)
def test_one_source_alone_gets_its_own_key(columns, key):
    proposal = discover(save("a.csv", pick(EVERYONE, **columns)))
    assert [part["a"] for part in proposal.key] == key
    assert len(things(proposal)) == 40


def test_a_written_manifest_has_stable_ids_and_its_sources_name():
    files = save("Shop 1.csv", EVERYONE), contacts()
    discover(*files).write("m.yaml", "person")
    assert load_manifest("m.yaml").vertices["person"].stable_ids
    assert "name: shop_1_b" in Path("m.yaml").read_text()
    discover(*files, save("c.csv", EVERYONE)).write("m.yaml", force=True)
    assert "name: shop_1_b}" in Path("m.yaml").read_text()
    tables = [{f"{'long' * 9}_{end}": EVERYONE} for end in "xy"]
    one, other = (discover(table).manifest().to_data()["schema"]["metadata"] for table in tables)
    assert one != other


def test_a_folder_gives_a_resource_for_each_series_of_files():
    for day in (0, 1):
        save(f"in [1]/day={day}/part-{day}.csv", pick(EVERYONE[day:30:2], "email", "name"))
    save("in [1]/billing.csv", pick(EVERYONE[:30], mail="email"))
    write("in [1]/_SUCCESS", "")
    proposal = discover("in [1]")
    assert proposal.key == [{"billing": "mail", "part": "email"}]
    save("in [1]/day=2/part-7.csv", pick(EVERYONE[30:], "email", "name"))
    assert {thing["day"] for thing in things(proposal)} == {"0", "1", "2"}


def test_numbered_files_with_other_columns_are_other_resources():
    save("in/list_1.csv", pick(EVERYONE, "email", "name"))
    save("in/list_2.csv", pick(EVERYONE, mail="email"))
    assert discover("in").key == [{"list_1": "email", "list_2": "mail"}]


def test_a_sheet_is_named_where_several_fit():
    workbook = openpyxl.Workbook()
    for name, column in {"Staff": "email", "Pay": "phone"}.items():
        sheet = workbook.create_sheet(name)
        for cell in [column, *(row[column] for row in EVERYONE)]:
            sheet.append([cell])
    workbook.save("book.xlsx")
    assert "book.xlsx#Staff" in onefold("discover", "book.xlsx", contacts(), exit_code=1).stderr
    onefold("discover", "book.xlsx#Staff", "b.csv", "--write", "m.yaml")
    assert Graph().ingest("m.yaml").vertices["entity"].vertices == 40


def test_a_file_at_an_address():
    save("site/a.csv", EVERYONE)
    handler = partial(SimpleHTTPRequestHandler, directory=Path("site").resolve())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/a.csv"
        onefold("discover", f"{address}?token=hunter2", contacts(), "--write", "m.yaml")
        assert Graph().ingest("m.yaml").vertices["entity"].vertices == 40
        server.shutdown()
    assert "hunter2" not in Path("m.yaml").read_text()
