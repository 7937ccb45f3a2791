"""The parts of a file, read one by one, are its rows in their order."""

import csv
import gzip
import io
import json
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from onefold.engine import Engine
from onefold.manifest import Connector
from onefold.sources.files import FileSource

TEXTS = ["plain", "a, b", 'say "no"', "\ufeffé", "x"]
ROWS = [{"id": str(n), "text": random.Random(n).choice(TEXTS)} for n in range(400)]


def as_csv(**options):
    writer = csv.DictWriter(out := io.StringIO(), ["id", "text"], **options)
    writer.writeheader()
    writer.writerows(ROWS)
    return out.getvalue().encode()


def as_parquet(**more):
    table = pa.Table.from_pylist([row | more for row in ROWS])
    pq.write_table(table, out := io.BytesIO(), row_group_size=30)
    return out.getvalue()


LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()
FILES = {
    "unix.csv": (as_csv(lineterminator="\n"), True),
    "windows.csv": (b"\xef\xbb\xbf" + as_csv(delimiter=";"), True),
    "quoted.csv": (as_csv(quoting=csv.QUOTE_ALL).rstrip(), True),
    "titled.csv": ((b"A long title" * 30 + b"\r\n") * 5 + as_csv(), True),
    "rows.jsonl": (LINES, True),
    "rows[1].parquet": (as_parquet(), True),
    "numbered.parquet": (as_parquet(File_Row_Number=0), False),
    "rows.jsonl.gz": (gzip.compress(LINES), True),
    "rows.json": (json.dumps(ROWS, indent=1).encode(), False),
}


@pytest.mark.parametrize("name", FILES)
def test_the_parts_of_two_files(name, monkeypatch):
    from onefold.engine.spark import scans

    monkeypatch.setattr(scans, "TASK_BYTES", 500)
    content, can_be_cut = FILES[name]
    with Engine() as engine:
        readers = []
        for path in (Path(f"a {name}"), Path(f"b {name}")):
            path.write_bytes(content)
            readers.append(FileSource(name, Connector(), path).open(engine, ["id", "text"]))
        scan = readers[0].scan(readers, ["id", "text"])
        texts = {field: scan.values[field].text for field in ("id", "text")}
        query = scan.layers.query({"_file": "_file", **texts})
        shares, found = scans.shares(scan.files), []
        for share in shares:
            with share.query(query) as sql:
                found += engine.rows(sql)
    assert found == [(file, row["id"], row["text"]) for file in (0, 1) for row in ROWS]
    assert len(shares) > 8 if can_be_cut else len(shares) == 2
