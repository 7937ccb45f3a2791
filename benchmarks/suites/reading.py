"""Reading alone: CSV of several forms into a table of the engine, beside Arrow's reader."""

import csv
import gzip
import sys
from functools import partial

from benchmarks import inputs
from benchmarks.harness import Bench, expect

START = f"""
import sys
from onefold.engine import Engine
from onefold.sources import as_source, load_text
engine, source, names = Engine(), as_source(sys.argv[1], "rows"), {inputs.PARTY_FIELDS}
"""
BY_ONEFOLD = "print(engine.count(load_text(source.open(engine, names), names)[0]))"
# It neither trims the cells nor looks for stray quotes, footers or a repeated header.
BY_ARROW = """
from pyarrow import csv
texts = csv.ConvertOptions(column_types=dict.fromkeys(names, "string"))
stream = csv.open_csv(sys.argv[1], None, csv.ParseOptions(newlines_in_values=True), texts)
print(engine.count(engine.table("rows", f"FROM {engine.register('csv', stream)}")))
"""
FORMS = {
    "plain": ("rows.csv", open, csv.QUOTE_MINIMAL),
    "quoted": ("rows.csv", open, csv.QUOTE_ALL),
    "gzipped": ("rows.csv.gz", partial(gzip.open, compresslevel=3), csv.QUOTE_MINIMAL),
}


def run(bench: Bench) -> None:
    for size in (10, bench.size(1_000_000)):
        folder = bench.folder("reading")
        inputs.parties(folder, size)
        for form, (file, opened, quoting) in FORMS.items():
            with (
                next((folder / "data").iterdir()).open(newline="") as given,
                opened(folder / file, "wt", newline="") as out,
            ):
                csv.writer(out, quoting=quoting).writerows(csv.reader(given))
            timings = {
                name: bench.time([sys.executable, "-c", START + program, file], folder)
                for name, program in (("onefold", BY_ONEFOLD), ("pyarrow.csv", BY_ARROW))
            }
            for name, timing in timings.items():
                expect(f"the rows of {name}", int(timing.stdout), size)
            bench.report(f"{size:,} {form} CSV rows", timings)
