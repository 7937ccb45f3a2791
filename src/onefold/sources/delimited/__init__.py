"""CSV and TSV.

The engine reads only *plain* text: UTF-8 with one kind of line end, standard quotes, and nothing
but records of the header's width. `sifting` passes over a file's bytes, counts the rows of its
plain blocks, and has Python parse the others. A file with such a block is read from a plain copy.
The engine must then give exactly the rows that were counted; if not, the pass is repeated with more
`Care`.
"""

from onefold.sources.delimited.reader import DelimitedReader

__all__ = ["DelimitedReader"]
