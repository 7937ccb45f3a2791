"""Output that appears whole or not at all."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import IO, BinaryIO, cast

from onefold.entities.lines import File, binary
from onefold.files import writing_to


@contextmanager
def writing(output: File, streaming: bool = False) -> Iterator[IO[bytes]]:
    """Yield a stream whose content reaches `output` if the block ends well.

    So the next command of a pipe never takes half a result for a whole one. With `streaming`,
    an open stream is written to at once.
    """
    target = output if isinstance(output, str | PathLike) else cast("BinaryIO", binary(output))
    with writing_to(target) as file:
        if streaming or isinstance(output, str | PathLike):
            yield file
            return
        with tempfile.TemporaryFile(prefix="onefold-") as spool:
            yield spool
            spool.seek(0)
            shutil.copyfileobj(spool, file, 2**20)
