from collections import Counter
from dataclasses import replace
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from onefold import OnefoldError
from onefold.engine import Engine
from onefold.loading import Reading, load
from onefold.manifest import load_manifest
from onefold.store import Commit


class Runs:
    """Loads one after another. It stands in for the draft, and folds nothing."""

    def __init__(self, engine, folder):
        self.engine, self.folder, self.commit, self.numbers = engine, folder, Commit(), count()
        folder.mkdir()

    def new_file(self):
        return self.folder / f"{next(self.numbers)}.parquet"

    def path(self, file):
        return self.folder / file

    def is_whole(self, file):
        return self.path(file).exists()

    def load(self, data, **options):
        manifest = load_manifest(data)
        loaded = load(self.engine, manifest, Reading(**options), self, lambda message: None)
        staying = {origin.id for origin in loaded.origins} - loaded.replaced
        kept = [
            replace(part, origins=held)
            for part in self.commit.parts
            if (held := tuple(number for number in part.origins if number in staying))
        ]
        self.commit = Commit(
            manifest=manifest.to_data(),
            origins=loaded.origins,
            recipes=loaded.recipes,
            parts=(*kept, *loaded.parts),
        )
        return loaded

    def refusal(self, data, **options):
        with pytest.raises(OnefoldError) as caught:
            self.load(data, **options)
        return str(caught.value)

    def ids(self):
        return {origin.source: origin.id for origin in self.commit.origins}

    def fragments(self):
        """Each fragment by its source, row, step and position, with the text of its values."""
        origins, found = {origin.id: origin for origin in self.commit.origins}, Counter()
        for part in self.commit.parts:
            for row in pq.read_table(self.path(part.file)).to_pylist():
                if (number := row.pop("_origin")) in part.origins:
                    origin = origins[number]
                    cells = {
                        name: divmod(cell, origin.content.width) if name.endswith("_at") else cell
                        for name, cell in row.items()
                        if cell is not None and not name.startswith("k")
                    }
                    ends = part.shape.source, part.shape.target
                    found[origin.source, ends, frozenset(cells.items())] += 1
        return found

    def equals_a_first_load(self, data, **options):
        first = Runs(self.engine, Path(f"{self.folder}-{next(self.numbers)}"))
        first.load(data, **options)
        return self.fragments() == first.fragments()


@pytest.fixture(scope="package")
def engine():
    with Engine() as opened:
        yield opened


@pytest.fixture
def runs(engine, tmp_path):
    return Runs(engine, tmp_path / "fragments")
