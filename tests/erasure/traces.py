"""All that can be read in a store."""

from pathlib import Path

import pyarrow.parquet as pq


def stored_text(store=".onefold"):
    texts = []
    for file in Path(store).rglob("*"):
        if file.is_file():
            data = file.read_bytes()
            if data[:4] == b"PAR1":
                data = b"\n".join(batch.serialize() for batch in pq.read_table(file).to_batches())
            texts.append(data.decode(errors="replace"))
    return "\n".join(texts).lower()
