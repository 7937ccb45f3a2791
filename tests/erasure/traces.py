"""All that can be read in a store."""

from pathlib import Path

import pyarrow.parquet as pq


def stored_text(store=".onefold"):
    texts = []
    for file in Path(store).rglob("*"):
        if file.is_file():
            data = file.read_bytes()
            texts.append(str(pq.read_table(file).to_pylist() if data[:4] == b"PAR1" else data))
    return "\n".join(texts).lower()
